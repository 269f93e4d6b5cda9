"""What each column held in each hour of the last four weeks, for streams that outrun the buffer."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ...numerics.arrays import Array
from ...numerics.compiled import compiled
from ...numerics.records import Record, joined
from ...rows.codes import LARGEST, MISSING
from ...rows.window import Window
from ..state import CALENDAR_HOURS, HOUR_SUMMARY, WEEK_HOURS
from .cycles import ENOUGH_CYCLES, HOUR

# A column has a schedule if this share of its single-valued hours are as they were a week before,
_PUNCTUAL = 0.9
# and if no more than this share would be by chance.
_BY_CHANCE = 0.8


def extended(calendar: Array, fresh: Window) -> Array:
    """A copy of a (column, hour) calendar, with these rows added."""
    n_columns = len(fresh.features)
    added = np.zeros((n_columns - len(calendar), CALENDAR_HOURS), HOUR_SUMMARY)
    calendar = joined(calendar, added)
    _add(calendar, fresh.columns(np.arange(n_columns)), fresh.clocks)
    return calendar


@compiled
def _add(calendar: Array, values: Array, clocks: Array) -> None:
    for column in range(len(values)):
        for row in range(len(clocks)):
            if clocks[row] == MISSING:
                continue
            hour, value = int(clocks[row] // HOUR), values[column, row]
            own = calendar[column, hour % CALENDAR_HOURS]
            if own.hour != hour or not own.rows:
                own.hour, own.rows, own.numbers = hour, 0, 0
                own["mean"], own.deviations, own.only_value = 0, 0, value
            own.rows += 1
            if value != own.only_value:
                own.only_value = np.inf
            if abs(value) < LARGEST:
                own.deviations += abs(value - own["mean"]) if own.numbers else 0
                own.numbers += 1
                own["mean"] += (value - own["mean"]) / own.numbers


def _in_order(calendar: Array, clock: float) -> tuple[Array, Array]:
    """One column's hours up to that of `clock`, and which of them had rows."""
    hours = int(clock // HOUR) + np.arange(1 - CALENDAR_HOURS, 1)
    ordered = calendar[hours % CALENDAR_HOURS]
    return ordered, (ordered["hour"] == hours) & (ordered["rows"] > 0)


class Hours(NamedTuple):
    """One column's numbers, hour by hour."""

    clocks: Array
    means: Array
    deviations: Array

    @classmethod
    def of(cls, calendar: Array, clock: float) -> "Hours | None":
        ordered, has_rows = _in_order(calendar, clock)
        own = ordered[has_rows & (ordered["numbers"] > 0)]
        if not len(own):
            return None
        hours = np.arange(own["hour"][0], own["hour"][-1] + 1)
        means, deviations = (
            np.interp(hours, own["hour"], each)
            for each in (own["mean"], own["deviations"] / own["numbers"])
        )
        return cls((hours + 0.5) * HOUR, means, deviations)

    def less_moving_average(self) -> Array:
        """Over a week, or else a day. A change of level then spoils one cycle, and not all."""
        size = WEEK_HOURS if len(self.means) >= ENOUGH_CYCLES * WEEK_HOURS else 24
        means, early, late = self.means - self.means[-1], size // 2, (size - 1) // 2
        inner = uniform_filter1d(means, size)[early : len(means) - late]
        left: Array = means - np.pad(inner, (early, late), "edge")
        return left


def fit_schedule(forecast: Record, calendar: Array, clock: float) -> None:
    """Find the hours of the week that hold one value alone: a day's name, or nothing at night."""
    ordered, has_rows = _in_order(calendar, clock)
    latest = slice(-2 * WEEK_HOURS, None)
    before, after = ordered["only_value"][latest].reshape(2, -1)
    is_known = has_rows[latest].reshape(2, -1).all(axis=0)
    is_single = is_known & (before < np.inf)
    is_kept, counts = (
        is_single & (before == after),
        np.unique(before[is_single], return_counts=True)[1],
    )
    by_chance = counts @ counts / max(int(is_known.sum()), 1)
    forecast["has_schedule"] = (
        has_rows[: -2 * WEEK_HOURS + 1].any()
        and np.count_nonzero(is_kept) > _PUNCTUAL * counts.sum()
        and by_chance <= _BY_CHANCE * counts.sum()
    )
    # The last of these hours is that of `clock`.
    forecast["schedule"] = np.roll(np.where(is_kept, after, np.inf), int(clock // HOUR) + 1)
