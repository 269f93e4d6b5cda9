"""One value through its forecast."""

import numpy as np

from ...numerics.arrays import Array
from ...numerics.compiled import compiled, inlined
from ...numerics.records import Record
from ...rows.codes import LARGEST
from ...rows.window import Window
from ..state import LAGS, SKIPPED_CODE, SPREAD_STEP, WEEK_HOURS
from .cycles import HOUR, LEAST_SPREAD, profile_at
from .lags import RATES


@inlined
def scheduled(forecast: Record, clock: float) -> float:
    """The one value that this hour of the week holds, or infinity."""
    if not forecast.has_schedule or abs(clock) > LARGEST:
        return np.inf
    # `//` would call a slow library function, which the compiler moves in front of that check.
    return float(forecast.schedule[int(np.floor(clock / HOUR)) % WEEK_HOURS])


@inlined
def without_cycle(forecast: Record, value: float, now: int, clock: float) -> tuple[float, float]:
    """A value less its cycle, and how large residuals are at this time, as a factor."""
    if value == scheduled(forecast, clock):
        return SKIPPED_CODE, 1.0
    if not forecast.uses_cycle or abs(value) > LARGEST:
        return value, 1.0
    cycle = forecast.cycle
    turns = (clock if cycle.by_clock else now) / cycle.period
    value -= cycle.unit * profile_at(cycle.profile, cycle.slots, cycle.centre, turns)
    spread = 1 + SPREAD_STEP * profile_at(cycle.spread, cycle.slots, cycle.centre, turns)
    return min(max(value, -LARGEST), LARGEST), max(spread, LEAST_SPREAD)


@inlined
def residual(forecast: Record, value: float, spread: float) -> float:
    """What the level and the lags leave of a value, which then joins their past."""
    if not forecast.is_used or abs(value) > LARGEST:
        return value
    past, expected = forecast.past, 0.0
    for term in range(len(past)):
        expected += forecast.coefficients[term] * past[term]
    left: float = value - forecast.level - expected
    remembered = expected + min(max(left, -forecast.reach), forecast.reach)
    past[1], past[0] = past[0], remembered
    for span in range(len(RATES)):
        past[LAGS + span] += RATES[span] * (remembered - past[LAGS + span])
    return min(max(left / spread, -LARGEST), LARGEST) if abs(left) > forecast.grain else 0.0


def replay(channels: Array, values: Array, window: Window, start: int = 0) -> tuple[Array, Array]:
    """A window's (channel, row) values without their cycles, and the residuals from `start` on.

    This brings each forecast's past up to the last of these rows.
    """
    values = np.ascontiguousarray(values)
    if not channels["forecast"]["is_used"].any():
        return values, values[:, start:]
    adjusted, left = np.empty(values.shape), np.empty(values[:, start:].shape)
    _replay(channels, values, window.first, window.clocks, adjusted, left)
    return adjusted, left


@compiled
def _replay(
    channels: Array, values: Array, first: int, clocks: Array, adjusted: Array, left: Array
) -> None:
    start = values.shape[1] - left.shape[1]
    for index in range(len(channels)):
        forecast = channels[index].forecast
        for term in range(len(forecast.past)):
            forecast.past[term] = 0
        for row in range(values.shape[1]):
            value, spread = without_cycle(
                forecast, values[index, row], first + row + 1, clocks[row]
            )
            adjusted[index, row] = value
            if row >= start:
                left[index, row - start] = residual(forecast, value, spread)
