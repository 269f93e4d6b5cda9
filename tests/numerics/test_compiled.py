"""Compiling and its cache, in new processes. Most use a copy of the package, with one kernel."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import river_kld

pytestmark = pytest.mark.slow

KERNEL = """
from .numerics.compiled import compiled
from .called import answer

@compiled
def kernel():
    return answer()
"""
CALLED = """
from .numerics.compiled import inlined

@inlined
def answer():
    return {}
"""
CALL = """
from river_kld.kernel import kernel
from river_kld.numerics.compiled import compilations
print(kernel(), "compiled" if compilations.count else "loaded")
"""
A_STEP = "print(river_kld.KLD().update_many([0.5] * 100 + [9.0] * 20)[0].onset)"


def run(code, **environment):
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    command = [sys.executable, "-P", "-W", "error::RuntimeWarning", "-c", code]
    return subprocess.check_output(command, env=environment, text=True).strip()


class Installation:
    def __init__(self, folder):
        self.site, self.cache = folder / "site", folder / "cache"
        self.package = self.site / "river_kld"
        unwanted = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(river_kld.__file__).parent, self.package, ignore=unwanted)
        (self.package / "__init__.py").write_text("")  # River takes long to import.
        (self.package / "kernel.py").write_text(KERNEL)
        self.release(1)

    def release(self, answer):
        (self.package / "called.py").write_text(CALLED.format(answer))

    def call(self, before="", **environment):
        usual = {"PYTHONPATH": self.site, "NUMBA_CACHE_DIR": self.cache}
        return run(before + CALL, **usual | {"XDG_CACHE_HOME": self.cache} | environment)

    def files(self):
        return sorted(self.cache.rglob("*.nb[ic]"))


@pytest.fixture
def installed():
    with tempfile.TemporaryDirectory() as folder:  # Other users cannot enter `tmp_path`.
        os.chmod(folder, 0o755)
        yield Installation(Path(folder))


def test_an_upgrade_runs_the_new_code_and_removes_the_old(installed):
    assert [installed.call(), installed.call()] == ["1 compiled", "1 loaded"]
    old = installed.files()
    installed.release(2)
    assert installed.call() == "2 compiled"
    assert len(installed.files()) == len(old)
    assert not any(file.exists() for file in old)


def test_an_upgrade_in_a_zip_runs_the_new_code(installed):
    for answer in (1, 2):
        installed.release(answer)
        archive = shutil.make_archive(str(installed.site), "zip", installed.site)
        assert installed.call(PYTHONPATH=archive) == f"{answer} compiled"


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        (".nbi", lambda data: b""),
        (".nbc", lambda data: data[: len(data) // 2]),
        (".nbc", lambda data: data[:300] + bytes(500) + data[800:]),
    ],
)
def test_a_damaged_cache_is_made_anew(installed, suffix, damage):
    installed.call()
    [file] = [each for each in installed.files() if each.suffix == suffix]
    file.write_bytes(damage(file.read_bytes()))
    assert [installed.call(), installed.call()] == ["1 compiled", "1 loaded"]


@pytest.mark.skipif(os.name != "posix", reason="It needs a limit on the size of files.")
def test_a_failed_write_is_no_error(installed):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert installed.call(full_disk) == "1 compiled"
    assert not installed.files()


# Python itself may be installed where only root can read, so it is imported from first.
AS_NOBODY = """
import os, numba, numpy, importlib.resources, importlib.readers, shutil
numba.njit(lambda: 0)()
os.setgid(65534), os.setuid(65534)
"""


@pytest.mark.skipif(os.name != "posix" or os.getuid() != 0, reason="Only root can change user.")
def test_the_advice_for_images_works_for_an_unprivileged_user(installed):
    portable = {"NUMBA_CPU_NAME": "generic"}
    assert installed.call(AS_NOBODY, **portable) == "1 compiled"  # It can write nowhere.
    assert not installed.files()
    assert installed.call(**portable) == "1 compiled"
    subprocess.run(["chown", "-R", "65534", installed.cache], check=True)
    another_processor = "import llvmlite.binding as b; b.get_host_cpu_name = lambda: 'nehalem'"
    assert installed.call(another_processor + AS_NOBODY, **portable) == "1 loaded"


@pytest.mark.parametrize(
    ("before", "is_told"),
    [
        ("sys.stderr.isatty = lambda: True", True),
        ("sys.modules['ipykernel'] = sys", True),
        ("", False),
    ],
)
def test_compiling_is_announced_on_a_terminal_and_in_a_notebook(installed, before, is_told):
    before = f"import sys; sys.stderr = sys.stdout; {before}"
    assert installed.call(before).count("river_kld is compiling") == is_told
    assert installed.call(before) == "1 loaded"


ALARMS = """
import numpy as np, river_kld
X, has_changed = np.random.default_rng(0).random((400, 3)), np.arange(400) >= 300
cycle = 3 * np.sin(np.arange(400) * np.pi / 12) + X[:, 0] + 9 * has_changed
for stream in [(X, (X[:, 0] > 0.5) ^ has_changed), (X, cycle), (cycle,)]:
    print(*(each.index for each in river_kld.KLD(watch="both").update_many(*stream)))
"""


def test_it_raises_the_same_alarms_with_compiling_switched_off():
    alarms = run(ALARMS, NUMBA_DISABLE_JIT=1)
    assert alarms == run(ALARMS)
    assert [int(line.split()[-1]) // 100 for line in alarms.splitlines()] == [3, 3, 3]


@pytest.mark.parametrize("module", ["numba.core.typeconv", "numba.np.arrayobj", "numba.np.linalg"])
def test_it_works_after_ctrl_c_while_numba_is_imported(module):
    code = f"""
import signal, sys, river_kld
class Interrupter:
    def find_spec(self, name, *_):
        if name == {module!r}:
            sys.meta_path.remove(self)
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Interrupter())
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    river_kld.KLD().update(0.5)
except KeyboardInterrupt:
    {A_STEP}
"""
    assert run(code) == "100"


def test_the_published_detectors_work_without_numba():
    code = (
        "import pickle, sys, river_kld as k\n"
        "for make in (k.EDDM, k.ACDDM, k.ClassicKLD):\n"
        "    (detector := make()).update_many([0, 1] * 400)\n"
        "    pickle.loads(pickle.dumps(detector)).update(1)\n"
        "print('numba' in sys.modules)"
    )
    assert run(code) == "False"
