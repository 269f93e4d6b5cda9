"""Fits the channels of single columns, and reads their outcomes from the buffer."""

import numpy as np

from ...numerics.arrays import Array
from ...numerics.records import picked
from ...rows.codes import LARGEST, MISSING
from ...rows.window import Window
from .. import changes, fitting, record, runs, schedule
from ..channels import outcomes_of, repeats_of
from ..forecast import residuals
from ..state import Features


def values_of(channels: Array, columns: Array, window: Window) -> Array:
    values, is_filled = window.columns(columns), channels["stand_in"] != MISSING
    if is_filled.any():
        values[is_filled[:, None] & (values == MISSING)] = 0
    return values


def fit_columns(
    features: Features, group: Array, window: Window, setting: schedule.Setting
) -> Array:
    """New channels for a group of columns whose concepts began together."""
    channels = picked(features.columns, group)
    coding = _coding(channels)
    channels["stand_in"] = MISSING
    for index in np.flatnonzero(window.rows[0, group] == MISSING):
        channels["stand_in"][index] = 0 if _is_late_flag(window.rows[:, group[index]]) else MISSING
    values = values_of(channels, group, window)
    repeats, budget = repeats_of(values), setting.budget * len(features.columns)
    calendars = picked(features.calendar, group) if len(features.calendar) > group[-1] else None
    left = fitting.fit_series(channels, values, repeats, window, setting, budget, calendars)

    channels["runs"]["previous"] = values[:, -1]
    known = values[:, : values.shape[1] - schedule.held_out(channels, window.end)]
    for column, own in zip(group, known) if values.max() > LARGEST else ():
        features.seen[column] = 0
        runs.mark_seen(features.seen[column], own[own > LARGEST])

    start = values.shape[1] - left.shape[1]
    channels["bins_repeats"] = fitting.do_repeats_tell(values, start)
    channels["counts"][(coding != _coding(channels)).any(axis=0)] = 0
    dependent = fitting.is_dependent(features.columns)
    dependent[group] = fitting.is_dependent(channels)
    are_many = record.are_many(dependent | changes.may_be_swinging(features.columns))
    channels["is_ordered"] = (dependent[group] | are_many) & setting.has_memory
    fitting.fit_bets(channels, left, repeats[:, start:], window.end, setting)
    return channels


def _coding(channels: Array) -> Array:
    """What decides an outcome, beside the bins."""
    return np.array(
        [channels["stand_in"], channels["bins_repeats"], channels["forecast"]["is_used"]]
    )


def _is_late_flag(values: Array) -> bool:
    """A one-hot encoder leaves a category's zeros out until it first sees that category."""
    present = values[values != MISSING]
    return bool(len(present) and present[0] == 1 and ((present == 0) | (present == 1)).all())


def buffered_outcomes(columns: Array, wanted: Array, window: Window) -> Array:
    """The outcomes of some columns, as (column, row). They are 0 before a column's concept."""
    outcomes = np.zeros((len(columns), len(window.rows)), np.uint8)
    for group in schedule.by_concept(columns, wanted):
        own = picked(columns, group)
        concept = window.since(int(own["onsets"][0, -1]))
        values, start = values_of(own, group, concept), concept.first - window.first
        _, left = residuals.replay(own, values, concept)
        outcomes[group, start:] = outcomes_of(own, left, repeats_of(values))
    return outcomes


def buffered_scores(columns: Array, wanted: Array, window: Window) -> Array:
    """Their normal scores. Those of other columns are 0."""
    outcomes = buffered_outcomes(columns, wanted, window)
    scores = np.zeros(outcomes.shape, np.float32)
    for column in np.flatnonzero(wanted):
        columns["scores"][column].take(outcomes[column], out=scores[column])
    return scores
