"""The array type, and the conversion of a user's one-dimensional data to it."""

import itertools
from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_SINGLE_THREADED = 1 << 18  # Multiplications.


def as_vector(data: Any, name: str) -> Array:
    """A series, array or list as a 1-D array, without turning mixed values into strings."""
    if not isinstance(data, np.ndarray | list | tuple | range):
        series = nw.from_native(data, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            data = series_values(series, series.dtype)
        elif hasattr(data, "tolist") and hasattr(data, "__len__"):  # Arrays of pandas and pyarrow.
            data = data.tolist()
        else:
            raise TypeError(f"{name} must be a list, an array or a series, not {type_name(data)}")
    if not isinstance(data, np.ndarray):
        return np.fromiter(data, object, len(data))
    if data.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but its shape is {data.shape}")
    return unmasked(data)


def series_values(series: nw.Series[Any], kind: Any) -> Array:
    if is_categorical(kind):  # Pyarrow's `to_numpy` would put a category in place of each null.
        return np.fromiter(series.to_list(), object, len(series))
    is_too_wide = isinstance(kind, nw.Int128 | nw.UInt128)
    return (series.cast(nw.Float64) if is_too_wide else series).to_numpy()


def is_categorical(kind: Any) -> bool:
    return isinstance(kind, nw.Categorical | nw.Enum)


def holds_categories(data: Any) -> bool:
    """Whether a series, or an array of pandas or pyarrow, is declared categorical."""
    if isinstance(data, np.ndarray | list):
        return False
    series = nw.from_native(data, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return is_categorical(series.dtype)
    return hasattr(data, "categories") or hasattr(data, "dictionary")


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


def at_row(row: int, read: Callable[[Any], Any], value: Any) -> Any:
    """`read(value)`, with the row named in any error."""
    try:
        return read(value)
    except (TypeError, ValueError) as error:
        raise type(error)(f"row {row}: {error}") from None


def type_name(value: object) -> str:
    return type(value).__name__
