"""Settles bets. This is the only place where evidence is counted.

A score is a conformal e-value (Vovk, Nouretdinov and Gammerman, 2020), and wealth is the
Shiryaev-Roberts statistic of the scores (Shiryaev, 1963; Roberts, 1966).
"""

import math

import numpy as np

from ..numerics.arrays import Array
from ..numerics.compiled import compiled, inlined
from ..numerics.records import Record
from .state import BETS

_ONE = np.float32(1)
_RICHEST = np.float32(1e30)  # Within the range of a float32.
# Rows over which wealth fades. Stakes would otherwise pile up on a bet that never loses.
_LONGEST_DISCOUNT = 1400


def open_accounts(
    accounts: Array, exponents: Array, first: int, budget: float, floor: float
) -> None:
    """Empty accounts whose stakes are set, for a reference that starts at the row `first`."""
    for name in ("wealth", "sums", "rows", "total"):
        accounts[name] = 0
    accounts["exponents"], accounts["is_tempered"] = exponents, exponents.min(axis=-1) < 1
    accounts["discount"] = 1 / min(_LONGEST_DISCOUNT, budget / 2 + 1)
    accounts["floor"], accounts["visited_at"] = floor, first


@inlined
def settle(account: Record, weights: Array, now: int) -> float:
    """Multiply each bet's wealth by its score on one row, and return the change in the total."""
    elapsed = now - account.visited_at
    kept, staked = np.float32(max(1 - elapsed * account.discount, 0)), np.float32(elapsed)
    account.visited_at = now
    account.rows += 1
    rows, is_tempered, total = np.float32(account.rows), account.is_tempered, np.float32(0)
    after_floor = np.float32(math.exp(-account.floor * elapsed)) if account.floor else _ONE
    sums, caps, exponents = account.sums, account.caps, account.exponents
    wealth, stakes = account.wealth, account.stakes
    for bet in range(BETS):
        sums[bet] += weights[bet]
        score = weights[bet] * min(rows / sums[bet], caps[bet]) * after_floor
        if is_tempered:
            score = _power(score, exponents[bet])
        wealth[bet] = min((wealth[bet] * kept + stakes[bet] * staked) * score, _RICHEST)
        total += wealth[bet]
    change: float = total - account.total
    account.total = total
    return change


@inlined
def count(account: Record, weights: Array, now: int) -> None:
    """Add a row to the reference, with no bet on it."""
    account.visited_at = now
    account.rows += 1
    for bet in range(BETS):
        account.sums[bet] += weights[bet]


@inlined
def _power(score: np.float32, exponent: np.float32) -> np.float32:
    """Nearly `score ** exponent`, and as concave, in a few vector instructions."""
    root = np.float32(math.sqrt(math.sqrt(math.sqrt(math.sqrt(score)))))
    root = _ONE + exponent * (root - _ONE)
    for _ in range(4):
        root *= root
    return root


def caps_for(weights: Array) -> Array:
    """(group, bet) caps on the scores, from (group, outcome, bet) weights.

    A bet on what has never happened scores 1 on every row, and so would never lose. Its cap
    makes it pay half of its fair price.
    """
    lightest = np.ones((len(weights), BETS), np.float32)
    _find_lightest(np.ascontiguousarray(weights), lightest)
    caps: Array = 2 / (1 + lightest)
    return caps


@compiled
def _find_lightest(weights: Array, lightest: Array) -> None:
    """NumPy is 20 times slower at a minimum down such short rows."""
    for group in range(len(weights)):
        for outcome in range(weights.shape[1]):
            for bet in range(BETS):
                lightest[group, bet] = min(lightest[group, bet], weights[group, outcome, bet])
