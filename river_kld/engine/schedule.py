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
_WORK_PER_TURN = 200_000  # Values, which take some 30 ms to fit.
_ROWS_OF_OVERHEAD = 300  # What a channel's fit costs beyond its rows.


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

    def __init__(self, window: Window) -> None:
        self._now, self._work = window.end, len(window.rows) + _ROWS_OF_OVERHEAD
        # Each turn copies all the channels, so very wide rows get longer ones.
        self._left = _WORK_PER_TURN * max(len(window.features) / 128, 1)

    @property
    def is_over(self) -> bool:
        return self._left <= 0

    def take(self, channels: Array, effort: Array | float) -> Array:
        """Which to fit now. `effort` is the cost of a row, against an independent column's."""
        is_due = channels["due"] <= self._now
        work = is_due * effort * self._work
        is_in_time = work.cumsum() - work < self._left
        self._left -= work.sum()
        # The wealth that raised an alarm has to go at once.
        taken: Array = is_due & (is_in_time | (channels["bets_from"] == self._now))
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
