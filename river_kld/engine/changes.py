"""Each channel's list of lasting changes. Everything between two of them counts as normal.

An alarm adds its change to the list. A change is taken off again, and so joins the record, if it
was a burst that was soon undone, or if such changes fill a good share of the stream.
"""

import numpy as np

from ..numerics.arrays import Array
from ..numerics.divergence import divergence
from ..numerics.records import Record, picked, raw
from ..rows.codes import LARGEST
from .state import NEVER

_BURST_ROWS = 24  # A change that is undone within so many was a burst.
_RETURN_ROWS = 12  # They show whether it has been, where no second alarm says so.
_COMPARED_ROWS = 64  # On either side of a change.
_CONSPICUOUS = 1.0  # Nats a row. So few rows cannot show that a fainter change is over.
_UNDONE = 0.2  # The share of the change that may be left.
_BINS = np.arange(1, 6) / 6  # The quantiles at which those rows are cut.

_BRIEF_ROWS = 250  # Longer concepts are never a habit.
_RECENT_CONCEPTS, _REPEATS = 8, 4  # A habit is so many brief ones among the recent.
_GOOD_SHARE = 1 / 3  # Of the rows since the first of them.

_SLOW_ROWS, _SLOW_SHARE = 24, 1 / 8  # A change is slow to show from so many rows, and this share.
_SWINGS_AMONG = 4  # The latest changes, among which a second slow one makes a swing.
_TOO_SHORT_TO_TELL = 400  # Rows. A faint dependence does not show within so few.


def add(channels: Array, chosen: Array | list[int], onset: int, now: int) -> None:
    """Begin a new concept. Its reference leaves out the rows that were picked for being odd."""
    places = np.asarray(chosen, np.intp)
    own = picked(channels, places)
    for name, latest in (("onsets", np.maximum(onset, own["onsets"][:, -1])), ("alarms", now)):
        own[name][:, :-1] = own[name][:, 1:]
        own[name][:, -1] = latest
    own["reference_from"] = now
    restart_tests(own, now)
    raw(channels)[places] = raw(own)


def restart_tests(channel: Record, now: int) -> None:
    """All three are silent until the channel's next fit, which is due at once."""
    channel["bets_from"] = channel["due"] = now
    account, runs, steps = channel["account"], channel["runs"], channel["steps"]
    account["wealth"] = account["stakes"] = account["total"] = channel["counts"] = 0
    runs["n_absurd"] = runs["absurd_rows"] = runs["lengths"] = steps["scale"] = 0
    runs["limits"], runs["sane"], steps["is_on"] = NEVER, (-np.inf, np.inf), False


def await_fit(channels: Array) -> Array:
    """Which channels have not been fitted since they began or restarted."""
    waiting: Array = channels["due"] <= channels["bets_from"]
    return waiting


def are_open(channels: Array, now: int) -> Array:
    """Which channels have had a change so lately that it may yet be taken off."""
    onsets = channels["onsets"]
    is_fresh = await_fit(channels) | (now - onsets[:, -1] <= 3 * _BURST_ROWS)
    open_: Array = is_fresh & (onsets[:, -1] > onsets[:, 0])
    return open_


def review(channel: Record, now: int, values: Array) -> None:
    """Take off the latest changes, if they have not lasted. `values` are the channel's latest."""
    onsets, alarm = np.unique(channel["onsets"]).tolist(), int(channel["alarms"][-1])

    def between(start: int, end: int) -> Array:
        first = now - len(values)
        return values[max(start - first, 0) : max(end - first, 0)]

    def is_undone(change: int, end: int, after: Array) -> bool:
        onset = onsets[change]
        before = between(max(onset - _COMPARED_ROWS, onsets[change - 1]), onset)
        return _is_back(before, between(onset, end), after)

    if not await_fit(channel):  # The way back may have raised no alarm.
        if alarm <= now - _RETURN_ROWS and is_undone(-1, alarm, values[-_RETURN_ROWS:]):
            _take_off(channel, onsets[-1])
        return
    brief, ends = [], [*onsets[1:], now]
    for change in range(1, len(onsets) - 1)[-_RECENT_CONCEPTS:]:
        start, end = onsets[change], ends[change]
        after = between(end, min(end + _COMPARED_ROWS, ends[change + 1]))
        if end - start < _BRIEF_ROWS and is_undone(change, end, after):
            brief.append((start, end))
    if (since := _start_of_habit(brief, now)) is not None:
        _take_off(channel, since)
    elif brief and brief[-1][1] == onsets[-1] <= brief[-1][0] + _BURST_ROWS:
        _take_off(channel, brief[-1][0])


def is_swinging(channel: Record, is_dependent: bool) -> bool:
    """Whether the latest change is the second of late to take a good share of its concept to show.

    Each alarm ends the concept that would have shown such slow swings, so they show only here.
    """
    delays = (channel["alarms"] - channel["onsets"])[1:]
    lengths = np.diff(channel["onsets"]) + delays
    are_slow = delays >= np.maximum(_SLOW_ROWS, _SLOW_SHARE * lengths)
    if not is_dependent:
        are_slow &= lengths < _TOO_SHORT_TO_TELL
    return bool(are_slow[-1] and are_slow[-_SWINGS_AMONG:-1].any())


def may_be_swinging(channels: Array) -> Array:
    """Whose latest change was slow, and ended a concept too short to show dependence."""
    onsets = channels["onsets"]
    lengths, delays = onsets[:, -1] - onsets[:, -2], channels["alarms"][:, -1] - onsets[:, -1]
    found: Array = (lengths > 0) & (lengths < _TOO_SHORT_TO_TELL) & (delays >= _SLOW_ROWS)
    return found


def _start_of_habit(brief: list[tuple[int, int]], now: int) -> int | None:
    """From the start and end of each brief concept that was undone."""
    for first in range(len(brief) - _REPEATS + 1):
        filled = sum(end - start for start, end in brief[first:])
        if filled >= _GOOD_SHARE * (now - brief[first][0]):
            return brief[first][0]
    return None


def _is_back(before: Array, during: Array, after: Array) -> bool:
    """Whether the values after a change are as they were before it, by far more than during it."""
    parts = before, during, after
    if not min(map(len, parts)):
        return False
    edges = np.unique([np.sort(part)[(_BINS * len(part)).astype(int)] for part in parts[:2]])
    edges = np.append(np.nextafter(edges[0], -np.inf), edges)
    # Categories have no order, so one that is an edge is set apart from those next to it.
    places = (
        2 * edges.searchsorted(part) + np.isin(part, edges[edges > LARGEST]) for part in parts
    )
    counts = [np.bincount(each, minlength=2 * len(edges) + 2) for each in places]
    size = divergence(counts[0], counts[1])
    return size > _CONSPICUOUS and divergence(counts[0], counts[2]) < _UNDONE * size


def _take_off(channel: Record, since: int) -> None:
    """The concept that these changes interrupted goes on."""
    count = int(np.count_nonzero(channel["onsets"] >= since))
    for name in ("onsets", "alarms"):
        channel[name] = np.pad(channel[name][:-count], (count, 0), "edge")
    channel["reference_from"], channel["counts"] = channel["alarms"][-1], 0
