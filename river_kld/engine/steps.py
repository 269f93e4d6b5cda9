"""The step test: a jump of the median that is large against the series' own jumps at that scale.

The medians form a pyramid (Starck, Murtagh and Bijaoui, 1998). Scale 0 holds the numbers
themselves, and every second entry of one scale adds the median of its last five to the next.
So all scales together cost a constant time for each row.
"""

import math

import numpy as np

from ..numerics.arrays import Array
from ..numerics.bins import slack
from ..numerics.compiled import compiled, inlined, pasted
from ..numerics.records import Record
from ..rows.codes import LARGEST, is_number
from . import record
from .state import KEPT_MEDIANS, REMEMBERED_CHANGES, STEP_SCALES

_WIDTH = 5  # Of a median.
_APART = 3  # Medians this far apart have no entry in common.
_SPELL_ROWS = 64  # A briefer concept is part of the next one's spell.
_STEADY = 2.0  # Standard deviations of the jumps, by which their mean must differ from 0.
# A forecast's grain is what it cannot resolve in one row, and a jump spans about so many rows.
_SPANS = _WIDTH * 2.0 ** np.arange(STEP_SCALES) * 0.75


@inlined
def is_step(steps: Record, value: float) -> bool:
    """Take a number, and say whether a step has been found."""
    for scale in range(1, _add(steps, value) + 1):
        if steps.counts[scale] > _APART:
            expected = _earlier(steps, scale) + steps.trends[scale]
            jump = _entry(steps, scale, 0) - expected
            limit = steps.limits[scale]
            if abs(jump) > limit and _lasting_size(steps, scale, expected) > limit:
                steps.scale, steps.halfway = scale, expected + jump / 2
                steps.side = math.copysign(1, jump)
    return bool(steps.scale)


@inlined
def _lasting_size(steps: Record, scale: int, expected: float) -> float:
    """The size of the latest jump, as far as it has lasted.

    All the entries behind its median must be halfway there, and so must each finer median.
    """
    jump = _entry(steps, scale, 0) - expected
    side, size = math.copysign(1, jump), abs(jump)
    for back in range(_WIDTH):
        size = min(size, 2 * side * (_entry(steps, scale - 1, back) - expected))
    for finer in range(1, scale):
        size = min(size, 2 * side * (_entry(steps, finer, 0) - expected))
    return size


@inlined
def _add(steps: Record, value: float) -> int:
    """Add a number to the pyramid, and return the highest scale that has gained an entry."""
    scale = 0
    while True:
        steps.medians[scale, steps.counts[scale] & (KEPT_MEDIANS - 1)] = value
        steps.counts[scale] += 1
        if scale == STEP_SCALES - 1 or steps.counts[scale] < _WIDTH or not steps.counts[scale] & 1:
            return scale
        a, b = _entry(steps, scale, 1), _entry(steps, scale, 2)
        c, d = _entry(steps, scale, 3), _entry(steps, scale, 4)
        # Neither the least nor the greatest of these four can be the median of five.
        value = _median(value, max(min(a, b), min(c, d)), min(max(a, b), max(c, d)))
        scale += 1


@inlined
def _entry(steps: Record, scale: int, back: int) -> float:
    """The entry so many places before the latest, or else the concept's first."""
    return float(steps.medians[scale, max(steps.counts[scale] - 1 - back, 0) & (KEPT_MEDIANS - 1)])


@inlined
def _earlier(steps: Record, scale: int) -> float:
    """The level from which the latest median has jumped."""
    return _median(
        _entry(steps, scale, _APART),
        _entry(steps, scale, _APART + 2),
        _entry(steps, scale, _APART + 4),
    )


@inlined
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


def fit(channels: Array, values: Array, first: int, n_known: int, budget: float) -> None:
    """Rebuild the pyramids from (channel, row) values, which begin at the watch's row `first`.

    The limits go by the first `n_known` of those rows.
    """
    stretches, steps = _comparable_stretches(channels, values, first), channels["steps"]
    jumps = record.Jumps.blank(len(channels), n_known)
    _collect(channels, np.ascontiguousarray(values), stretches, n_known, jumps)
    steps["trends"] = jumps.trends
    # Alarms in quick succession are one spell, whose single rows together show how rough it is.
    earlier = (stretches[:, -2::-1, 1] - stretches[:, -2::-1, 0] - 1).clip(0)
    is_in_spell = np.logical_and.accumulate(earlier < _SPELL_ROWS, axis=1)
    jumps.firsts[:, 0] = (jumps.firsts[:, 0] - (earlier * is_in_spell).sum(axis=1)).clip(0)
    # The swings of a cycle that is set aside for this concept are not worth keeping.
    has_cycle, records = channels["forecast"]["cycle"]["slots"] > 0, channels["record"]
    is_kept = channels["forecast"]["uses_cycle"] | ~has_cycle
    limits = record.step_limits(records, jumps, is_kept * n_known, budget)
    # A curve with no noise has no swings to measure, and only a leap is news.
    by_grain = np.outer(channels["forecast"]["grain"], _SPANS)
    is_smooth = channels["forecast"]["is_smooth"]
    limits = np.where(is_smooth[:, None], by_grain, np.maximum(limits, by_grain))
    steps["trends"][is_smooth] = 0
    # A constant that passes through a float32 has not stepped.
    steps["limits"] = np.maximum(limits, slack(steps["medians"][:, 0, :1], np.zeros(1)))


