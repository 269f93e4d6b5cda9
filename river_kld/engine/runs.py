"""The run test: missing, stuck, unseen or absurd values, beyond what the series has had before."""

import math

import numpy as np

from ..numerics.arrays import Array
from ..numerics.bins import Sorted
from ..numerics.compiled import compiled, inlined, pasted
from ..numerics.records import Record
from ..rows.codes import FIRST_CATEGORY, LARGEST, MISSING, is_number
from . import record
from .schedule import Setting
from .state import GAP, NEVER, RUN_KINDS, SEEN_BYTES, STUCK, UNSEEN

_SHARE_OF_BUDGET = 0.01  # For each kind of run, on independent rows.
_ALWAYS = 0.99  # What is as common as this makes no runs worth counting.
_CELLS, _ROWS_FOR_CELLS = 16, 256  # Of the range. With fewer numbers, cells are empty by chance.
# A run that raised an alarm was a burst if it ended within this many times the longest before it.
_SOON_OVER = 8
_USUAL_RANGE, _ROWS_FOR_RANGE = np.array([0.002, 0.998]), 256  # Quantiles, and their rows.
_ABSURD = 100  # Times the usual range.
_BY_ACCIDENT, _ABSURD_SPAN = 2, 4096  # So many absurd values pass in so many rows.
_EARLY_ONSET = 2  # Rows by which an onset may precede the run that it stands for.


@inlined
def is_too_long(runs: Record, value: float, is_repeat: bool, is_unseen: bool) -> bool:
    """Take a value, and say whether a run has reached its limit."""
    lengths = runs.lengths
    lengths[GAP] = lengths[GAP] + 1 if value == MISSING else 0
    lengths[STUCK] = lengths[STUCK] + 1 if is_repeat and value > MISSING else 0
    lengths[UNSEEN] = lengths[UNSEEN] + 1 if is_unseen else 0
    if abs(value) <= LARGEST and not runs.sane[0] <= value <= runs.sane[1]:
        runs.n_absurd += 1
    if runs.n_absurd:
        runs.absurd_rows += 1
        if runs.absurd_rows > _ABSURD_SPAN:
            runs.n_absurd = runs.absurd_rows = 0
    is_over: bool = runs.n_absurd > runs.most_absurd
    for kind in range(len(lengths)):
        is_over |= lengths[kind] >= runs.limits[kind]
    return is_over


@inlined
def is_unseen(runs: Record, seen: Array, column: int, value: float) -> bool:
    """Whether a value is a new category, or a number in a hollow of the known range."""
    if value > LARGEST:
        bit = _bit_of(value)
        return not seen[column, bit >> 3] >> (bit & 7) & 1
    if not runs.empty_cells:
        return False
    cell = (value - runs.low) * runs.cells_per_unit
    return bool(0 <= cell < _CELLS and runs.empty_cells >> int(cell) & 1)


@inlined
def _bit_of(category: float) -> int:
    return int((category / FIRST_CATEGORY - 1) * 8 * SEEN_BYTES) % (8 * SEEN_BYTES)


@compiled
def mark_seen(seen: Array, categories: Array) -> None:
    for index in range(len(categories)):
        bit = _bit_of(categories[index])
        seen[bit >> 3] |= 1 << (bit & 7)


def length_over_limit(channels: Array) -> Array:
    """For each channel, the length of a run that has reached its limit, or 0."""
    lengths, limits = channels["runs"]["lengths"], channels["runs"]["limits"]
    longest = np.where(lengths >= limits, lengths, 0).max(axis=1)
    runs = channels["runs"]
    return np.where(runs["n_absurd"] > runs["most_absurd"], runs["absurd_rows"], longest)


def is_broken(channels: Array) -> Array:
    """Which channels have a run that is too long, or a step."""
    broken: Array = (length_over_limit(channels) > 0) | (channels["steps"]["scale"] > 0)
    return broken


