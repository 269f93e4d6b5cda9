"""Fits channels to some pairs of columns, to see a change in how they go together."""

import numpy as np

from ...numerics.arrays import Array, inner
from ...numerics.bins import NUMBERS, OFF
from ...numerics.compiled import compiled, inlined
from ...numerics.records import picked, raw
from ...rows.window import Window
from .. import fitting, record, schedule
from ..state import NEVER, SKIPPED_CODE, Features, new_channels
from .columns import buffered_scores

_ROWS = 1024  # On which they are chosen.
_TEMPERING = 4  # The effort of fitting a pair of dependent columns.
_YOUNGEST = 256  # Rows. Until then the bets on dependent rows are too tempered to be worth a fit.
_MOST_PAIRS = 120  # That is all those of 16 independent columns. Dependent ones count by effort.
_MOST_COLUMNS = 256  # Among which they are chosen, since the choice takes their square.
_CORRELATED = 4  # Standard errors.


@inlined
def pair_value(first: float, second: float, slope: float) -> float:
    """It shifts when two scores' correlation changes, though neither histogram does."""
    if not first or not second:  # Such as a gap, which is no news of the correlation.
        return SKIPPED_CODE
    return float(first) * (second - slope * first)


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
    can_pair = _candidates(columns)
    if (paired["due"] <= window.end).all() and not turn.is_over and np.count_nonzero(can_pair) > 1:
        # A choice by the latest rows alone would set those apart, as if they had changed.
        sample = buffered_scores(columns, can_pair, window)[:, :: max(len(window.rows) // _ROWS, 1)]
        paired = _choose(sample, can_pair, columns["is_ordered"], paired)
    # A change of either column ends the concept of its pairs.
    parents = paired["pair"]
    paired["onsets"][:, -1] = np.maximum(
        paired["onsets"][:, -1], columns["onsets"][parents, -1].max(axis=1)
    )
    for name in ("reference_from", "bets_from"):
        paired[name] = np.maximum(paired[name], columns[name][parents].max(axis=1))
    # Whatever makes a column's rows dependent does the same to its pairs.
    paired["is_ordered"] = columns["is_ordered"][parents].any(axis=1)
    ages = window.end - paired["onsets"][:, -1]
    is_early = paired["is_ordered"] & (ages < _YOUNGEST) & (paired["due"] <= window.end)
    paired["bins"]["kind"][is_early], paired["due"][is_early] = OFF, NEVER
    is_due = turn.take(paired, np.where(paired["is_ordered"], _TEMPERING, 1))
    if not is_due.any():
        return paired
    wanted = np.bincount(paired["pair"][is_due].ravel(), minlength=len(columns)) > 0
    scores = buffered_scores(columns, wanted, window)

    for group in schedule.by_concept(paired, is_due):
        own = picked(paired, group)
        start = max(int(own["onsets"][0, -1]) - window.first, 0)
        record.age(own["record"], window.end)
        _fit_slopes(own, ~fitting.are_settled(own, setting), scores[:, start:])
        products = values(own, scores[:, start:])
        repeats = np.zeros(products.shape, bool)
        fitting.fit_bets(own, products, repeats, window.end, setting)
        # A pair is fitted with its columns, unless it has had an alarm of its own since.
        own["due"][own["onsets"][:, -1] == columns["onsets"][own["pair"], -1].max(axis=1)] = NEVER
        raw(paired)[group] = raw(own)
    return paired


def _candidates(columns: Array) -> Array:
    numbers: Array = columns["bins"]["kind"] == NUMBERS
    numbers[np.flatnonzero(numbers)[_MOST_COLUMNS:]] = False
    return numbers


def _choose(scores: Array, can_pair: Array, is_ordered: Array, old: Array) -> Array:
    """Correlated pairs, and then neighbours, which often measure related things."""
    columns = np.flatnonzero(can_pair)
    first, second = np.triu_indices(len(columns), 1)
    moments = inner(scores[columns], scores[columns]) + 1e-9 * np.eye(len(columns))
    strength = moments[first, second] ** 2 / (moments[first, first] * moments[second, second])
    priority = np.where(strength > _CORRELATED**2 / scores.shape[1], strength, first - second)
    order = np.argsort(-priority, kind="stable")
    efforts = np.where(is_ordered[columns[first]] | is_ordered[columns[second]], _TEMPERING, 1)
    best = np.sort(order[efforts[order].cumsum() <= _MOST_PAIRS])
    paired = new_channels(len(best), 0)
    paired["pair"] = np.column_stack([columns[first[best]], columns[second[best]]])
    now, before = np.nonzero((paired["pair"][:, None] == old["pair"]).all(axis=2))
    raw(paired)[now] = raw(old)[before]
    return paired


def _fit_slopes(paired: Array, fresh: Array, scores: Array) -> None:
    first, second = scores[paired["pair"][fresh].T]
    products, squares = (np.einsum("pn,pn->p", first, each) for each in (second, first))
    paired["pair_slope"][fresh] = products / (squares + 1e-9)


def values(paired: Array, scores: Array) -> Array:
    """As (pair, row), from the (column, row) normal scores."""
    products = np.empty((len(paired), scores.shape[1]))
    _multiply(paired, np.ascontiguousarray(scores), products)
    return products


@compiled
def _multiply(paired: Array, scores: Array, out: Array) -> None:
    for index in range(len(paired)):
        pair, slope = paired[index].pair, paired[index].pair_slope
        for row in range(scores.shape[1]):
            out[index, row] = pair_value(scores[pair[0], row], scores[pair[1], row], slope)
