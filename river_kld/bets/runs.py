"""How long a run of missing, stuck, far or new values must be to raise an alarm."""

import math

import numpy as np

from ..engine.state import GAP, NEVER, OUTSIDE, STUCK, UNSEEN
from ..forecast.cycles import LONG_STRETCH
from ..numerics.arrays import Array
from ..numerics.bins import Sorted, slack
from ..numerics.compiled import compiled, pasted
from ..rows.codes import LARGEST, MISSING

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
    own, flags = Sorted(values[:, start:]), np.empty((4, *values.shape), bool)
    flags[GAP] = values == MISSING
    flags[STUCK] = repeats & ~flags[GAP]
    flags[OUTSIDE] = _fit_range(runs, values, own)
    flags[UNSEEN] = _are_new(values, start) if own.categories.any() else False
    limits = np.empty((len(runs), len(flags)), np.int64)
    _limit(flags, own.values, np.ascontiguousarray(onsets), budget, limits)
    runs["limits"] = limits


@compiled
def _limit(flags: Array, ordered: Array, onsets: Array, budget: float, out: Array) -> None:
    """`flags` is (kind, channel, row), and `ordered` holds each channel's concept, sorted."""
    n = ordered.shape[1]
    for index in range(len(ordered)):
        for kind in range(len(flags)):
            odd, count = flags[kind, index], 0
            for row in range(len(odd) - n, len(odd)):
                count += odd[row]
            if kind == STUCK and count:  # The commonest value repeats more than the others.
                count = max(count, _commonest(ordered[index]))
            chance = 1.0 if count == n else (count + 1 + math.sqrt(count - count**2 / n)) / (n + 2)
            if kind == OUTSIDE:  # A few rows span little.
                chance = max(chance, 3 / (n + 3))
            by_chance = math.ceil(
                math.log(budget / _SHARE_OF_BUDGET) / -math.log(min(chance, 0.99))
            )
            limit = max(_SHORTEST, by_chance, 2 * _record(odd, onsets[index]))
            out[index, kind] = NEVER if chance > 0.99 else limit


@pasted
def _commonest(ordered: Array) -> int:
    most = 1
    for row in range(len(ordered)):
        most += row >= most and ordered[row] == ordered[row - most]
    return most


@pasted
def _record(odd: Array, onsets: Array) -> int:
    """The longest run that has ended. One that was a change only counts if the like recurred."""
    record = longest_change = length = 0
    for end in range(len(odd)):
        if length * (not odd[end]) > record:
            was_change = False
            for index in range(len(onsets)):
                was_change |= max(end - length - 2, 1) <= onsets[index] <= end
            if not was_change:
                record = length
            elif length < LONG_STRETCH:
                record = max(record, min(length, longest_change))
                longest_change = max(length, longest_change)
        length = (length + 1) * odd[end]
    return record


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
