"""The arithmetic that all bets share.

A bet is a score that averages 1 on the current concept, and more after some change. The log of
its product over recent rows is their evidence: in expectation, rows times KL divergence.
"""

import math

import numpy as np

from ..arrays import Array

UNIT = 4096  # Evidence is a multiple of 1 / UNIT nats, so that sums are exact in any order.
HIGHEST_SCORE = 40.0  # No single row can raise an alarm.
_HORIZON = 0.8  # Stakes pile up, so a bet needs less evidence than the whole log(budget).
_WORTHWHILE = 0.04  # Nats a row.
_BLOCK_LIMIT = np.float32(40)  # Keeps wealth within the range of a float32.


def rounded(nats: Array) -> Array:
    exact: Array = (np.rint(nats * UNIT) / UNIT).astype(np.float32)
    return exact[:]  # River's memory count takes an array twice, but a view once.


def moments(scores: Array, shares: Array) -> tuple[Array, Array]:
    """Each bet's variance without a change, and its evidence per row after the change it is on."""
    weights = shares[..., None, :]
    variance = weights @ np.square(scores - 1)
    return variance[..., 0, :], (weights @ (scores * np.log(scores)))[..., 0, :]


def charge(
    variance: Array,
    nats_per_row: Array,
    n_reference: Array,
    inflation: Array | float,
    budget: float,
) -> Array:
    """What each row pays because a score's mean is estimated from `n_reference` rows.

    A bet needs about m = log(budget) / nats_per_row rows to raise an alarm. Over those, the error
    in the mean multiplies its expected wealth by about exp(m * variance / 2n) a row.
    """
    # A long tail of scores matters less once dependence has scaled their evidence down.
    ratio = 1 + np.maximum(variance / (2 * nats_per_row + 1e-12) - 1, 0) / inflation
    nats: Array = _HORIZON * math.log(budget) * ratio / (n_reference + 1)
    return nats


def worth(nats_per_row: Array) -> Array:
    """Relative stakes: less on bets that would gain little even if their change came."""
    stakes: Array = np.clip(nats_per_row / _WORTHWHILE, 0.02, 1)
    return stakes


def compound(wealth: Array, stakes: Array, evidence: Array) -> Array:
    """The Shiryaev-Roberts recursion: each bet's wealth after each block, in place."""
    np.minimum(evidence, _BLOCK_LIMIT, out=evidence)
    np.maximum(evidence, -_BLOCK_LIMIT, out=evidence)
    for block in np.exp(evidence, out=evidence):
        block *= wealth + stakes
        wealth = block
    return evidence


def cusum(levels: list[int], gains: Array) -> Array:
    """Page's recursion `level = max(level + gain, 0)` after each row, for each lane of gains."""
    sums = gains.cumsum(axis=1)
    lowest = np.minimum(np.minimum.accumulate(sums, axis=1), -np.array(levels)[:, None])
    after_each: Array = sums - lowest
    return after_each


def onset_of(gains: Array) -> int:
    """The start of the stretch of latest rows that holds the most evidence. Never the first row."""
    return len(gains) - 1 - int(gains[:0:-1].cumsum().argmax())


def divergence(counts: Array, reference: Array) -> Array:
    """KL(counts ‖ reference) in nats over the last axis, where `reference` has no zero share."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    terms = shares * np.log(np.where(shares > 0, shares, 1) / reference)
    nats: Array = np.maximum(terms.sum(axis=-1), 0)
    return nats
