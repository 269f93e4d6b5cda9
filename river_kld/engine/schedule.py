"""When a channel is fitted, on which rows, and how a new concept begins."""

from typing import NamedTuple

import numpy as np

from ..forecast.cycles import WEEK
from ..forecast.series import Season
from ..numerics.arrays import Array
from ..rows.codes import MISSING
from ..rows.window import Window
from .state import CHANNEL, GAP, NEVER, OUTSIDE, UNSEEN, Record

FIRST_FIT = 32
WARNING_LEVEL = 0.7  # A warning is this share of the way to the threshold, in log wealth.
_SUSPECT = 10  # Times all that has been staked.
_SHORTEST_GAP = 16
_LONGEST_GAP = 1 << 16
_WARY_GAPS = 2048, 8192  # Where rows are dependent, there is more to learn and to keep current.
_SHORTEST_HORIZON = 1 << 14
_SETTLED_ROWS = 2000
_WORK_PER_TURN, _ROWS_OF_OVERHEAD = 200_000, 300


class Setting(NamedTuple):
    """What one fit of a watch goes by."""

    budget: float
    floor: float
    season: Season
    horizon: float  # The rows over which a slow swing is remembered: a week's, or more.
    longest_gap: int
    settled_rows: int  # Bins that were fitted on so many serve for good.
    may_skip: bool = True  # Whether a ripe channel may go without its next fit.

    @classmethod
    def of(cls, watch: Record, window: Window, capacity: int, season: Season) -> "Setting":
        budget, floor = float(watch["budget"]), float(watch["floor"])
        clocks = window.clocks[window.clocks > MISSING]
        settled = min(capacity, _SETTLED_ROWS)
        if not len(clocks):
            return cls(budget, floor, season, _SHORTEST_HORIZON, _LONGEST_GAP, settled)
        weekly = len(clocks) * WEEK / max(np.ptp(clocks), WEEK / 1000)
        # The calendar has to see every row before it leaves the buffer.
        return cls(budget, floor, season, max(weekly, _SHORTEST_HORIZON), capacity // 2, settled)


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
        taken: Array = is_due & (is_in_time | (channels["reference_from"] == self._now))
        return taken


def new_channels(count: int, start: int) -> Array:
    channels = np.zeros(count, CHANNEL)
    channels["fill"], channels["pair"], channels["runs"]["limits"] = MISSING, -1, NEVER
    channels["onsets"], channels["reference_from"] = start, start
    channels["lessons"]["powers"] = 1
    return channels


def plan_next_fit(
    channels: Array, now: int, is_wary: Array, is_ripe: bool, setting: Setting
) -> None:
    """When the concept is about twice as old, or four times if there is little left to learn.

    Round rows let channels be fitted together.
    """
    age = now - int(channels["onsets"][0, -1])
    gap = 1 << max(age, _SHORTEST_GAP).bit_length() - 1
    wary_gap = min(max(gap // 2, _SHORTEST_GAP), max(gap // 8, _WARY_GAPS[0]), _WARY_GAPS[1])
    gap = min(gap, setting.longest_gap)
    skipped = min(2 * gap * (is_ripe and setting.may_skip), setting.longest_gap - gap)
    channels["due"] = np.where(
        is_wary, _round_row(now, min(wary_gap, gap)), _round_row(now, gap) + skipped
    )


def _round_row(now: int, gap: int) -> int:
    return (now + gap // 2) // gap * gap + gap


def put_off(channels: Array, wealth: Array, now: int, budget: float) -> None:
    """High wealth or a run may be the start of a change, which a fit would take for normal."""
    lengths, limits = channels["runs"]["lengths"], channels["runs"]["limits"]
    is_running = ((lengths > 1) & (limits <= FIRST_FIT))[:, [GAP, OUTSIDE, UNSEEN]].any(axis=1)
    staked = now - channels["reference_from"]
    is_suspect = (is_running | is_rich(wealth, staked, budget)) & (staked > 0)
    channels["due"][is_suspect & (channels["due"] <= now)] = now + FIRST_FIT


def is_rich(wealth: Array, staked: Array, budget: float) -> Array:
    rich: Array = wealth > np.minimum(budget**WARNING_LEVEL, _SUSPECT * staked)
    return rich


def held_out(n_rows: int) -> int:
    """For the same reason the latest rows are replayed, but not learned from."""
    return min(n_rows // 8, 128)


def restart(channel: Record, onset: int, now: int) -> None:
    """Begin a new concept. Its reference leaves out the rows that were picked for being odd."""
    channel["onsets"] = np.append(channel["onsets"][1:], max(onset, channel["onsets"][-1]))
    restart_reference(channel, now)


def restart_reference(channel: Record, now: int) -> None:
    channel["reference_from"], channel["due"] = now, now
    channel["runs"]["lengths"] = channel["counts"] = channel["overlooked"] = 0


def by_concept(channels: Array, wanted: Array) -> list[Array]:
    """The wanted channels, in groups whose concepts began together."""
    groups: dict[tuple[int, int], list[int]] = {}
    onsets, starts = channels["onsets"][:, -1].tolist(), channels["reference_from"].tolist()
    for index in np.flatnonzero(wanted).tolist():
        groups.setdefault((onsets[index], starts[index]), []).append(index)
    return [np.array(group) for group in groups.values()]
