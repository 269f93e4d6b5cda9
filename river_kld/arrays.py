"""The array type, and the conversion of a user's one-dimensional data to it."""

import itertools
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_SINGLE_THREADED = 1 << 18  # Multiplications.


def as_vector(data: Any, name: str) -> Array:
    """A series, array or list as a 1-D array, without turning mixed values into strings."""
    if isinstance(data, list | tuple | range):
        return np.fromiter(data, object, len(data))
    if not isinstance(data, np.ndarray):
        series = nw.from_native(data, series_only=True, pass_through=True)
        if not isinstance(series, nw.Series):
            raise TypeError(f"{name} must be a list, an array or a series, not {type_name(data)}")
        data = series.to_numpy()
    if data.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but its shape is {data.shape}")
    return unmasked(data)


def unmasked(array: Array) -> Array:
    """A plain array, in which the masked entries of a masked array are None."""
    if type(array) is np.ndarray:
        return array
    return np.array(array.tolist(), object).reshape(array.shape)


def first_true(flags: Array) -> int | None:
    """The position of the first true flag, if there is one."""
    if not len(flags):
        return None
    position = int(flags.argmax())
    return position if flags[position] else None


def inner(a: Array, b: Array) -> Array:
    """`a @ b.T`, in pieces too small for BLAS to start threads, which would spin for longer."""
    width = max(_SINGLE_THREADED // max(len(a) * len(b), 1), 128)
    height = max(_SINGLE_THREADED // max(len(b) * width, 1), 1)
    product = np.zeros((len(a), len(b)))
    for top, left in itertools.product(range(0, len(a), height), range(0, a.shape[1], width)):
        rows, columns = slice(top, top + height), slice(left, left + width)
        product[rows] += a[rows, columns] @ b[:, columns].T
    return product


def type_name(value: object) -> str:
    return type(value).__name__
