"""How functions are compiled. This is the only module that imports Numba."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from ..common.interrupts import uninterrupted
from . import cache

with uninterrupted():
    import numba
    from numba.core import event
    from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_SETTINGS: Any = numba.config  # What Numba's environment variables have set.
# Division by zero is as in NumPy. Sums may be vectorised, and infinities keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_FOLDER = None if _SETTINGS.DISABLE_JIT else cache.prepare(_SETTINGS.CACHE_DIR)


class _Compilations(event.Listener):
    """Hears when a function of this package was not in the cache."""

    count = 0

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("river_kld."):
            self.count += 1
            is_watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
            if self.count == 1 and is_watched:
                print("river_kld is compiling, which takes some seconds.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


compilations = _Compilations()
cast(Any, event).register("numba:compile", compilations)


class _Compiled:
    """A function that is compiled at its first call, and cached on disk if that can be done."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function, self._dispatcher = function, cast(Any, None)

    def __call__(self, *arguments: Any) -> Any:
        if self._dispatcher is None:
            with uninterrupted():  # Numba imports much of itself only now.
                self._dispatcher = _dispatcher_of(self._function)
                return self(*arguments)
        count = compilations.count
        try:
            result = self._dispatcher(*arguments)
        except OSError:  # It comes from the cache, before the function has run.
            self._dispatcher = numba.njit(**_OPTIONS)(self._function)
            return self._dispatcher(*arguments)
        if _FOLDER and compilations.count > count:
            cache.seal(_FOLDER)
        return result


def _dispatcher_of(function: Callable[..., Any]) -> Any:
    usual, _SETTINGS.CACHE_DIR = _SETTINGS.CACHE_DIR, str(_FOLDER or "")
    try:
        return numba.njit(cache=bool(_FOLDER), **_OPTIONS)(function)
    finally:
        _SETTINGS.CACHE_DIR = usual


def compiled(function: Function) -> Function:
    """For a function that Python calls."""
    if not _SETTINGS.DISABLE_JIT:
        return cast(Function, _Compiled(function))

    @functools.wraps(function)
    def interpreted(*arguments: Any) -> Any:
        return function(*map(_with_attributes, arguments))

    return cast(Function, interpreted)


def _with_attributes(argument: Any) -> Any:
    """Compiled code reads fields as attributes, which NumPy allows only on a `recarray`."""
    if type(argument) is tuple:
        return tuple(map(_with_attributes, argument))
    has_fields = isinstance(argument, np.ndarray) and argument.dtype.names
    return argument.view(np.recarray) if has_fields else argument


def inlined(function: Function) -> Function:
    """For a function that only compiled code calls."""
    return cast(Function, cast(Any, register_jitable)(forceinline=True, **_OPTIONS)(function))


def pasted(function: Function) -> Function:
    """For such a function with one caller, so that it is not optimised twice."""
    return cast(Function, numba.njit(inline="always")(function))
