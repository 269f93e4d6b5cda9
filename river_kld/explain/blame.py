"""Each feature's share of a change in the concept."""

import numpy as np

from ..numerics.arrays import Array
from ..rows.window import EXTRAS
from .findings import Expectation

_LEAST_SHARE = 0.01
_LOCAL = 10  # A chi-square that hardly any of a hundred places reaches by chance.
_FEWEST_ROWS = 16  # Fewer cannot show that a change is alike everywhere.
_ELSEWHERE = 2.0  # Standard errors.
_FAIR_PART = 0.2  # Of its due, that each half of the rows must have of the change.


def ranked(shares: Array, least: float = _LEAST_SHARE) -> list[int]:
    """The columns with more than `least` of the largest share, largest first."""
    kept = np.flatnonzero(shares > least * shares.max(initial=0))
    columns: list[int] = kept[np.argsort(-shares[kept], kind="stable")].tolist()
    return columns


def shares(rows: Array, n_after: int, model: Expectation, winnings: Array) -> Array:
    """By column. What was won outside the features' own regions goes to those the model uses."""
    association = _association(rows, n_after, model)
    suspicion = (model.reliance + 1e-6 * (association > np.exp(_LOCAL / 3))) * association
    blamed: Array = winnings + max(1 - winnings.sum(), 0) * suspicion / (suspicion.sum() or 1)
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
    if n_after < _FEWEST_ROWS or nats < model.evidence / 2 or z_squared.max() > _LOCAL:
        return False
    # That no place stands out is not enough. Each large one has to show the change itself.
    risen = int((tilted - expected).sum(axis=0).argmax())
    large = places[:, -n_after:][np.abs(places.mean(axis=1) - 0.5) < 0.25]
    large = np.vstack([large, ~large])
    gained, due = (large @ (each - expected)[:, risen] for each in (happened, tilted))
    return bool((gained > _FAIR_PART * due)[due > due.max(initial=0) / 4].all())


def is_confined(model: Expectation, inside: Array) -> bool:
    """Whether the class that gained in some of the latest rows has not gained in the others too."""
    expected, errors = model.shares[-len(inside) :], model.errors(len(inside))
    risen = int((inside @ errors).argmax())
    variance = ~inside @ (expected * (1 - expected))[:, risen]
    return bool(~inside @ errors[:, risen] < _ELSEWHERE * np.sqrt(variance + 0.25))


def _association(rows: Array, n_after: int, model: Expectation) -> Array:
    """For each feature, a Bayes factor that the model's new errors lean to one side of it."""
    before, after = np.split(rows[:, :-EXTRAS], [-n_after])
    errors = model.errors(len(after))
    sides = np.sign(after - np.median(before[-256:], axis=0))
    z_squared = np.square(sides.T @ errors) / (np.square(errors).sum(axis=0) + 1e-9)
    factors: Array = np.exp(np.minimum(z_squared.max(axis=1) / 3, 50))
    return factors
