"""Lists, arrays and dataframes as slices of codes."""

import functools
import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from ..arrays import Array, as_vector, first_true, type_name, unmasked
from .clocks import many_microseconds, zone_of
from .codebook import (
    MISSING,
    PLAIN_NUMBERS,
    Codebook,
    check_width,
    number_code,
    number_codes,
)

_SLICE_ROWS = 16_384
_SLICE_VALUES = 1 << 20


class Slice(NamedTuple):
    """Encoded rows. `names` is None for single values, whose `codes` have one column."""

    names: list[Hashable] | None
    codes: Array
    labels: Array
    clocks: Array


class _Rows(NamedTuple):
    names: list[Hashable] | None
    codes: Array
    clocks: Array | float = MISSING


def as_mapping(x: Any) -> Mapping[Any, Any] | None:
    """A row as a mapping from feature names, or None if `x` is not a row."""
    if isinstance(x, Mapping):
        return x
    if isinstance(x, list | tuple):
        return dict(enumerate(x))
    if isinstance(x, np.ndarray) and x.ndim:
        if x.ndim > 1:
            raise ValueError(f"a row must be 1-D, but its shape is {x.shape}; use update_many")
        return dict(enumerate(x if x.dtype.kind in "mM" else x.tolist()))
    return None


def single_value(x: Any) -> float:
    code = number_code(x)
    if code is None or (code == MISSING and "date" in type_name(x).lower()):
        raise TypeError(
            f"x must be a number, a dict of features or a 1-D array, "
            f"got the {type_name(x)} {x!r:.60}"
        )
    return code


