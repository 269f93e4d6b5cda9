"""Which pairs of columns get a channel, to see a change in how they go together."""

import numpy as np

from ..arrays import Array, inner
from ..tables import NUMBERS
from . import replay
from .schedule import new_channels

ROWS = 1024  # On which they are chosen.
_MOST_PAIRS = 120
_MOST_COLUMNS = 256


def candidates(columns: Array) -> Array:
    numbers: Array = columns["bins"]["kind"] == NUMBERS
    numbers[np.flatnonzero(numbers)[_MOST_COLUMNS:]] = False
    return numbers


def choose(scores: Array, can_pair: Array, old: Array) -> Array:
    """Correlated pairs, and then neighbours, which often measure related things."""
    columns = np.flatnonzero(can_pair)
    first, second = np.triu_indices(len(columns), 1)
    moments = inner(scores[columns], scores[columns]) + 1e-9 * np.eye(len(columns))
    strength = moments[first, second] ** 2 / (moments[first, first] * moments[second, second])
    priority = np.where(strength > 16 / scores.shape[1], strength, first - second)
    best = np.sort(np.argsort(-priority, kind="stable")[:_MOST_PAIRS])
    paired = new_channels(len(best), 0)
    paired["pair"] = np.column_stack([columns[first[best]], columns[second[best]]])
    now, before = np.nonzero((paired["pair"][:, None] == old["pair"]).all(axis=2))
    paired[now] = old[before]
    return paired


def inherit(lessons: Array, parents: Array) -> None:
    """Whatever makes a column's rows cluster does the same to its pairs."""
    for name in ("toll", "clustered_until"):
        lessons[name] = np.maximum(lessons[name], parents[name].max(axis=1))
    typical = np.sort(parents["powers"], axis=2)[..., parents["powers"].shape[2] // 3]
    lessons["powers"] = np.minimum(lessons["powers"], typical.min(axis=1)[:, None])


def fit_slopes(paired: Array, scores: Array) -> None:
    first, second = scores[paired["pair"].T]
    paired["pair_slope"] = (first * second).sum(axis=1) / ((first * first).sum(axis=1) + 1e-9)


def values(paired: Array, scores: Array) -> Array:
    """As (pair, row), from the (column, row) normal scores."""
    products = np.empty((len(paired), scores.shape[1]))
    replay.pair_values(paired, np.ascontiguousarray(scores), products)
    return products
