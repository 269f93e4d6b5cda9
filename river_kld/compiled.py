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
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_CHECKS = os.environ.get("NUMBA_BOUNDSCHECK", "")
_VERSION = hashlib.blake2s(_SOURCES + _CHECKS.encode()).hexdigest()[:8]


def compiled(function: Function) -> Function:
    """For a function that Python calls. It is compiled at its first call, and cached on disk."""
    function.__qualname__ += _VERSION
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """For a function that only compiled code calls."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


def unchecked(function: Function, *examples: Any) -> Function:
    """The machine code for arguments like these, without a check of types that takes long."""
    signatures = cast(Any, function).signatures
    types = signatures[0] if signatures else tuple(map(numba.typeof, examples))
    return cast(Function, cast(Any, function).compile(types))
