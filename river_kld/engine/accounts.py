"""Settles bets. This is the only place where evidence is counted."""

import math

import numpy as np

from ..numerics.arrays import Array
from ..numerics.compiled import inlined
from .state import BETS, Record

_ONE = np.float32(1)
_RICHEST = np.float32(1e30)  # Within the range of a float32.


@inlined
def settle(account: Record, weights: Array, now: int) -> float:
    """Multiply each bet's wealth by its score on one row, and return the change in the total."""
    elapsed = now - account.visited_at
    kept, staked = np.float32(max(1 - elapsed * account.fade, 0)), np.float32(elapsed)
    account.visited_at = now
    account.rows += 1
    rows, is_tempered, total = np.float32(account.rows), account.is_tempered, np.float32(0)
    untolled = _ONE / (_ONE + account.toll)
    if account.floor:
        untolled *= np.float32(math.exp(-account.floor * elapsed))
    sums, lift, power = account.sums, account.lift, account.power
    wealth, stakes, peak = account.wealth, account.stakes, account.peak
    for bet in range(BETS):
        sums[bet] += weights[bet]
        score = weights[bet] * min(rows / sums[bet], lift[bet]) * untolled
        if is_tempered:
            score = _tempered(score, power[bet])
        wealth[bet] = min((wealth[bet] * kept + stakes[bet] * staked) * score, _RICHEST)
        peak[bet] = max(peak[bet], wealth[bet])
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
def _tempered(score: np.float32, power: np.float32) -> np.float32:
    """Nearly `score ** power`, and as concave, in a few vector instructions."""
    root = _ONE + power * (np.float32(math.sqrt(math.sqrt(math.sqrt(math.sqrt(score))))) - _ONE)
    for _ in range(4):
        root *= root
    return root
