"""When a channel is fitted, and on which rows."""

from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ..numerics.records import Record
from ..rows.codes import MISSING
from ..rows.window import Window
from .state import GAP, UNSEEN

Season = str | int | None

FIRST_FIT = 32  # Rows.
YOUNG_ROWS = 256  # Up to this age each fit looks back for a step, and so is never put off.
WARNING_LEVEL = 0.7  # A warning is this share of the way to the threshold, in log wealth.
_SUSPECT = 10  # Times all that has been staked.
_SHORTEST_GAP, _LONGEST_GAP = 16, 1 << 16  # Rows between two fits.
_DEPENDENT_GAP = 4096  # The longest where rows are dependent, so that the record stays current.
_HELD_OUT_SHARE, _MOST_HELD_OUT = 8, 128  # One in so many of a concept's rows, up to so many.
# Work is counted in values of an independent column.
_WORK_PER_TURN = 150_000  # It takes some 25 ms.
_COLUMNS_PER_TURN = 500  # Each turn copies all the channels, so wider rows get longer ones.
_OVERHEAD = 300  # Of a channel's fit, beyond its rows.
_FORECASTING, _FORECAST_OVERHEAD = 8, 10_000  # For each row of a dependent column, and beyond.
_EXPLAINING = 5000  # For each column that an alarm has described.


class Options(NamedTuple):
    """KLD's parameters."""

    budget: float
    watch: str
    target: str
    season: Season
    floor: float
    memory: bool | str


class Setting(NamedTuple):
    """What one fit of a watch goes by."""

    budget: float
    floor: float
    season: Season
    has_memory: bool  # Whether rows that resemble their neighbours are normal.
    capacity: int  # Of the buffer.
    longest_gap: int

    @classmethod
    def of(cls, watch: Record, window: Window, capacity: int, options: Options) -> "Setting":
        has_memory = options.memory
        if has_memory == "auto":
            has_memory = not (window.is_values and window.is_bits)
        # The calendar has to see every row before it leaves the buffer.
        longest_gap = capacity // 2 if window.latest(1).clocks[0] > MISSING else _LONGEST_GAP
        budget = float(watch["budget"])
        return cls(budget, options.floor, options.season, bool(has_memory), capacity, longest_gap)


class Turn:
    """The fitting that one update has time for. Channels beyond it wait for the next row."""

    def __init__(self, window: Window, columns: Array) -> None:
        self._now, self._rows = window.end, len(window.rows)
        allowed = _WORK_PER_TURN * max(len(columns) / _COLUMNS_PER_TURN, 1)
        n_changed = np.count_nonzero(columns["bets_from"] == self._now)
        self._left = max(allowed - _EXPLAINING * n_changed, 1)

    @property
    def is_over(self) -> bool:
        return self._left <= 0

    def take_columns(self, columns: Array, may_be_forecast: Array) -> Array:
        """Which to fit now. A column is fitted to all the buffered rows."""
        with_forecast = _FORECASTING * self._rows + _FORECAST_OVERHEAD
        return self._take(columns, np.where(may_be_forecast, with_forecast, self._rows + _OVERHEAD))

    def take(self, channels: Array, effort: Array | float) -> Array:
        """The same for channels that are fitted to their concept alone, at this cost a row."""
        rows = np.minimum(self._now - channels["onsets"][:, -1], self._rows)
        return self._take(channels, effort * (rows + _OVERHEAD))

    def _take(self, channels: Array, work: Array) -> Array:
        is_due = channels["due"] <= self._now
        work = np.where(is_due, work, 0)
        taken: Array = is_due & (work.cumsum() - work < self._left)
        self._left -= work.sum()
        return taken


def plan_next_fit(
    channels: Array, now: int, is_dependent: Array, has_converged: bool, setting: Setting
) -> None:
    """When the concept is about twice as old, or four times if there is little left to learn.

    Fits fall on round rows, so that channels are fitted together.
    """
    age = now - int(channels["onsets"][0, -1])
    gap = min(1 << max(age, _SHORTEST_GAP).bit_length() - 1, setting.longest_gap)
    skipped = min(2 * gap, setting.longest_gap - gap) if has_converged else 0
    channels["due"] = np.where(
        is_dependent, _round_row(now, min(gap, _DEPENDENT_GAP)), _round_row(now, gap) + skipped
    )


def _round_row(now: int, gap: int) -> int:
    return (now + gap // 2) // gap * gap + gap


def put_off(channels: Array, wealth: Array, now: int, budget: float) -> None:
    """High wealth or a run may be the start of a change, which a fit would take for normal."""
    lengths, limits = channels["runs"]["lengths"], channels["runs"]["limits"]
    is_running = ((lengths > 1) & (limits <= FIRST_FIT))[:, [GAP, UNSEEN]].any(axis=1)
    staked = now - channels["bets_from"]
    is_rich = wealth > np.minimum(budget**WARNING_LEVEL, _SUSPECT * staked)
    is_suspect = (is_running | is_rich & (now > YOUNG_ROWS)) & (staked > 0)
    channels["due"][is_suspect & (channels["due"] <= now)] = now + FIRST_FIT


def held_out(channels: Array, now: int) -> int:
    """For the same reason, so many of the latest rows are replayed but not learned from."""
    age, since_alarm = now - int(channels["onsets"][0, -1]), now - int(channels["bets_from"][0])
    return min(age // _HELD_OUT_SHARE, _MOST_HELD_OUT, since_alarm)


def by_concept(channels: Array, wanted: Array) -> list[Array]:
    """The wanted channels, in groups whose concepts began together."""
    groups: dict[tuple[int, ...], list[int]] = {}
    starts = channels["onsets"][:, -1], channels["reference_from"], channels["bets_from"]
    keys = list(zip(*(each.tolist() for each in starts)))
    for index in np.flatnonzero(wanted).tolist():
        groups.setdefault(keys[index], []).append(index)
    return [np.array(group) for group in groups.values()]