class Batch:
    """A user's `X` and `y`. Each iteration encodes them anew, a slice at a time."""

    def __init__(self, X: Any, y: Any, codebook: Codebook) -> None:
        self._codebook = codebook
        self._read: Callable[[slice], Iterator[_Rows]]
        if not isinstance(X, np.ndarray | list | tuple | range):
            X = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
        index = nw.maybe_get_index(X) if isinstance(X, nw.DataFrame | nw.Series) else None
        self._index = index if index is not None and index.dtype.kind == "M" else None
        if isinstance(X, nw.DataFrame):
            self._read, width = self._read_frame, X.shape[1]
        elif isinstance(X, np.ndarray) and X.ndim == 2:
            self._read, width = self._read_matrix, X.shape[1]
        elif isinstance(X, np.ndarray | list | tuple | range | nw.Series):
            X = X if isinstance(X, list) else as_vector(X, "X")
            first = as_mapping(X[0]) if len(X) else None
            self._read = self._read_values if first is None else self._read_rows
            width = len(first or ())
        else:
            raise TypeError(f"X must be a list, an array or a dataframe, not {type_name(X)}")
        check_width(width)
        self._X = X
        self._y = y if y is None or isinstance(y, list) else as_vector(y, "y")
        if self._y is not None and len(self._y) != len(X):
            raise ValueError(f"X has {len(X):,} rows, but y has {len(self._y):,}")
        self._step = min(_SLICE_ROWS, _SLICE_VALUES // max(width, 1))
        self.is_one_slice = len(X) <= self._step

    def __len__(self) -> int:
        return len(self._X)

    def __iter__(self) -> Iterator[Slice]:
        for start in range(0, len(self._X), self._step):
            rows = slice(start, min(start + self._step, len(self._X)))
            labels = self._labels(rows)
            for names, codes, clocks in self._read(rows):
                if self._index is not None and not self._codebook.clock:
                    index = self._index[rows]
                    clocks = self._times(index.tz_localize(None).to_numpy(), index)
                yield Slice(names, codes, labels[: len(codes)], np.full(len(codes), clocks))
                labels = labels[len(codes) :]

    def _labels(self, rows: slice) -> Array:
        if self._y is None:
            return np.full(rows.stop - rows.start, MISSING)
        labels, codebook = self._y[rows], self._codebook
        if not isinstance(labels, np.ndarray) or labels.dtype.kind not in "biuf":
            return _encode_each(labels, codebook.label, rows.start)
        codes = number_codes(labels) + 0.0  # As a label, -0.0 is 0.0.
        if codebook.names_no_more_numbers:
            return codes
        distinct = set((np.unique(codes) if len(codes) > 200 else codes).tolist()) - {MISSING}
        if not distinct <= codebook.labels.keys():
            firsts = np.sort(np.unique(codes, return_index=True)[1])
            for row in firsts.tolist():
                _at_row(rows.start + row, codebook.label, labels[row])
                if codebook.names_no_more_numbers:
                    break
        return codes

    def _read_values(self, rows: slice) -> Iterator[_Rows]:
        yield _Rows(None, _encode(self._X[rows], single_value, rows.start)[:, None])

    def _read_matrix(self, rows: slice) -> Iterator[_Rows]:
        yield self._matrix(range(self._X.shape[1]), unmasked(self._X[rows]), rows)

    def _read_frame(self, rows: slice) -> Iterator[_Rows]:
        frame = self._X if self.is_one_slice else self._X[rows]
        if all(dtype.is_float() or dtype.is_integer() for dtype in frame.schema.values()):
            yield self._matrix(frame.columns, frame.to_numpy(), rows)
        else:
            columns = {name: _on_the_wall(frame.get_column(name)) for name in frame.columns}
            yield self._columns(columns, rows, frame.get_column)

    def _read_rows(self, rows: slice) -> Iterator[_Rows]:
        mappings = [
            x if type(x) is dict else _at_row(row, _required_mapping, x)
            for row, x in enumerate(self._X[rows], rows.start)
        ]
        names = dict.fromkeys(itertools.chain.from_iterable(mappings))
        fullest = max(map(len, mappings))
        check_width(fullest)
        if len(names) <= 2 * fullest + 16:
            yield self._columns({name: [x.get(name) for x in mappings] for name in names}, rows)
            return
        for row, x in enumerate(mappings, rows.start):  # Too sparse for a table.
            codes = _at_row(row, self._codebook.row, x)
            yield _Rows(
                list(codes),
                np.array([list(codes.values())], float),
                self._codebook.clock_of(x, codes),
            )

    def _matrix(self, names: Sequence[Hashable], matrix: Array, rows: slice) -> _Rows:
        if matrix.dtype.kind in "biuf" and not self._codebook.ignored:
            return _Rows(list(names), number_codes(matrix))
        return self._columns(dict(zip(names, matrix.T)), rows)

    def _columns(
        self, columns: dict[Any, Any], rows: slice, zoned: Callable[[Any], Any] | None = None
    ) -> _Rows:
        """`zoned` gives a column whose times still have their zone."""
        names = [name for name in columns if name not in self._codebook.ignored]
        codes = np.empty((len(names), rows.stop - rows.start))
        for column, name in zip(codes, names):
            encode = functools.partial(self._codebook.value, name)
            column[:] = _encode(columns[name], encode, rows.start)
        return _Rows(
            names, codes.T, self._clocks(columns, dict(zip(names, codes)), zoned or columns.get)
        )

    def _clocks(
        self, columns: dict[Any, Any], codes: dict[Hashable, Array], zoned: Callable[[Any], Any]
    ) -> Array | float:
        """What `Codebook.clock_of` gives for each row. A date's own code is that of a gap."""
        earliest, found = None, None
        for name in self._codebook.clock or codes:
            if name in codes and codes[name].min() == MISSING and not _is_numeric(columns[name]):
                times = many_microseconds(columns[name])
                row = first_true(~np.isnan(times))
                if row is not None and (earliest is None or row < earliest):
                    earliest, found = row, (name, times)
        if found is None:
            return MISSING
        self._codebook.take_as_clock(found[0])
        return self._times(columns[found[0]], zoned(found[0]), found[1])

    def _times(self, wall: Any, zoned: Any, times: Array | None = None) -> Array:
        times = many_microseconds(wall) if times is None else times
        present = np.flatnonzero(~np.isnan(times)).tolist()
        has_one_zone = isinstance(wall, np.ndarray) and wall.dtype.kind == "M"
        for row in present[:1] if has_one_zone else present:
            self._codebook.note_zone(
                float(times[row]), zone_of((zoned if has_one_zone else wall)[row])
            )
        return np.where(np.isnan(times), MISSING, times)


def _on_the_wall(series: nw.Series[Any]) -> Array:
    """NumPy would move times with a zone to UTC."""
    is_time = series.dtype == nw.Datetime
    return (series.dt.replace_time_zone(None) if is_time else series).to_numpy()


def _is_numeric(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "biuf"


def _required_mapping(x: Any) -> Mapping[Any, Any]:
    mapping = as_mapping(x)
    if mapping is None:
        raise TypeError(f"got the {type_name(x)} {x!r:.60} among rows of features")
    return mapping


def _encode(values: Any, encode: Callable[[Any], float], start: int) -> Array:
    if _is_numeric(values):
        return number_codes(values)
    if isinstance(values, np.ndarray) and values.dtype.kind == "M" and encode is not single_value:
        return np.full(len(values), MISSING)
    if PLAIN_NUMBERS.issuperset(map(type, values)):
        try:
            return number_codes(np.array(values, float))
        except OverflowError:  # A huge int, which `encode` clips.
            pass
    return _encode_each(values, encode, start)


def _encode_each(values: Any, encode: Callable[[Any], float], start: int) -> Array:
    if isinstance(values, np.ndarray) and values.dtype.kind not in "mM":
        values = values.tolist()
    try:
        codes = {value: encode(value) for value in dict.fromkeys(values)}
        return np.fromiter(map(codes.__getitem__, values), float, len(values))
    except (TypeError, ValueError, KeyError):
        # Go row by row, to name the one at fault. NaT, which equals nothing, lands here too.
        return np.array([_at_row(row, encode, value) for row, value in enumerate(values, start)])


def _at_row(row: int, encode: Callable[[Any], Any], value: Any) -> Any:
    try:
        return encode(value)
    except (TypeError, ValueError) as error:
        raise type(error)(f"row {row}: {error}") from None
