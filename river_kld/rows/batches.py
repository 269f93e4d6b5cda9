"""Lists, arrays and dataframes as slices of codes."""

import functools
import itertools
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeGuard

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_series
from scipy import sparse

from ..numerics.arrays import (
    Array,
    as_vector,
    at_row,
    first_true,
    holds_categories,
    type_name,
    unmasked,
)
from .clocks import many_microseconds, zone_of
from .codebook import LABEL_KEY, Codebook
from .codes import MAX_FEATURES, MISSING, PLAIN_NUMBERS, check_width, number_codes
from .embeddings import flat_column, flat_row
from .frames import Frame, dated_index, small_numeric
from .mappings import INDEX, as_mapping, required_mapping, single_value, sparse_rows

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


class Batch:
    """A user's `X` and `y`. Each iteration encodes them anew, a slice at a time.

    A column that is `watched` already goes on being read as it was, however it is declared.
    """

    def __init__(
        self, X: Any, y: Any, codebook: Codebook, watched: Container[Hashable] = ()
    ) -> None:
        self._codebook = codebook
        self._read: Callable[[slice], Iterator[_Rows]]
        self._index = dated_index(X)
        self._names: list[Hashable] | None
        self._names, X = small_numeric(X, _SLICE_VALUES) or (None, _sliceable(X))
        self._X = X
        self._length = X.shape[0] if hasattr(X, "shape") else len(X)
        width = self._choose_reader(X, watched)
        check_width(width)
        if is_pandas_series(y) and isinstance(y.dtype, np.dtype):
            y = y.to_numpy()
        if y is not None and not codebook.labels and holds_categories(y):
            codebook.declare(LABEL_KEY)
        self._y = y if y is None or isinstance(y, list) else as_vector(y, "y")
        if self._y is not None and len(self._y) != len(self):
            raise ValueError(f"X has {len(self):,} rows, but y has {len(self._y):,}")
        self._step = min(_SLICE_ROWS, _SLICE_VALUES // max(width, 1))
        self.is_one_slice = len(self) <= self._step

    def _choose_reader(self, X: Any, watched: Container[Hashable]) -> int:
        """Returns about how many values a row has."""
        codebook = self._codebook
        if isinstance(X, nw.DataFrame):
            self._read, self._frame = self._read_frame, Frame(X, codebook.ignored)
            codebook.meet(X.columns if codebook.ignored else ())
            for name in self._frame.categorical:
                if name not in watched and name not in codebook.clock:
                    codebook.declare(name)
            return self._frame.width
        if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
            self._read = self._read_records
            return min(X.itemsize // 4, MAX_FEATURES)
        if isinstance(X, np.ndarray) and X.ndim == 2:
            self._read = self._read_matrix
            return int(X.shape[1])
        if isinstance(X, sparse.csr_array):
            self._read = self._read_sparse
            return int(min(X.shape[1], MAX_FEATURES))
        self._X = X = X if isinstance(X, list) else as_vector(X, "X")
        first = at_row(0, as_mapping, X[0]) if len(X) else None
        self._read = self._read_values if first is None else self._read_rows
        return len(at_row(0, self._flat, first or {}))

    def __len__(self) -> int:
        return int(self._length)

    def __iter__(self) -> Iterator[Slice]:
        for start in range(0, len(self), self._step):
            rows = slice(start, min(start + self._step, len(self)))
            labels = self._labels(rows)
            for names, codes, clocks in self._read(rows):
                if self._index is not None and self._codebook.clock.keys() <= {INDEX}:
                    index = self._index[rows]
                    clocks = self._times(index.tz_localize(None).to_numpy(), index)
                yield Slice(names, codes, labels[: len(codes)], np.full(len(codes), clocks))
                labels = labels[len(codes) :]

    def _labels(self, rows: slice) -> Array:
        if self._y is None:
            return np.full(rows.stop - rows.start, MISSING)
        labels, codebook = self._y[rows], self._codebook
        if not _is_numeric(labels):
            return _encode_each(labels, codebook.label, rows.start)
        codes = number_codes(labels) + 0.0  # As a label, -0.0 is 0.0.
        if codebook.names_no_more_numbers:
            return codes
        distinct = set((np.unique(codes) if len(codes) > 200 else codes).tolist()) - {MISSING}
        if not distinct <= codebook.labels.keys():
            firsts = np.sort(np.unique(codes, return_index=True)[1])
            for row in firsts.tolist():
                at_row(rows.start + row, codebook.label, labels[row])
                if codebook.names_no_more_numbers:
                    break
        return codes

    def _read_values(self, rows: slice) -> Iterator[_Rows]:
        yield _Rows(None, _encode(self._X[rows], single_value, rows.start)[:, None])

    def _read_matrix(self, rows: slice) -> Iterator[_Rows]:
        yield self._matrix(self._names or range(self._X.shape[1]), unmasked(self._X[rows]), rows)

    def _read_sparse(self, rows: slice) -> Iterator[_Rows]:
        part = self._X[rows]
        if part.shape[1] > MAX_FEATURES:
            yield from self._mappings(sparse_rows(part), rows)
        else:
            yield self._matrix(range(part.shape[1]), part.toarray(), rows)

    def _read_records(self, rows: slice) -> Iterator[_Rows]:
        part = self._X[rows]
        yield self._columns({name: unmasked(part[name]) for name in part.dtype.names}, rows)

    def _read_frame(self, rows: slice) -> Iterator[_Rows]:
        frame = self._frame
        if frame.is_numeric:
            yield self._matrix(list(frame.types), frame.matrix(rows), rows)
        else:
            part = frame.part(rows)
            yield self._columns(frame.columns(part), rows, part.get_column)

    def _read_rows(self, rows: slice) -> Iterator[_Rows]:
        mappings = [
            x if type(x) is dict else at_row(row, required_mapping, x)
            for row, x in enumerate(self._X[rows], rows.start)
        ]
        return self._mappings(mappings, rows)

    def _mappings(self, mappings: list[Any], rows: slice) -> Iterator[_Rows]:
        names = dict.fromkeys(itertools.chain.from_iterable(mappings))
        fullest = max(map(len, mappings))
        check_width(fullest)
        if len(names) <= min(2 * fullest + 16, MAX_FEATURES):
            yield self._columns({name: [x.get(name) for x in mappings] for name in names}, rows)
            return
        for row, x in enumerate(mappings, rows.start):  # Too sparse for a table.
            codes = at_row(row, self._codebook.row, x := at_row(row, self._flat, x))
            yield _Rows(
                list(codes),
                np.array([list(codes.values())], float),
                self._codebook.clock_of(x, codes),
            )

    def _flat(self, x: Any) -> Any:
        return flat_row(x, self._codebook.ignored)

    def _matrix(self, names: Sequence[Hashable], matrix: Array, rows: slice) -> _Rows:
        special = (*self._codebook.ignored, *self._codebook.declared)
        if _is_numeric(matrix) and not any(name in names for name in special):
            return _Rows(list(names), number_codes(matrix))
        return self._columns(dict(zip(names, matrix.T)), rows)

    def _columns(
        self, given: dict[Any, Any], rows: slice, zoned: Callable[[Any], Any] | None = None
    ) -> _Rows:
        """`zoned` gives a column whose times still have their zone."""
        codebook = self._codebook
        columns: dict[Hashable, Any] = {}
        for name, values in given.items():
            is_read = name not in codebook.ignored
            columns |= flat_column(name, values, rows.start) if is_read else {name: None}
        codebook.meet(columns)
        names = [name for name in columns if name not in codebook.ignored]
        check_width(len(names))
        codes = np.empty((len(names), rows.stop - rows.start))
        for column, name in zip(codes, names):
            read = _encode_each if name in codebook.declared else _encode
            column[:] = read(columns[name], functools.partial(codebook.value, name), rows.start)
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


def _sliceable(X: Any) -> Any:
    if isinstance(X, np.ndarray | list | tuple | range):
        return X
    if sparse.issparse(X):
        return sparse.csr_array(X)
    X = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(X, nw.Series) and isinstance(X.dtype, nw.Array):
        return X.to_numpy()
    if isinstance(X, nw.DataFrame | nw.Series):
        return X
    if hasattr(X, "__arrow_c_stream__"):  # Such as a batch of a Parquet file.
        return nw.from_arrow(X, backend="pyarrow")
    if isinstance(X, Iterator):
        return list(X)
    if hasattr(X, "tolist"):
        return as_vector(X, "X")
    raise TypeError(f"X must be a list, an array or a dataframe, not {type_name(X)}")


def _is_numeric(values: Any) -> TypeGuard[Array]:
    return isinstance(values, np.ndarray) and values.dtype.kind in "biuf"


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
        return np.array([at_row(row, encode, value) for row, value in enumerate(values, start)])
