"""The Kullback-Leibler divergence between two samples."""

import numpy as np
from scipy.special import xlogy

from .arrays import Array

_PRIOR = 0.5  # Rows that each outcome is taken to have had (Krichevsky and Trofimov, 1981).
_LEAST_KEPT = 0.25  # Of the plain estimate. On a few rows, the correction could exceed it.


def divergence(before: Array, after: Array) -> float:
    """KL(after ‖ before) in nats a row, from counts by outcome, or by cell and outcome.

    What two samples of one distribution would show by chance is taken off (Miller, 1955).

    >>> round(divergence(np.array([50_000, 50_000]), np.array([90_000, 10_000])), 3)
    0.368
    """
    before, after = np.atleast_2d(before, after)
    n_before, n_after = before.sum(axis=1), after.sum(axis=1)
    if not n_before.any() or not n_after.any():
        return 0.0
    usual = before + _PRIOR * (before + after > 0)
    usual = usual / np.maximum(usual.sum(axis=1, keepdims=True), _PRIOR)
    shares = after / np.maximum(n_after, 1)[:, None]
    nats = (xlogy(after, shares) - xlogy(after, usual)).sum()
    freedom = np.maximum(np.count_nonzero(after, axis=1) - 1, 0)
    by_chance = freedom @ (1 + n_after / np.maximum(n_before, 1)) / 2
    return float(max(nats - by_chance, _LEAST_KEPT * nats) / n_after.sum())


def divergence_of_latest(outcomes: Array, n_latest: int, cells: Array | int = 0) -> float:
    """That of the latest of these outcomes from the earlier ones, within each row's cell."""
    if not 0 < n_latest < len(outcomes):
        return 0.0
    width = int(outcomes.max()) + 1
    places, size = cells * width + outcomes, (int(np.max(cells)) + 1) * width
    before, after = (
        np.bincount(part, minlength=size).reshape(-1, width)
        for part in np.split(places, [-n_latest])
    )
    return divergence(before, after)
