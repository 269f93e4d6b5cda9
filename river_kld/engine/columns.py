"""Fits the channels of single columns, and reads their outcomes from the buffer."""

import numpy as np

from ..bets.runs import fit_runs
from ..numerics.arrays import Array
from ..rows.codes import LARGEST, MISSING
from ..rows.window import Window
from . import fitting, replay, schedule
from .loop import Features
from .state import picked


def values_of(channels: Array, columns: Array, window: Window) -> Array:
    values, is_filled = window.columns(columns), channels["fill"] != MISSING
    if is_filled.any():
        values[is_filled[:, None] & (values == MISSING)] = 0
    return values


def fit_columns(
    features: Features, group: Array, window: Window, setting: schedule.Setting
) -> Array:
    channels = picked(features.columns, group)
    coding = _coding(channels)
    concept = window.since(int(channels["onsets"][0, -1]))
    channels["fill"] = MISSING
    for index in np.flatnonzero(window.rows[0, group] == MISSING):
        channels["fill"][index] = 0 if _is_late_flag(window.rows[:, group[index]]) else MISSING
    values, start = values_of(channels, group, window), concept.first - window.first
    repeats = fitting.repeats_of(values)
    known = slice(values.shape[1] - schedule.held_out(len(concept.rows)))
    calendars = features.calendar[group] if len(features.calendar) > group[-1] else None
    fitting.fit_forecasts(channels, values[:, known], window, setting.season, calendars)

    onsets, budget = channels["onsets"] - window.first, setting.budget * len(features.columns)
    fit_runs(channels["runs"], values[:, known], repeats[:, known], onsets, budget)
    channels["runs"]["previous"] = values[:, -1]
    for column, own in zip(group, values[:, known]) if values.max() > LARGEST else ():
        features.seen[column] = 0
        replay.mark_seen(features.seen[column], own[own > LARGEST])

    channels["bins_repeats"] = fitting.do_repeats_tell(values, start)
    channels["counts"][(coding != _coding(channels)).any(axis=0)] = 0
    left = fitting.residuals_of(channels, values[:, start:], concept)
    is_wary = channels["forecast"]["is_used"]
    fitting.fit_bets(channels, left, repeats[:, start:], window.end, is_wary, setting)
    return channels


def _coding(channels: Array) -> Array:
    """What decides an outcome, beside the bins."""
    return np.array([channels["fill"], channels["bins_repeats"], channels["forecast"]["is_used"]])


def _is_late_flag(values: Array) -> bool:
    """A one-hot encoder leaves a category's zeros out until it first sees that category."""
    present = values[values != MISSING]
    return bool(len(present) and present[0] == 1 and ((present == 0) | (present == 1)).all())


def outcomes_of(columns: Array, wanted: Array, window: Window) -> Array:
    """The outcomes of some columns, as (column, row). They are 0 before a column's concept."""
    found = np.zeros((len(columns), len(window.rows)), np.uint8)
    for group in schedule.by_concept(columns, wanted):
        own, concept = picked(columns, group), window.since(int(columns["onsets"][group[0], -1]))
        values, start = values_of(own, group, window), concept.first - window.first
        left = fitting.residuals_of(own, values[:, start:], concept)
        found[group, start:] = fitting.outcomes_of(own, left, fitting.repeats_of(values)[:, start:])
    return found


def scores_of(columns: Array, wanted: Array, window: Window) -> Array:
    """Their normal scores. Those of other columns are 0."""
    found = outcomes_of(columns, wanted, window)
    scores = np.zeros(found.shape, np.float32)
    for column in np.flatnonzero(wanted):
        columns["scores"][column].take(found[column], out=scores[column])
    return scores
