"""`explain` compares two sets of rows, and knows nothing of the engine."""

import subprocess
import sys


def test_it_imports_nothing_of_the_engine():
    code = (
        "import sys, river_kld.explain.drifts, river_kld.explain.tables\n"
        "print([name for name in sys.modules if name.startswith('river_kld.engine')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