def _comparable_stretches(channels: Array, values: Array, first: int) -> Array:
    """The (channel, concept) start and end in `values`. A far rougher concept's is empty."""
    onsets, stretches = channels["onsets"], np.empty((len(channels), REMEMBERED_CHANGES, 2), int)
    # An onset may be placed early, so only the last rows before its alarm are surely after it.
    stretches[..., 0] = np.maximum(onsets, channels["alarms"] - _WIDTH) - first
    stretches[:, :-1, 1], stretches[:, -1, 1] = onsets[:, 1:] - first, values.shape[1]
    stretches = stretches.clip(0)
    for index in np.flatnonzero(stretches[:, -2, 1]):
        if (is_rougher := record.are_far_rougher(values[index], stretches[index])).any():
            stretches[index, is_rougher] = channels["record"]["largest_jumps"][index] = 0
    return stretches


@compiled
def _collect(
    channels: Array, values: Array, stretches: Array, n_known: int, jumps: record.Jumps
) -> None:
    """Fill in `jumps` from each concept's stretch of rows. No jump spans a lasting change."""
    for index in range(len(channels)):
        steps = channels[index].steps
        for concept in range(REMEMBERED_CHANGES):
            for scale in range(STEP_SCALES):
                steps.counts[scale] = 0
                jumps.firsts[index, scale] = jumps.counts[index, scale]
            for row in range(stretches[index, concept, 0], stretches[index, concept, 1]):
                if abs(values[index, row]) <= LARGEST:
                    for scale in range(_add(steps, values[index, row]) + 1):
                        if row < n_known and steps.counts[scale] > (_APART if scale else 1):
                            _note_jump(steps, scale, jumps, index)
        for scale in range(STEP_SCALES):
            own = jumps.sizes[index, jumps.starts[scale] :][: jumps.counts[index, scale]]
            by_finer = 2 * jumps.trends[index, scale - 1] if scale > 1 else 0.0
            jumps.trends[index, scale] = _remove_trend(own[jumps.firsts[index, scale] :], by_finer)
            for place in range(len(own)):
                own[place] = abs(own[place])


@inlined
def _note_jump(steps: Record, scale: int, jumps: record.Jumps, index: int) -> None:
    earlier = _earlier(steps, scale) if scale else _entry(steps, 0, 1)
    jump, largest = _entry(steps, scale, 0) - earlier, jumps.largest[index, scale]
    jumps.sizes[index, jumps.starts[scale] + jumps.counts[index, scale]] = jump
    jumps.counts[index, scale] += 1
    # Only what could have raised an alarm counts, or each burst would dull the next scale too.
    if scale and abs(jump) > largest:
        jumps.largest[index, scale] = max(largest, _lasting_size(steps, scale, earlier))


@pasted
def _remove_trend(jumps: Array, by_finer: float) -> float:
    """If the current concept's jumps all go one way, take their mean off them, and return it.

    Where they are too few to tell, the trend is that which the scale below implies.
    """
    total = squares = 0.0
    for place in range(len(jumps)):
        total += jumps[place]
        squares += jumps[place] ** 2
    mean = total / max(len(jumps), 1)
    if len(jumps) < KEPT_MEDIANS:
        mean = by_finer
    elif mean**2 <= _STEADY**2 * (squares / len(jumps) - mean**2):
        return 0.0
    for place in range(len(jumps)):
        jumps[place] -= mean
    return mean


def changed_rows(steps: Record, values: Array) -> int:
    """How many of the concept's latest values belong to the step that was found."""
    rows = np.flatnonzero(is_number(values))[::-1][: 2 * _WIDTH << int(steps["scale"])]
    votes = np.sign(steps["side"] * (values[rows] - steps["halfway"])).cumsum()
    return len(values) - int(rows[votes.argmax()])
