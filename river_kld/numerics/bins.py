"""The edges that turn a number or a category into a bin."""

import numpy as np

from ..rows.codes import LARGEST, MISSING
from .arrays import Array
from .compiled import compiled, inlined
from .records import Record, record_type

OUTCOMES = 32  # The bins of a number or the commonest categories, and then these four:
STILL_ABSENT = 28  # Missing, as the last value was. A gap is one event, and its length a run.
REPEAT, ABSENT, OTHER = 29, 30, 31  # Equal to the last value; missing; any other category.
# What a column's bins hold. One that is off is not watched. Hashes are categories by the range.
OFF, NUMBERS, CATEGORIES, HASHES = range(4)
BINS = record_type(edges=("f8", OUTCOMES), kind="i8")

_FLOAT32_ERROR = 1.2e-7


class Sorted:
    """Columns of codes as (column, row), each sorted: missing, then numbers, then categories."""

    def __init__(self, columns: Array) -> None:
        self.values = values = np.ascontiguousarray(np.sort(columns, axis=1))
        self.missing = self.categories = np.zeros(len(values), np.intp)
        if values[:, 0].min() <= MISSING or values[:, -1].max() > LARGEST:
            self.missing = np.count_nonzero(values <= MISSING, axis=1)
            self.categories = np.count_nonzero(values > LARGEST, axis=1)
        self.numbers = values.shape[1] - self.missing - self.categories

    def quantiles(self, levels: Array, below: int = 0) -> Array:
        """Of each column's numbers, as (column, level), or the values so many places below."""
        found = np.zeros((len(self.values), len(levels)))
        _pick(self.values, self.missing, self.numbers, levels, below, found)
        return found


@compiled
def _pick(
    values: Array, missing: Array, numbers: Array, levels: Array, below: int, out: Array
) -> None:
    for column in range(len(values)):
        for index in range(len(levels) if numbers[column] else 0):
            rank = max(int(levels[index] * numbers[column]) - below, 0)
            out[column, index] = values[column, missing[column] + rank]


def slack(values: Array, span: Array) -> Array:
    """How far a value can move and be the same: by rounding to a float32, if that is little."""
    rounding = np.where(values % 1 == 0, 0, _FLOAT32_ERROR * np.abs(values))
    return np.minimum(rounding, np.where(span > 0, span / 1000, np.inf))


def fit_bins(bins: Array, ordered: Sorted, levels: Array, may_select: bool) -> None:
    """Numbers are cut at these quantiles, and each category is a bin.

    Of many categories, only the commonest can be. But they are commonest partly by luck, so they
    will seem to decline: unless `may_select`, all share bins by their hashes instead.
    """
    cuts = ordered.quantiles(levels)
    if not may_select:
        # With an edge on each fitted value, all new values would seem a little higher.
        cuts = (cuts + ordered.quantiles(levels, below=1)) / 2
    edges = np.full((len(cuts), OUTCOMES), np.inf)
    edges[:, : len(levels)] = _edges(cuts, slack(cuts, cuts[:, -1:] - cuts[:, :1]))
    bins["kind"] = NUMBERS
    for column in np.flatnonzero(ordered.categories > ordered.numbers):
        values = ordered.values[column, -ordered.categories[column] :]
        codes, counts = np.unique(values, return_counts=True)
        are_few = len(codes) <= STILL_ABSENT and np.count_nonzero(counts == 1) < len(values) / 20
        if are_few or may_select:
            bins["kind"][column] = CATEGORIES
            own = np.sort(codes[np.argsort(-counts, kind="stable")[:STILL_ABSENT]])
        else:
            bins["kind"][column] = HASHES
            ranks = np.arange(1, STILL_ABSENT) * len(values) // STILL_ABSENT
            [own] = _edges(values[None, ranks], 0)
        edges[column] = np.inf
        edges[column, : len(own)] = own
    bins["edges"] = np.sort(edges, axis=1)


def _edges(cuts: Array, margin: Array | float) -> Array:
    """A value that fills several quantiles gets a bin to itself: its first edge goes under it."""
    same = np.zeros((len(cuts), cuts.shape[1] + 1), bool)
    same[:, 1:-1] = cuts[:, 1:] == cuts[:, :-1]
    under = cuts - margin - np.maximum(np.abs(cuts), 1e-290) * 2.0**-52
    return np.where(same[:, 1:] & ~same[:, :-1], under, cuts + margin)


@inlined
def bin_of(bins: Record, value: float) -> int:
    if value == MISSING:
        return ABSENT
    edges, below = bins.edges, 0
    for halving in range(1, 6):  # The last edge is infinite.
        step = OUTCOMES >> halving
        below += step * (edges[below + step - 1] < value)
    if bins.kind == CATEGORIES:
        return below if edges[below] == value else OTHER
    return below if (value <= LARGEST) == (bins.kind == NUMBERS) else OTHER


def find_bins(bins: Array, values: Array) -> Array:
    """Of (column, row) values."""
    found = np.empty(values.shape, np.uint8)
    _find(np.ascontiguousarray(bins), np.ascontiguousarray(values), found)
    return found


@compiled
def _find(bins: Array, values: Array, out: Array) -> None:
    for column in range(len(bins)):
        for row in range(values.shape[1]):
            out[column, row] = bin_of(bins[column], values[column, row])


def count_bins(found: Array, size: int = OUTCOMES) -> Array:
    """The number of rows in each bin of each column."""
    counts = np.zeros((len(found), size), np.intp)
    _count(np.ascontiguousarray(found), counts)
    return counts


@compiled
def _count(found: Array, counts: Array) -> None:
    for column in range(len(found)):
        for row in range(found.shape[1]):
            counts[column, found[column, row]] += 1
