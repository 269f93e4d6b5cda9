"""How functions are compiled, and where the result is kept."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    # Lets sums be vectorised. Infinities keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz"},
    # No compiled function allocates, so none needs to count references.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
# Numba would reuse a cached function after a change to one that it calls from another file.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
SOURCE_VERSION = hashlib.blake2s(_SOURCES).hexdigest()[:8]
_VERSION = SOURCE_VERSION + os.environ.get("NUMBA_BOUNDSCHECK", "")


def compiled(function: Function) -> Function:
    """For a function that Python calls. It is compiled at its first call, and cached on disk."""
    function.__qualname__ += _VERSION
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def machine_code(*types: Any) -> Callable[[Any], Any]:
    """`compiled` at once, and called with no look at the arguments' types, which takes long."""
    return lambda function: compiled(function).compile(types)


def inlined(function: Function) -> Function:
    """For a function that only compiled code calls."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


def pasted(function: Function) -> Function:
    """For a function with one caller, so that it is not optimised twice."""
    return cast(Function, numba.njit(inline="always")(function))
