"""When a channel is fitted, on which rows, and how a new concept begins."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..forecast.cycles import WEEK
from ..forecast.series import Season
from ..rows.codebook import MISSING
from ..tables import CHANNEL, GAP, NEVER, OUTSIDE, UNSEEN, Record
from .history import Window

FIRST_FIT = 32
WARNING_LEVEL = 0.7  # A warning is this share of the way to the threshold, in log wealth.
_SUSPECT = 10  # Times all that has been staked.
_SHORTEST_GAP = 16
_LONGEST_GAP = 1 << 15
_LONGEST_WARY_GAP = 2048  # Where rows are dependent, there is more to learn and to keep current.
_SHORTEST_HORIZON = 1 << 14


class Setting(NamedTuple):
    """What one fit of a watch goes by."""

    budget: float
    season: Season
    horizon: float  # The rows over which a slow swing is remembered: a week's, or more.
    longest_gap: int

    @classmethod
    def of(cls, watch: Record, window: Window, capacity: int, season: Season) -> "Setting":
        clocks = window.clocks[window.clocks > MISSING]
        if not len(clocks):
            return cls(float(watch["budget"]), season, _SHORTEST_HORIZON, _LONGEST_GAP)
        weekly = len(clocks) * WEEK / max(np.ptp(clocks), WEEK / 1000)
        # The calendar has to see every row before it leaves the buffer.
        return cls(float(watch["budget"]), season, max(weekly, _SHORTEST_HORIZON), capacity // 2)


def new_channels(count: int, start: int) -> Array:
    channels = np.zeros(count, CHANNEL)
    channels["fill"], channels["pair"], channels["runs"]["limits"] = MISSING, -1, NEVER
    channels["onsets"], channels["reference_from"] = start, start
    channels["lessons"]["powers"] = 1
    return channels


def plan_next_fit(channels: Array, now: int, is_wary: Array, setting: Setting) -> None:
    """About when the concept is twice as old. Round rows let channels be fitted together."""
    gap = 1 << max(now - int(channels["onsets"][0, -1]), _SHORTEST_GAP).bit_length() - 1
    wary_gap = min(max(gap // 2, _SHORTEST_GAP), _LONGEST_WARY_GAP)
    gaps = np.minimum(np.where(is_wary, wary_gap, gap), setting.longest_gap)
    channels["due"] = (now + gaps // 2) // gaps * gaps + gaps


def put_off(channels: Array, wealth: Array, now: int, budget: float) -> None:
    """High wealth or a run may be the start of a change, which a fit would take for normal."""
    lengths, limits = channels["runs"]["lengths"], channels["runs"]["limits"]
    is_running = ((lengths > 1) & (limits <= FIRST_FIT))[:, [GAP, OUTSIDE, UNSEEN]].any(axis=1)
    staked = now - channels["reference_from"]
    is_suspect = is_running | (wealth > np.minimum(budget**WARNING_LEVEL, _SUSPECT * staked))
    is_suspect &= staked > 0
    channels["due"][is_suspect & (channels["due"] <= now)] = now + FIRST_FIT


def held_out(n_rows: int) -> int:
    """For the same reason the latest rows are replayed, but not learned from."""
    return min(n_rows // 8, 128)


def restart(channel: Record, onset: int, now: int) -> None:
    """Begin a new concept. Its reference leaves out the rows that were picked for being odd."""
    channel["onsets"] = np.append(channel["onsets"][1:], max(onset, channel["onsets"][-1]))
    channel["reference_from"], channel["due"] = now, now
    channel["runs"]["lengths"] = 0


def by_concept(channels: Array, wanted: Array) -> list[Array]:
    """The wanted channels, in groups whose concepts began together."""
    groups: dict[tuple[int, int], list[int]] = {}
    onsets, starts = channels["onsets"][:, -1].tolist(), channels["reference_from"].tolist()
    for index in np.flatnonzero(wanted).tolist():
        groups.setdefault((onsets[index], starts[index]), []).append(index)
    return [np.array(group) for group in groups.values()]
