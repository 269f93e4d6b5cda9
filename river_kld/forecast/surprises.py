"""How far a class that has lately surprised the model is more likely to come again."""

import math

import numpy as np
from scipy.signal import lfilter

from ..engine.state import SURPRISE_RATES
from ..numerics.arrays import Array
from ..numerics.compiled import compiled

NO_MEMORY = np.array([1.0] + [0.0] * (len(SURPRISE_RATES) + 1))
_LONGEST_STAY = 50.0  # Rows.
_PRICE = 20.0  # As twice the log-likelihood.
_WORTH_A_FIT = 2.0  # Standard errors.
LINGERING_ROWS = 1024
_MOST_VALUES = 1 << 14


def fit_memory(shares: Array, outcomes: Array) -> Array | None:
    """The weights on the log of (row, class) `shares` and on each average, if they earn a place."""
    shares, outcomes = (each[-_MOST_VALUES // shares.shape[1] * 2 :] for each in (shares, outcomes))
    surprises = (outcomes == np.arange(shares.shape[1])[:, None]) - shares.T
    if _persistence(np.ascontiguousarray(surprises)) < _WORTH_A_FIT:
        return None
    terms = np.zeros((len(NO_MEMORY), *surprises.shape))
    terms[0] = np.log(shares.T)
    for term, rate in zip(terms[1:], SURPRISE_RATES):
        term[:, 1:] = lfilter([rate], [1, rate - 1], surprises[:, :-1])
    terms[-1, :, 1:] = lfilter([rate], [1, rate - 1], terms[0, :, :-1])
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


@compiled
def _persistence(surprises: Array) -> float:
    """The most that (class, row) surprises follow one of their averages, in standard errors."""
    highest = 0.0
    for rate in SURPRISE_RATES:
        along = squares = 0.0
        for k in range(len(surprises)):
            average = 0.0
            for row in range(surprises.shape[1]):
                product = surprises[k, row] * average
                along, squares = along + product, squares + product * product
                average += rate * (surprises[k, row] - average)
        highest = max(highest, along / math.sqrt(squares + 1e-30))
    return highest


def lingering(features: Array) -> float:
    """For about how many rows the slower of these (feature, row) series stay in one place.

    It counts how often a short step is smaller than a long one, which a shift barely sways.
    """
    lag = min(features.shape[1] // 4, 64)
    short = np.abs(features[:, lag:] - features[:, lag - 1 : -1])
    long = np.abs(features[:, lag:] - features[:, :-lag])
    wins, losses = (np.count_nonzero(each, axis=1) for each in (short < long, short > long))
    is_clear = wins + losses > short.shape[1] / 5
    if not (is_clear & (wins - losses > 4 * np.sqrt(wins + losses))).any():
        return 1.0
    # For a normal series that share gives the ratio of the steps, and so the correlation.
    ratio = 1 / np.tan(np.pi / 2 * np.quantile(wins[is_clear] / (wins + losses)[is_clear], 0.75))
    return float(np.clip(2 / (ratio**2 + 1e-9) - 1, 1, _LONGEST_STAY))
