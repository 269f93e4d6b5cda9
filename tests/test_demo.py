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
    series = [line.split() for line in output.partition("WaterFlow")[2].splitlines()]
    delays = {words[0]: words[1] for words in series if words and words[0] in table}
    assert list(delays) == ["KLD", "ADWIN", "PageHinkley"]
    assert int(delays["KLD"]) <= 12
    assert "Value drift at row 60" in output
