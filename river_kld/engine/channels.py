"""One value through one channel: its forecast, its outcome and its runs."""

import numpy as np

from ..numerics.arrays import Array
from ..numerics.bins import bin_of
from ..numerics.compiled import inlined
from ..rows.codes import FIRST_CATEGORY, LARGEST, MISSING
from .state import (
    GAP,
    LAGS,
    OUTSIDE,
    REPEAT,
    SEEN_BYTES,
    SPANS,
    STILL_ABSENT,
    STUCK,
    UNSEEN,
    Record,
)

_FOLLOWING = 0.05
_RATES = 2 / (np.array(SPANS) + 1)


@inlined
def residual(forecast: Record, value: float, now: int, clock: float) -> float:
    """What the forecast leaves of a value, which then joins its past."""
    if not forecast.is_used or abs(value) > LARGEST:
        return value
    baseline = forecast.level + forecast.slope * now
    if forecast.slots:
        turns = (clock if forecast.by_clock else now) / forecast.period
        place = (turns - np.floor(turns)) * forecast.slots
        slot = int(place)
        here = forecast.profile[slot % forecast.slots]
        following = forecast.profile[(slot + 1) % forecast.slots]
        baseline += forecast.unit * (here + (place - slot) * (following - here))
    past, expected = forecast.past, 0.0
    for term in range(len(past)):
        expected += forecast.coefficients[term] * past[term]
    left: float = min(max(value - baseline - expected, -LARGEST), LARGEST)
    remembered = expected + min(max(left, -forecast.reach), forecast.reach)
    past[1], past[0] = past[0], remembered
    for span in range(len(_RATES)):
        past[LAGS + span] += _RATES[span] * (remembered - past[LAGS + span])
    return left if abs(left) > forecast.grain else 0.0


@inlined
def outcome_of(channel: Record, left: float, is_repeat: bool) -> int:
    """The outcome of a value, given what the forecast has left of it."""
    if is_repeat and left == MISSING:
        return STILL_ABSENT
    return REPEAT if is_repeat and channel.bins_repeats else bin_of(channel.bins, left)


@inlined
def pair_value(first: float, second: float, slope: float) -> float:
    """It shifts when two scores' correlation changes, though neither histogram does."""
    return float(first) * (second - slope * first)


@inlined
def seen_bit(category: float) -> int:
    return int((category / FIRST_CATEGORY - 1) * 8 * SEEN_BYTES) % (8 * SEEN_BYTES)


@inlined
def extend_runs(runs: Record, value: float, is_repeat: bool, is_unseen: bool) -> bool:
    """Count the rows on end that were odd in each way, and say whether they are too many."""
    is_number = abs(value) <= LARGEST
    is_outside = is_number and not runs.low - runs.margin <= value <= runs.high + runs.margin
    is_outside &= runs.lengths[OUTSIDE] > 0 or abs(value - runs.previous) > runs.jump
    if is_number and not is_outside:  # The range follows a wander, but not a jump.
        runs.low += _FOLLOWING * min(value - runs.low, 0)
        runs.high += _FOLLOWING * max(value - runs.high, 0)
    runs.previous = value
    lengths, is_over = runs.lengths, False
    lengths[GAP] = (lengths[GAP] + 1) * (value == MISSING)
    lengths[STUCK] = (lengths[STUCK] + 1) * (is_repeat and value != MISSING)
    lengths[OUTSIDE] = (lengths[OUTSIDE] + 1) * is_outside
    lengths[UNSEEN] = (lengths[UNSEEN] + 1) * is_unseen
    for kind in range(len(lengths)):
        is_over |= lengths[kind] >= runs.limits[kind]
    return is_over


@inlined
def is_unseen(seen: Array, column: int, value: float) -> bool:
    if value <= LARGEST:
        return False
    bit = seen_bit(value)
    return not seen[column, bit >> 3] >> (bit & 7) & 1
