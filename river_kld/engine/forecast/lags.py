"""Regression of a series on its own last values and moving averages (as in Corsi, 2009)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from ...numerics.arrays import Array
from ...numerics.selection import forward_selection
from ..state import LAGS, SPANS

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
    for term, span in zip(terms[LAGS:], spans):
        rate = 2 / (span + 1)
        term[1:] = lfilter([rate], [1, rate - 1], series[:-1])
    terms[-1] = series
    gram = np.einsum("in,jn->ij", terms, terms) + 1e-9 * n * np.eye(len(terms))

    chosen = list(forward_selection(gram, 1, n, _FIRST_TERM, _NEXT_TERM, len(spans[1:])))
    coefficients = np.zeros(LAGS + len(SPANS))
    if not chosen:
        return Lags(coefficients, series, n * math.log(gram[-1, -1] / n))
    inverse = np.linalg.inv(gram[np.ix_(chosen, chosen)])
    weights = inverse @ gram[chosen, -1]
    variance = (gram[-1, -1] - weights @ gram[chosen, -1]) / n
    if 0 < weights.sum() < 1:
        # Least squares understates a series' memory, and the error would look like drift.
        step = min(_TOWARDS_WANDER * math.sqrt(variance * inverse.sum()), 1 - weights.sum())
        weights += step * inverse.sum(axis=1) / inverse.sum()
    coefficients[chosen] = weights
    cost = n * math.log(variance) + _NEXT_TERM * len(chosen)
    return Lags(coefficients, series - weights @ terms[chosen], cost)
