"""Fits channels to some pairs of columns, to see a change in how they go together."""

import numpy as np

from ..numerics.arrays import Array, inner
from ..rows.window import Window
from . import fitting, replay, schedule
from .columns import scores_of
from .loop import Features
from .state import NEVER, NUMBERS, OFF, picked, raw

_ROWS = 1024  # On which they are chosen.
_TEMPERING = 4  # The effort of fitting a pair of dependent columns.
_MOST_PAIRS = 120
_MOST_COLUMNS = 256


def following(features: Features, was_fitted: Array, was_rebinned: Array, now: int) -> Array:
    """The pairs that can go on. Those of columns that have just been fitted are due."""
    columns = features.columns
    paired = picked(features.pairs, _candidates(columns)[features.pairs["pair"]].all(axis=1))
    paired["due"][was_fitted[paired["pair"]].any(axis=1)] = now
    is_stale = was_rebinned[paired["pair"]].any(axis=1)
    paired["counts"][is_stale], paired["bins"]["kind"][is_stale] = 0, OFF  # Until their turn.
    return paired


def fit(
    paired: Array, columns: Array, window: Window, setting: schedule.Setting, turn: schedule.Turn
) -> Array:
    can_pair, is_dependent = _candidates(columns), fitting.is_dependent(columns)
    is_choosing = not len(paired) or ((paired["due"] <= window.end).all() and not turn.is_over)
    if is_choosing and np.count_nonzero(can_pair) > 1:
        # A choice by the latest rows alone would set those apart, as if they had changed.
        sample = scores_of(columns, can_pair, window)[:, :: max(len(window.rows) // _ROWS, 1)]
        paired = _choose(sample, can_pair, paired)
    for name in ("onsets", "reference_from"):
        paired[name] = np.maximum(paired[name], columns[name][paired["pair"]].max(axis=1))
    is_wary = is_dependent[paired["pair"]].any(axis=1)
    is_due = turn.take(paired, np.where(is_wary, _TEMPERING, 1))
    if not is_due.any():
        return paired
    wanted = np.bincount(paired["pair"][is_due].ravel(), minlength=len(columns)) > 0
    scores = scores_of(columns, wanted, window)

    for group in schedule.by_concept(paired, is_due):
        own, start = (
            picked(paired, group),
            max(int(paired["onsets"][group[0], -1]) - window.first, 0),
        )
        _inherit(own["lessons"], columns["lessons"][own["pair"]])
        _fit_slopes(own, ~fitting.are_settled(own, setting), scores[:, start:])
        products = values(own, scores[:, start:])
        repeats = np.zeros(products.shape, bool)
        fitting.fit_bets(own, products, repeats, window.end, is_wary[group], setting)
        # A pair is fitted with its columns, unless it has had an alarm of its own since.
        own["due"][own["onsets"][:, -1] == columns["onsets"][own["pair"], -1].max(axis=1)] = NEVER
        raw(paired)[group] = raw(own)
    return paired


def _candidates(columns: Array) -> Array:
    numbers: Array = columns["bins"]["kind"] == NUMBERS
    numbers[np.flatnonzero(numbers)[_MOST_COLUMNS:]] = False
    return numbers


def _choose(scores: Array, can_pair: Array, old: Array) -> Array:
    """Correlated pairs, and then neighbours, which often measure related things."""
    columns = np.flatnonzero(can_pair)
    first, second = np.triu_indices(len(columns), 1)
    moments = inner(scores[columns], scores[columns]) + 1e-9 * np.eye(len(columns))
    strength = moments[first, second] ** 2 / (moments[first, first] * moments[second, second])
    priority = np.where(strength > 16 / scores.shape[1], strength, first - second)
    best = np.sort(np.argsort(-priority, kind="stable")[:_MOST_PAIRS])
    paired = schedule.new_channels(len(best), 0)
    paired["pair"] = np.column_stack([columns[first[best]], columns[second[best]]])
    now, before = np.nonzero((paired["pair"][:, None] == old["pair"]).all(axis=2))
    raw(paired)[now] = raw(old)[before]
    return paired


def _inherit(lessons: Array, parents: Array) -> None:
    """Whatever makes a column's rows cluster does the same to its pairs."""
    for name in ("toll", "clustered_until"):
        lessons[name] = np.maximum(lessons[name], parents[name].max(axis=1))
    typical = np.sort(parents["powers"], axis=2)[..., parents["powers"].shape[2] // 3]
    lessons["powers"] = np.minimum(lessons["powers"], typical.min(axis=1)[:, None])


def _fit_slopes(paired: Array, fresh: Array, scores: Array) -> None:
    first, second = scores[paired["pair"][fresh].T]
    products, squares = (np.einsum("pn,pn->p", first, each) for each in (second, first))
    paired["pair_slope"][fresh] = products / (squares + 1e-9)


def values(paired: Array, scores: Array) -> Array:
    """As (pair, row), from the (column, row) normal scores."""
    products = np.empty((len(paired), scores.shape[1]))
    replay.pair_values(paired, np.ascontiguousarray(scores), products)
    return products
