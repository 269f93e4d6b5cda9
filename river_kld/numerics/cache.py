"""The folder in which Numba keeps this package's machine code.

Numba notices a change to a function's own file, but not to a function that it calls. So each
version of the source has a folder to itself.
"""

import contextlib
import hashlib
import os
import shutil
import zlib
from collections.abc import Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def _sources(folder: Traversable) -> Iterator[bytes]:
    for each in sorted(folder.iterdir(), key=lambda each: each.name):
        if each.name.endswith((".py", ".pyc")):
            yield each.read_bytes()
        elif each.is_dir() and each.name != "__pycache__":
            yield from _sources(each)


SOURCE_VERSION = hashlib.blake2s(b"".join(_sources(resources.files("river_kld")))).hexdigest()[:8]


def prepare(preferred: str) -> Path | None:
    """A folder that can be written to, and that holds nothing damaged, if there can be one."""
    if not _PACKAGE.is_dir():  # For a zip, Numba would use a folder of its own choosing.
        return None
    own = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    installation = f"river_kld-{zlib.crc32(bytes(_PACKAGE)):08x}"
    version = SOURCE_VERSION + os.environ.get("NUMBA_BOUNDSCHECK", "")
    for place in filter(None, (preferred, str(_PACKAGE / "__pycache__"), own)):
        folder = Path(place, installation, version)
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                _tidy(folder)
                return folder
    return None


def _tidy(folder: Path) -> None:
    """Remove other versions, and damaged files, whose machine code could crash the process."""
    for other in set(folder.parent.iterdir()) - {folder}:
        shutil.rmtree(other, ignore_errors=True)
    for file in folder.glob("*/*.nb[ic]"):
        with contextlib.suppress(FileNotFoundError):  # Another process is tidying too.
            if not _seal_of(file).exists():
                file.unlink()


def seal(folder: Path) -> None:
    """Vouch for the files that Numba has just written."""
    with contextlib.suppress(OSError):
        for file in folder.glob("*/*.nb[ic]"):
            _seal_of(file).touch()


def _seal_of(file: Path) -> Path:
    """An empty file that is named by the checksum, so that no two processes clash."""
    return file.with_name(f"{file.name}.{zlib.crc32(file.read_bytes()):08x}")
