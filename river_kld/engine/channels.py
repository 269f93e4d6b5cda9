"""One value through the three tests of its channel, and buffered values through the same steps."""

import numpy as np

from ..numerics.arrays import Array
from ..numerics.bins import REPEAT, STILL_ABSENT, bin_of
from ..numerics.compiled import compiled, inlined
from ..numerics.records import Record
from ..rows.codes import LARGEST, MISSING
from .alternatives import MEDIAN
from .evalues import count, settle
from .forecast.residuals import residual, scheduled, without_cycle
from .runs import is_too_long
from .state import SKIPPED, SKIPPED_CODE
from .steps import is_step


@inlined
def observe(
    channel: Record, value: float, is_repeat: bool, is_unseen: bool, now: int, clock: float
) -> tuple[int, bool]:
    """The outcome to bet on, and whether the step test or the run test has found a change."""
    forecast, adjusted, left, spread = channel.forecast, value, value, 1.0
    if forecast.is_used:
        adjusted, spread = without_cycle(forecast, value, now, clock)
        left = residual(forecast, adjusted, spread)
        if scheduled(forecast, clock) < np.inf:
            is_unseen = adjusted != SKIPPED_CODE
    median = channel.bins.edges[MEDIAN]
    channel.expected = value if left == SKIPPED_CODE else value + (median - left) * spread
    has_changed = is_too_long(channel.runs, adjusted, is_repeat, is_unseen)
    if channel.steps.is_on and abs(adjusted) <= LARGEST:
        has_changed |= is_step(channel.steps, adjusted)
    return outcome_of(channel, left, is_repeat), has_changed


@inlined
def outcome_of(channel: Record, left: float, is_repeat: bool) -> int:
    """The outcome of a value, given what the forecast has left of it."""
    if left == SKIPPED_CODE:
        return SKIPPED
    if is_repeat and left == MISSING:
        return STILL_ABSENT
    return REPEAT if is_repeat and channel.bins_repeats else bin_of(channel.bins, left)


def repeats_of(values: Array) -> Array:
    repeats = np.zeros(values.shape, bool)
    repeats[:, 1:] = values[:, 1:] == values[:, :-1]
    return repeats


def outcomes_of(channels: Array, left: Array, repeats: Array | None = None) -> Array:
    """Of (channel, row) residuals."""
    found = np.empty(left.shape, np.intp)
    repeats = np.zeros(left.shape, bool) if repeats is None else repeats
    _find_outcomes(channels, np.ascontiguousarray(left), np.ascontiguousarray(repeats), found)
    return found


@compiled
def _find_outcomes(channels: Array, left: Array, repeats: Array, out: Array) -> None:
    for index in range(len(channels)):
        for row in range(left.shape[1]):
            out[index, row] = outcome_of(channels[index], left[index, row], repeats[index, row])


@inlined
def bet_on(channel: Record, outcome: int, now: int) -> float:
    """Settle a channel's bets, and return its wealth."""
    if outcome != SKIPPED:
        settle(channel.account, channel.weights[outcome], now)
    return float(channel.account.total)


@compiled
def settle_all(channels: Array, outcomes: Array, first: int) -> None:
    """Settle (channel, row) outcomes, from the watch's row `first` on."""
    for index in range(len(channels)):
        channel = channels[index]
        for row in range(outcomes.shape[1]):
            if outcomes[index, row] == SKIPPED:
                continue
            weights = channel.weights[outcomes[index, row]]
            if first + row < channel.bets_from:
                count(channel.account, weights, first + row + 1)
            else:
                settle(channel.account, weights, first + row + 1)
