"""Regression of a series on its own last values and moving averages (as in Corsi, 2009)."""

import math
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array, inner
from ...numerics.averages import average_past
from ...numerics.selection import forward_selection
from ..state import LAGS, SPANS

RATES = 2 / (np.array(SPANS) + 1)  # Of the moving averages.
_ROWS_PER_SPAN = 24  # An average is only used once there are this many rows for each of its own.
_FIRST_TERM, _NEXT_TERM = 14.0, 9.0  # What a term must gain, as twice the log-likelihood.
_TOWARDS_WANDER = 2.5  # Standard errors by which the coefficients' sum is moved towards 1.


class Lags(NamedTuple):
    coefficients: Array
    left: Array  # The residuals.
    cost: float  # Minus twice the log-likelihood, plus the price of the terms.


def fit_lags(series: Array) -> Lags:
    """`series` is centred, and of about unit size."""
    n = len(series)
    spans = [span for span in SPANS if _ROWS_PER_SPAN * span <= n]
    terms = np.zeros((LAGS + len(spans) + 1, n))
    for lag in range(1, LAGS + 1):
        terms[lag - 1, lag:] = series[:-lag]
    average_past(series, RATES[: len(spans)], terms[LAGS:-1])
    terms[-1] = series
    gram = inner(terms, terms) + 1e-9 * n * np.eye(len(terms))

    chosen = list(forward_selection(gram, 1, n, _FIRST_TERM, _NEXT_TERM, len(spans[1:])))
    coefficients = np.zeros(LAGS + len(SPANS))
    if not chosen:
        return Lags(coefficients, series, n * math.log(gram[-1, -1] / n))
    inverse = np.linalg.inv(gram[chosen][:, chosen])
    weights = inverse @ gram[chosen, -1]
    variance = (gram[-1, -1] - weights @ gram[chosen, -1]) / n
    if 0 < weights.sum() < 1:
        # Least squares understates a series' memory, and the error would look like drift.
        step = min(_TOWARDS_WANDER * math.sqrt(variance * inverse.sum()), 1 - weights.sum())
        weights += step * inverse.sum(axis=1) / inverse.sum()
    coefficients[chosen] = weights
    cost = n * math.log(variance) + _NEXT_TERM * len(chosen)
    return Lags(coefficients, series - weights @ terms[chosen], cost)
