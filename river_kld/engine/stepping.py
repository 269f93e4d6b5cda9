"""Calls the loop at the price of three numbers. Importing this module compiles it.

Numba takes 40 ns to unpack each array that it is passed, and the state has fourteen. So they are
unpacked once, into a block of memory, and the loop is given that block's address.
"""

import functools
import struct
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.extending import intrinsic

from ..numerics.arrays import Array
from ..numerics.compiled import machine_code
from .loop import run
from .state import HEAD, Concept, Features, State

_NO_ROWS = np.zeros((0, 1))
_BLANK = State(np.zeros(1, HEAD), Features.blank(_NO_ROWS), Concept.blank(_NO_ROWS))
_UNPACKED = cast(Any, numba).typeof((_BLANK, _NO_ROWS))
# Numba's form of an array is five words, and two more for each dimension.
_WORDS = sum(5 + 2 * a.ndim for a in (_BLANK.head, *_BLANK.features, *_BLANK.concept, _NO_ROWS))
_intrinsic: Callable[[Any], Callable[..., Any]] = intrinsic


class Pinned:
    """A state and C-ordered rows of floats. `address` is good for as long as this object lives."""

    __slots__ = "_block", "address", "pack", "rows", "state"

    def __init__(self, state: State, rows: Array) -> None:
        self.state, self.rows, self._block = state, rows, bytearray(8 * _WORDS)
        self.address: int = _unpack(np.frombuffer(self._block, np.intp), (state, rows))
        if rows.shape[1] > 1:  # It writes the first row's features.
            self.pack = functools.partial(_packer(rows.shape[1] - 2), rows.data, 0)


@functools.lru_cache(maxsize=64)
def _packer(width: int) -> Callable[..., None]:
    return struct.Struct(f"{width}d").pack_into


def _pointer(context: Any, builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, context.get_value_type(_UNPACKED).as_pointer())


@_intrinsic
def _store(_: Any, address: Any, tables: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[1], _pointer(context, builder, arguments[0]))

    return numba.void(address, tables), generate


@_intrinsic
def _load(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, arguments[0]))

    return _UNPACKED(address), generate


@machine_code(numba.intp[::1], _UNPACKED)
def _unpack(block: Array, tables: tuple[State, Array]) -> int:
    _store(block.ctypes.data, tables)
    return block.ctypes.data


@machine_code(numba.intp, numba.float64, numba.float64)
def run_at(address: int, label: float, last: float) -> bool:
    """`run`, given the first row's label and its clock, or else any number and its only value."""
    state, rows = _load(address)
    rows[0, max(rows.shape[1] - 2, 0)] = label
    rows[0, -1] = last
    return run(state, rows)
