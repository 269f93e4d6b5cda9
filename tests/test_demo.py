import subprocess
import sys


def test_the_demonstration_compares_the_detectors_and_explains(tmp_path):
    command = [sys.executable, "-m", "river_kld"]
    output = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    table = {
        line.split()[0]: line.split()[1:] for line in output.splitlines() if line.endswith("%")
    }
    assert list(table) == ["KLD", "ClassicKLD", "ACDDM", "EDDM", "ADWIN", "PageHinkley", "(none)"]
    assert int(table["KLD"][1]) < int(table["ADWIN"][1])
    assert "Concept drift at row 1,5" in output
