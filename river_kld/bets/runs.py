"""How long a run of missing, stuck, far or new values must be to raise an alarm."""

import math

import numpy as np

from ..arrays import Array
from ..forecast.bins import Sorted, slack
from ..forecast.cycles import LONG_STRETCH
from ..rows.codebook import LARGEST, MISSING
from ..tables import GAP, NEVER, OUTSIDE, STUCK, UNSEEN

_SHORTEST = 8
_SHARE_OF_BUDGET = 0.01  # For each kind of run, on independent rows.
_RANGE_LEVELS = np.array([0.01, 0.99])
_RANGE_ROWS = 1024  # The range covers this many rows, even if the concept is younger.
_JUMP = 1.5  # Mean steps.
_MARGIN = 0.25  # Of the range.


def fit_runs(runs: Array, values: Array, repeats: Array, onsets: Array, budget: float) -> None:
    """A limit is twice the record, and more than independent rows reach within the budget.

    `values` and `repeats` are (channel, row), and `onsets` are positions among those rows.
    """
    start = max(int(onsets[0, -1]), 0)
    own, n = Sorted(values[:, start:]), values.shape[1] - start
    flags = {
        GAP: values == MISSING,
        STUCK: repeats & (values != MISSING),
        OUTSIDE: _fit_range(runs, values, own),
        UNSEEN: _are_new(values, start),
    }
    runs["limits"] = _by_chance(1 / (n + 2), budget)
    runs["limits"][:, OUTSIDE] = _by_chance(3 / (n + 3), budget)  # A few rows span little.
    for kind, odd in flags.items():
        for index in np.flatnonzero(odd.any(axis=1)):
            count = np.count_nonzero(odd[index, start:])
            if kind == STUCK and count:  # The commonest value repeats more than the others.
                count = max(count, np.unique(own.values[index], return_counts=True)[1].max())
            chance = 1 if count == n else (count + 1 + math.sqrt(count - count**2 / n)) / (n + 2)
            record = _record(odd[index], onsets[index][onsets[index] > 0])
            limit = max(runs["limits"][index, kind], 2 * record, _by_chance(chance, budget))
            runs["limits"][index, kind] = limit


def _by_chance(chance: float, budget: float) -> int:
    if chance > 0.99:
        return NEVER
    return max(_SHORTEST, math.ceil(math.log(budget / _SHARE_OF_BUDGET) / -math.log(chance)))


def _record(flags: Array, onsets: Array) -> int:
    """The longest run that has ended. One that was a change only counts if the like recurred."""
    padded = np.concatenate([[False], flags])
    turns = np.flatnonzero(padded[1:] != padded[:-1])
    ends = turns[1::2]
    starts = turns[: 2 * len(ends) : 2]
    lengths = ends - starts
    was_change = np.searchsorted(onsets, ends, "right") > np.searchsorted(onsets, starts - 2)
    recurring = np.sort(lengths[was_change & (lengths < LONG_STRETCH)])[:-1]
    return int(max(lengths[~was_change].max(initial=0), recurring.max(initial=0)))


def _fit_range(runs: Array, values: Array, own: Sorted) -> Array:
    """Set the range of the usual numbers, and return which of these are far outside it."""
    low, high = own.quantiles(_RANGE_LEVELS).T
    if own.values.shape[1] < min(values.shape[1], _RANGE_ROWS):
        wider = Sorted(values[:, -_RANGE_ROWS:]).quantiles(_RANGE_LEVELS).T
        both = np.minimum(low, wider[0]), np.maximum(high, wider[1])
        low, high = np.where(own.numbers > 0, both, wider)
    runs["margin"] = margin = _MARGIN * (high - low) + slack(high, high - low)
    is_inside = (values >= (low - margin)[:, None]) & (values <= (high + margin)[:, None])
    steps = np.abs(np.diff(values[:, -128:].clip(low[:, None], high[:, None])))
    runs["jump"] = np.maximum(margin, _JUMP * steps.sum(axis=1) / max(steps.shape[1], 1))
    # It takes in where the values have wandered to, as the loop would have.
    latest = np.where(is_inside[:, -16:], values[:, -16:], (low + high)[:, None] / 2).mean(axis=1)
    runs["low"], runs["high"] = np.minimum(low, latest), np.maximum(high, latest)
    outside: Array = ~is_inside & (np.abs(values) <= LARGEST)
    return outside


def _are_new(values: Array, start: int) -> Array:
    """The categories that are in one half of the concept's rows alone, so would have been new."""
    new, middle = np.zeros(values.shape, bool), (start + values.shape[1]) // 2
    halves = slice(start, middle), slice(middle, None)
    for index in np.flatnonzero(values[:, start:].max(axis=1) > LARGEST):
        for own, other in (halves, halves[::-1]):
            codes = values[index, own]
            new[index, own] = (codes > LARGEST) & ~np.isin(codes, values[index, other])
    return new
