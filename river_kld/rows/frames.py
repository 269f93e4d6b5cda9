"""The columns of a pandas, polars or pyarrow table, as arrays."""

from collections.abc import Container, Hashable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import (
    is_pandas_dataframe,
    is_pandas_like_dataframe,
    is_pandas_like_series,
)

from ..numerics.arrays import Array, is_categorical, series_values

_WIDEST = nw.UInt64, nw.Int128, nw.UInt128


class Frame:
    """Ignored columns are never read."""

    def __init__(self, frame: nw.DataFrame[Any], ignored: Container[Hashable]) -> None:
        self._frame = frame
        self.types = {name: kind for name, kind in frame.schema.items() if name not in ignored}
        self.is_numeric = bool(self.types) and all(map(_fits_a_matrix, self.types.values()))
        self.categorical: list[str] = []
        self.width = len(self.types)  # With its embeddings spread out, to judge by the first row.
        for name, kind in () if self.is_numeric else self.types.items():
            if isinstance(kind, nw.Struct):
                raise TypeError(f"feature {name!r} is a Struct; unnest it or add it to `ignore`")
            if is_categorical(kind):
                self.categorical.append(name)
            elif isinstance(kind, nw.List | nw.Array | nw.Object):
                self.width += np.array(frame.get_column(name)[:1].to_list(), object).size - 1

    def part(self, rows: slice) -> nw.DataFrame[Any]:
        return self._frame if rows == slice(0, len(self._frame)) else self._frame[rows]

    def matrix(self, rows: slice) -> Array:
        part = self.part(rows)
        if len(self.types) < part.shape[1]:
            part = part[:, [i for i, name in enumerate(part.columns) if name in self.types]]
        return part.to_numpy()

    def columns(self, part: nw.DataFrame[Any]) -> dict[Hashable, Array]:
        """Times are read on the wall. NumPy would move those with a zone to UTC."""
        columns: dict[Hashable, Array] = {}
        for name, kind in self.types.items():
            series = part.get_column(name)
            on_the_wall = series.dt.replace_time_zone(None) if kind == nw.Datetime else series
            columns[name] = series_values(on_the_wall, kind)
        return columns


def small_numeric(frame: Any, most_values: int) -> tuple[list[Hashable], Array] | None:
    """The names and the matrix of a small pandas frame of plain numbers.

    Narwhals takes longer to look at such a frame than KLD takes to watch it.
    """
    if not is_pandas_dataframe(frame):
        return None
    names = frame.columns.tolist()
    if len(frame.index) * len(names) > most_values or len(set(names)) < len(names):
        return None
    kinds = set(frame.dtypes.to_numpy().tolist())
    if not kinds or not all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in kinds):
        return None
    return names, frame.to_numpy()


def dated_index(data: Any) -> Any:
    """The `DatetimeIndex` of a pandas frame or series, or None."""
    data = nw.to_native(data, pass_through=True)
    index = data.index if is_pandas_like_dataframe(data) or is_pandas_like_series(data) else None
    return index if index is not None and index.dtype.kind == "M" else None


def _fits_a_matrix(kind: Any) -> bool:
    """Polars would hold unsigned and signed 64 bits together as 128, which NumPy lacks."""
    return bool(kind.is_float() or (kind.is_integer() and not isinstance(kind, _WIDEST)))
