"""Which columns differ between two sets of rows by more than chance and their own swings."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from ..numerics.arrays import Array
from ..numerics.bins import ABSENT, BINS, NUMBERS, OUTCOMES, Sorted, count_bins, find_bins, fit_bins
from ..rows.codes import LARGEST, MISSING, is_number
from .swings import inflation

_BY_CHANCE = 0.02  # About how often two like tables differ in any column.
_TESTS = 12  # The independent tests that one column's overlapping ones amount to.
_LEVELS = np.array([0.002, 0.007, 0.02, 0.05, 0.1, 0.16, 0.23, 0.3, 0.37, 0.44])
_LEVELS = np.concatenate([_LEVELS, [0.5], 1 - _LEVELS[::-1]])
_BINNED_ROWS = 8192
_UNHEARD_OF = 20  # Times more common than before. That is no swing, even if it comes in a burst.

_BIN = np.arange(OUTCOMES)[:, None]
_CUT = np.arange(len(_LEVELS))
# As (bin, set): each bin alone, the numbers up to each cut, and those between two cuts.
_SETS = np.hstack(
    [np.eye(OUTCOMES), _BIN <= _CUT, ((_BIN > _CUT) & (_CUT[::-1] >= _BIN))[:, : len(_CUT) // 2]]
)
_IS_INSIDE = _SETS.T.astype(np.float32)


class Evidence(NamedTuple):
    """In nats, as if rows were independent."""

    total: float
    gaps: float
    new: float  # Of categories that did not occur before.


def differing(before: Array, after: Array, known: Array, width: int) -> dict[int, Evidence]:
    """From (column, row) codes, among `width` columns. Those in `known` need no more evidence."""
    least, n, m = math.log(width * _TESTS / _BY_CHANCE), before.shape[1], after.shape[1]
    stride = (n + m) // _BINNED_ROWS + 1
    bins = np.zeros(len(before), BINS)
    pooled = Sorted(np.hstack([before[:, ::stride], after[:, ::stride]]))
    fit_bins(bins, pooled, _LEVELS, may_select=True)
    found = find_bins(bins, before), find_bins(bins, after)
    nats = _nats(count_bins(found[0]) @ _SETS, n, count_bins(found[1]) @ _SETS, m)
    nats[bins["kind"] != NUMBERS, OUTCOMES:] = 0
    unheard_of, new = _far(before, after), np.zeros(len(before))
    for column in np.flatnonzero((after == after[:, :1]).all(axis=1)).tolist():
        unheard_of[column] = max(unheard_of[column], _stuck(before[column], after[column]))
    for column in np.flatnonzero(after.max(axis=1) > LARGEST).tolist():
        new[column] = _new_categories(before[column], after[column])
    totals = np.max([nats.max(axis=1), unheard_of, new], axis=0)
    differs = known | (np.maximum(unheard_of, new) > least)

    # Three tests may show the rest: gaps, the best bin and the best set. Each has its own swings.
    is_tried = np.zeros(nats.shape, bool)
    for best in (ABSENT, nats[:, :OUTCOMES].argmax(axis=1), nats.argmax(axis=1)):
        is_tried[np.arange(len(nats)), best] = ~differs
    columns, tests = np.nonzero(is_tried & (nats > least))
    if len(columns):
        are_ordered = (bins["kind"][columns] == NUMBERS) & (tests != ABSENT)
        swings = _swings([each[columns] for each in found], tests, are_ordered)
        differs[columns[nats[columns, tests] > least * swings]] = True
    return {
        column: Evidence(totals[column], nats[column, ABSENT], new[column])
        for column in np.flatnonzero(differs).tolist()
    }


def _nats(hits_before: Array, n: int, hits_after: Array, m: int) -> Array:
    """The log-likelihood ratio of two shares against one."""

    def likelihood(hits: Array, rows: int) -> Array:
        nats: Array = xlogy(hits, hits / rows) + xlogy(rows - hits, 1 - hits / rows)
        return nats

    apart = likelihood(hits_before, n) + likelihood(hits_after, m)
    ratio: Array = apart - likelihood(hits_before + hits_after, n + m)
    return ratio


def _swings(found: list[Array], tests: Array, are_ordered: Array) -> Array:
    """How many times more each test's shares vary than they would on independent rows."""
    before, after = (np.array(list(map(np.take, _IS_INSIDE[tests], each))) for each in found)
    # A burst of what was all but unheard of is no swing, and neither is a constant.
    after *= (are_ordered | (after.mean(axis=1) <= _UNHEARD_OF * before.mean(axis=1)))[:, None]
    # Numbers may wander into a range where they have never been, which their bins' ranks show.
    old, new = (np.vstack([own, each]) for own, each in zip((before, after), found))
    of_shares, of_ranks = inflation(old, new, new.shape[1]).reshape(2, -1)
    return np.where(are_ordered, np.maximum(of_shares, of_ranks), of_shares)


def _far(before: Array, after: Array) -> Array:
    """Numbers that are further from the old range than it is wide."""
    n, m = before.shape[1], after.shape[1]
    # An onset can be placed late, so the last of the earlier rows may have changed already.
    early, late = np.split(before, [n - n // 10], axis=1)
    low, high = early.min(axis=1, keepdims=True), early.max(axis=1, keepdims=True)
    for column in np.flatnonzero((low == MISSING) | (high > LARGEST)):
        numbers = early[column, is_number(early[column])]
        is_known = 2 * len(numbers) > early.shape[1]
        low[column], high[column] = (
            (numbers.min(), numbers.max()) if is_known else (-LARGEST, LARGEST)
        )
    old, new = (
        np.count_nonzero(
            ((each < 2 * low - high) | (each > 2 * high - low)) & is_number(each), axis=1
        )
        for each in (late, after)
    )
    return _nats(np.minimum(new / m * n, old + 2), n, new, m)  # A heavy tail has a few as well.


def _stuck(before: Array, after: Array) -> float:
    """One value throughout, and for far longer than ever before."""
    turns = np.flatnonzero(np.diff(before, prepend=np.nan, append=np.nan))
    if after[0] == MISSING or len(after) <= 2 * np.diff(turns).max():
        return 0.0
    return (1 - len(after)) * math.log((len(before) + 2 - len(turns)) / len(before))


def _new_categories(before: Array, after: Array) -> float:
    """Categories that came once or twice show how often new ones are to be expected."""
    codes, counts = np.unique(before, return_counts=True)
    new = np.count_nonzero((after > LARGEST) & ~np.isin(after, codes))
    expected = min(1 + counts[(counts <= 2) & (codes > LARGEST)].sum(), len(before))
    is_more = new / len(after) > expected / len(before)
    return float(_nats(np.array(expected), len(before), np.array(new), len(after))) * is_more
