"""Data as users hold it, as a stream of `(x, y)`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..numerics.arrays import as_vector, type_name
from ..rows.frames import dated_index
from ..rows.mappings import INDEX, as_mapping

Sample = tuple[Any, ...]  # x, y, and perhaps the keywords of `learn_one`.


def is_sample(item: Any) -> bool:
    """A plain tuple is `(x, y)`, or `(x, y, keywords)`. A longer or a named one is a row."""
    if type(item) is not tuple:
        return False
    return len(item) == 2 or (len(item) == 3 and isinstance(item[2], Mapping))


def restartable(data: Any, y: Any = None) -> Iterable[Sample]:
    """A dataset is left as it is."""
    if isinstance(data, Iterator):
        raise TypeError("a generator can be read only once; pass a dataset, or list(generator)")
    native = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(native, nw.DataFrame):
        items: list[Any] = list(native.iter_rows(named=True))
        if (times := times_of(data)) is not None:
            items = [row | {INDEX: time} for row, time in zip(items, times)]
    elif isinstance(native, nw.Series):
        items = as_vector(data, "data").tolist()
    elif isinstance(data, np.ndarray):
        items = data.tolist() if data.ndim == 1 and not data.dtype.names else list(data)
    elif isinstance(data, list | tuple | range):
        items = list(data)
    elif isinstance(data, Iterable) and not isinstance(data, str | Mapping) and y is None:
        return data
    else:
        raise TypeError(
            f"a stream must be a dataset, a list, an array or a frame, not {type_name(data)}"
        )
    if y is None and items and is_sample(items[0]):
        return [(_as_river_row(x), *rest) for x, *rest in items]
    labels = [None] * len(items) if y is None else as_vector(y, "y").tolist()
    if len(labels) != len(items):
        raise ValueError(f"X has {len(items):,} rows, but y has {len(labels):,}")
    return list(zip(map(_as_river_row, items), labels))


def _as_river_row(x: Any) -> Any:
    row = as_mapping(x)
    return x if row is None else row


def times_of(data: Any) -> list[Any] | None:
    """Of a pandas `DatetimeIndex`."""
    index = dated_index(data)
    return None if index is None else list(index)