def fit(
    channels: Array,
    values: Array,
    repeats: Array,
    off_schedule: Array,
    first: int,
    budget: float,
    setting: Setting,
) -> None:
    """Set the limits from (channel, row) values, which begin at the watch's row `first`."""
    onsets = channels["onsets"] - first
    start = max(int(onsets[0, -1]), 0)
    concept = Sorted(values[:, start:])
    is_odd = np.empty((len(RUN_KINDS), *values.shape), bool)
    is_odd[GAP] = values == MISSING
    is_odd[STUCK] = repeats & (values > MISSING)
    is_odd[UNSEEN] = off_schedule
    if concept.categories.any():
        is_odd[UNSEEN] |= _would_be_new(values, start)

    runs = channels["runs"]
    runs["low"], high = (Sorted(values) if start else concept).quantiles(np.array([0, 1 - 1e-9])).T
    runs["cells_per_unit"] = _CELLS / np.maximum(high - runs["low"], 1 / LARGEST)
    _fit_sane_range(runs, concept)
    longest, by_chance = np.empty((2, len(channels), len(RUN_KINDS)))
    _measure(
        channels,
        is_odd,
        np.ascontiguousarray(values),
        concept.values,
        onsets,
        budget,
        longest,
        by_chance,
    )
    runs["empty_cells"][concept.numbers < _ROWS_FOR_CELLS] = 0
    if not setting.has_memory:
        longest[:] = 0
    runs["limits"] = record.run_limits(channels["record"], longest, by_chance, values.shape[1])


def _fit_sane_range(runs: Array, concept: Sorted) -> None:
    """Ranks cannot show that a few values are absurd, however large they are."""
    low, high = concept.quantiles(_USUAL_RANGE).T
    is_known = (high > low) & (concept.numbers >= _ROWS_FOR_RANGE)
    reach = np.where(is_known, _ABSURD * (high - low), np.inf)
    runs["sane"] = sane = np.column_stack([low - reach, high + reach])
    ordered = concept.values
    is_absurd = is_number(ordered) & ((ordered < sane[:, :1]) | (ordered > sane[:, 1:]))
    runs["most_absurd"] = _BY_ACCIDENT * (1 + np.count_nonzero(is_absurd, axis=1))
    runs["n_absurd"] = runs["absurd_rows"] = 0


@compiled
def _measure(
    channels: Array,
    is_odd: Array,
    values: Array,
    ordered: Array,
    onsets: Array,
    budget: float,
    longest: Array,
    by_chance: Array,
) -> None:
    """`is_odd` is (kind, channel, row), and `ordered` holds each channel's concept, sorted."""
    n = ordered.shape[1]
    for index in range(len(ordered)):
        _find_empty_cells(channels[index].runs, values[index])
        for kind in range(len(is_odd)):
            flags, count = is_odd[kind, index], 0
            for row in range(len(flags) - n, len(flags)):
                count += flags[row]
            if kind == STUCK and count:  # The commonest value repeats more than the others.
                count = max(count, _commonest(ordered[index]))
            # Laplace's rule of succession, one standard error higher.
            chance = (count + 1 + math.sqrt(count - count**2 / n)) / (n + 2)
            if count == n or chance > _ALWAYS:
                by_chance[index, kind] = NEVER
            else:
                by_chance[index, kind] = math.ceil(
                    math.log(_SHARE_OF_BUDGET / budget) / math.log(chance)
                )
            longest[index, kind] = _longest(flags, onsets[index])


@pasted
def _find_empty_cells(runs: Record, values: Array) -> None:
    empty = (1 << _CELLS) - 1
    for row in range(len(values)):
        if abs(values[row]) <= LARGEST:
            empty &= ~(1 << min(int((values[row] - runs.low) * runs.cells_per_unit), _CELLS - 1))
    # A number that is seen by the edge of one cell may well fall into the next.
    runs.empty_cells = empty & empty << 1 & empty >> 1


@pasted
def _commonest(ordered: Array) -> int:
    most = 1
    for row in range(len(ordered)):
        if row >= most and ordered[row] == ordered[row - most]:
            most += 1
    return most


@pasted
def _longest(flags: Array, onsets: Array) -> int:
    """The longest run that has ended, and was no lasting change."""
    longest = length = 0
    for end in range(len(flags)):
        if flags[end]:
            length += 1
            continue
        if length > longest:
            was_change = False
            for index in range(len(onsets)):
                was_change |= max(end - length - _EARLY_ONSET, 1) <= onsets[index] <= end
            if not was_change or length <= _SOON_OVER * longest:
                longest = length
        length = 0
    return longest


def _would_be_new(values: Array, start: int) -> Array:
    """The categories that are in one half of the concept's rows alone."""
    new, middle = np.zeros(values.shape, bool), (start + values.shape[1]) // 2
    halves = slice(start, middle), slice(middle, None)
    for index in np.flatnonzero(values[:, start:].max(axis=1) > LARGEST):
        for own, other in (halves, halves[::-1]):
            codes = values[index, own]
            new[index, own] = (codes > LARGEST) & ~np.isin(codes, values[index, other])
    return new
