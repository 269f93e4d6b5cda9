"""How far a class that has lately surprised the model is more likely to come again."""

import math

import numpy as np

from ...numerics import dependence
from ...numerics.arrays import Array
from ...numerics.averages import average_past
from ...numerics.compiled import inlined, pasted
from ...numerics.records import Record
from ..state import SURPRISE_RATES
from .prediction import softmax

NO_MEMORY = np.array([1.0] + [0.0] * (len(SURPRISE_RATES) + 1))
_PRICE = 20.0  # As twice the log-likelihood.
_WORTH_A_FIT = 2.5  # Standard errors.
_MOST_VALUES = 1 << 14


def fit_memory(shares: Array, outcomes: Array) -> Array | None:
    """The weights on the log of (row, class) `shares` and on each average, if they earn a place."""
    shares, outcomes = (each[-_MOST_VALUES // shares.shape[1] * 2 :] for each in (shares, outcomes))
    surprises = (outcomes == np.arange(shares.shape[1])[:, None]) - shares.T
    if dependence.of_series(surprises).significance.max() < _WORTH_A_FIT:
        return None
    by_class = np.empty((len(surprises), len(NO_MEMORY), len(outcomes)))
    rates = np.array(SURPRISE_RATES)
    by_class[:, 0] = np.log(shares.T)
    for own, series in zip(by_class, np.ascontiguousarray(surprises)):
        average_past(series, rates, own[1:-1])
        average_past(own[0], rates[-1:], own[-1:])
    terms = by_class.swapaxes(0, 1)
    observed = terms[:, outcomes, np.arange(len(outcomes))].sum(axis=1)

    weights = NO_MEMORY.copy()
    for attempt in range(6):  # Newton's method, with a light pull towards no memory.
        scores = np.einsum("t,tkn->kn", weights, terms)
        forecast = np.exp(scores - scores.max(axis=0))
        forecast /= forecast.sum(axis=0)
        weighted = terms * forecast
        means = weighted.sum(axis=1)
        slope = observed - means.sum(axis=1) - 0.3 * (weights - NO_MEMORY)
        curvature = np.einsum("skn,tkn->st", weighted, terms) - np.einsum("sn,tn->st", means, means)
        curvature += 0.3 * np.eye(len(weights))
        step = np.linalg.solve(curvature, slope)
        if not attempt:  # The first and last terms also mend a model that is merely miscalibrated.
            by_mending = slope[[0, -1]] @ np.linalg.solve(
                curvature[np.ix_([0, -1], [0, -1])], slope[[0, -1]]
            )
            if step @ slope - by_mending < _PRICE or step[1:-1].sum() < 0:
                return None
        weights += step / max(np.abs(step).max() / 1.5, 1)
        if step @ slope < 1:
            break
    return weights


@pasted
def follow_surprises(model: Record, k: int) -> None:
    """The relabelling keeps its own surprises, as if it were right.

    Until it has evidence of having begun, those are the mirror of the forecast's.
    """
    fresh, surprises = 1 / (1 + model.relabelling), model.surprises
    for index in range(len(SURPRISE_RATES)):
        for j in range(model.n_classes + 1):
            mirrored = -surprises[0, index, j] / max(model.n_classes - 1, 1)
            surprises[1, index, j] += fresh * (mirrored - surprises[1, index, j])
    for side in range(2):
        _follow(model, side, k)
    model.relabelling = min(
        (model.relabelling + 0.1) * model.shares[1, k] / model.shares[0, k], 1e6
    )


@inlined
def _follow(model: Record, side: int, k: int) -> None:
    """Move a forecast towards the classes that have lately surprised it, and then add class `k`."""
    shares, surprises = model.shares[side], model.surprises[side]
    width = model.n_classes + 1
    for j in range(width):
        score = math.log(shares[j])
        usual = surprises[-1, j]
        surprises[-1, j] += SURPRISE_RATES[-1] * (score - usual)
        score = model.memory[0] * score + model.memory[-1] * usual
        for index, rate in enumerate(SURPRISE_RATES):
            score += model.memory[1 + index] * surprises[index, j]
            surprises[index, j] += rate * ((j == k) - shares[j] - surprises[index, j])
        shares[j] = score
    softmax(shares, width)
