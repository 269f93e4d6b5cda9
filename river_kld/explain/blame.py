"""Each feature's share of a change in the concept."""

import numpy as np

from ..arrays import Array
from ..engine.findings import Expectation, Finding
from ..tables import EXTRAS

_LOCAL = 10  # A chi-square that hardly any of a hundred places reaches by chance.
_FEWEST_ROWS = 16  # Fewer cannot show that a change is alike everywhere.


def shares(finding: Finding, model: Expectation) -> Array:
    """By column. What was won outside the features' own regions goes to those the model uses."""
    suspicion = model.reliance * _association(finding, model)
    left_over = max(1 - finding.blame.sum(), 0)
    blamed: Array = finding.blame + left_over * suspicion / (suspicion.sum() or 1)
    return blamed


def fits_balance(model: Expectation, n_after: int, places: Array) -> bool:
    """Whether P(y) alone has moved, which multiplies each class's odds alike everywhere.

    `places` is (place, row), and marks which of the latest rows are where.
    """
    outcomes, expected = model.outcomes[-n_after:], model.shares[-n_after:]
    usual = model.shares[:-n_after].mean(axis=0) + 1e-9
    tilt = (np.bincount(outcomes, minlength=len(usual)) + usual) / usual
    tilted, happened = expected * tilt / (expected @ tilt)[:, None], np.eye(len(usual))[outcomes]
    nats = np.log((tilted * happened).sum(axis=1) / (expected * happened).sum(axis=1)).sum()
    sides = places[:, -n_after:] - places[:, -n_after:].mean(axis=1, keepdims=True)
    z_squared = np.square(sides @ (happened - tilted)) / (sides**2 @ (tilted * (1 - tilted)) + 0.1)
    # The leading bet was also the luckiest of many, so the balance need not match it.
    return bool(n_after >= _FEWEST_ROWS and nats > model.evidence / 2 and z_squared.max() < _LOCAL)


def _association(finding: Finding, model: Expectation) -> Array:
    """For each feature, a Bayes factor that the model's new errors lean to one side of it."""
    before, after = np.split(finding.rows[:, :-EXTRAS], [-finding.n_after])
    expected = model.shares[-len(after) :]
    errors = np.eye(expected.shape[1])[model.outcomes[-len(after) :]] - expected
    sides = np.sign(after - np.median(before[-256:], axis=0))
    z_squared = np.square(sides.T @ errors) / (np.square(errors).sum(axis=0) + 1e-9)
    factors: Array = np.exp(np.minimum(z_squared.max(axis=1) / 3, 50))
    return factors
