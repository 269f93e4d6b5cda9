"""Bets that the histogram of a column has changed."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..arrays import Array
from . import alternatives, dependence
from .bins import Bins, count_bins
from .evidence import charge, divergence, moments, rounded, worth

_ORDERED_BETS = len(alternatives.SHIFTS) + len(alternatives.SPREADS)


@dataclass(slots=True)
class HistogramBets:
    """For each column, bets on shifts, on changes of spread and on single bins.

    `table[j, b, a]` is the evidence that a row in bin `b` of column `j` gives to bet `a`.
    """

    counts: Array
    ordered: Array
    exists: Array
    with_single_bins: bool
    table: Array = field(default_factory=lambda: np.empty(0))
    weights: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def over(cls, bins: Bins, with_single_bins: bool = True, unordered_extra: int = 0) -> Self:
        """Bets with an empty reference. `unordered_extra` more bins follow those of `bins`."""
        extra = np.ones((len(bins.edges), unordered_extra), bool)
        ordered = np.hstack([bins.ordered(), ~extra])
        exists = np.hstack([bins.bounds()[0] < np.inf, extra])
        counts = np.zeros(ordered.shape, np.int64)
        return cls(counts, ordered, exists, with_single_bins)

    def shares(self) -> Array:
        smoothed = self.counts + np.where(self.counts > 0, 0.5, np.where(self.exists, 0.25, 1e-6))
        shares: Array = smoothed / smoothed.sum(axis=1, keepdims=True)
        return shares

    def positions(self) -> Array:
        """Each bin's normal score, which is 0 for the bins that hold no numbers."""
        positions: Array = alternatives.normal_scores(self.shares() * self.ordered) * self.ordered
        return positions

    def count(self, codes: Array) -> None:
        """Add rows to the reference."""
        self.counts = self.counts + count_bins(codes, self.counts.shape[1])

    def series(self, codes: Array) -> Array:
        """What dependence would show in. Any ranking of the bins will do, categories included."""
        ranks = alternatives.normal_scores(self.shares()).astype(np.float32)
        ranked = np.take_along_axis(ranks, codes[:, -dependence.ROWS :], axis=1)
        return np.stack([ranked, np.abs(ranked)], axis=1)

    def price(self, inflation: Array, budget: float) -> None:
        """Set the bets by the reference as it now stands."""
        shares, n = self.shares(), self.counts.sum(axis=1, keepdims=True)
        scores = alternatives.shifts_and_spreads(self.positions())
        if self.with_single_bins:
            scores = np.concatenate([scores, alternatives.single_outcomes(shares)], axis=2)
        scores = alternatives.averaging_one(scores, shares)
        variance, nats_per_row = moments(scores, shares)
        cost = charge(variance, nats_per_row, n, inflation[:, None], budget)
        self.table = rounded(np.log(scores) / inflation[:, None, None] - cost[:, None, :])
        self.weights = _weights(worth(nats_per_row - cost) * (nats_per_row > 1e-4))

    def evidence(self, codes: Array, stride: int) -> Array:
        """Every bet's evidence from each block of `stride` rows."""
        n_columns, size = self.counts.shape
        counts = count_bins(codes.reshape(-1, stride), size).astype(np.float32)
        by_column = counts.reshape(n_columns, -1, size) @ self.table
        by_block: Array = by_column.transpose(1, 0, 2).reshape(by_column.shape[1], -1)
        return by_block

    def gains(self, bet: int, codes: Array) -> Array:
        """One bet's evidence from each row."""
        column, alternative = divmod(bet, self.table.shape[2])
        gains: Array = self.table[column, codes[column], alternative]
        return gains

    def divergences(self, codes: Array) -> Array:
        """For each column, how far these rows are from the reference."""
        return divergence(count_bins(codes, self.counts.shape[1]), self.shares())


def _weights(weights: Array) -> Array:
    """Equal shares for the columns, and within each, the most for shifts and spreads."""
    weights[:, :_ORDERED_BETS] *= 8
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
    shares: Array = (weights.ravel() / max(weights.sum(), 1)).astype(np.float32)
    return shares
