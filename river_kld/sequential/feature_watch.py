"""The test of P(x)."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..rows.buffer import FEATURES, Row
from ..rows.codebook import MISSING
from . import dependence
from .evidence import onset_of
from .feature_views import Pairs, Singles, with_early_zeros
from .histograms import HistogramBets
from .watch import Watch

_PAIR_SHARE = 0.15  # Of the budget.
_POOL_WEIGHT = 0.1  # Against 1 for a feature.


@dataclass(slots=True)
class FeatureWatch(Watch):
    STRIDE = 16
    SHORT_STRIDE = 4
    MOST_ROWS = 2048

    fitted_width: int = 0
    singles: Singles | None = None
    single_bets: HistogramBets | None = None
    pairs: Pairs | None = None
    pair_bets: HistogramBets | None = None

    def add(self, values: Row, label: float, position: int) -> bool:
        history = self.history
        history.data += history.pack(*values + (label, position))
        if self.singles is None:
            self.age += 1
            return self.age >= self.review_at
        return self._step(0, 0)

    def adopt(self, earlier: Array) -> None:
        """Take earlier rows as the reference, in place of the warm-up."""
        earlier = earlier[len(earlier) % self.STRIDE :]
        self.history.keep_last(0)
        self.history.extend(earlier)
        self.age = self.review_at = len(earlier)

    def _is_outdated(self) -> bool:
        has_new_features = self.history.width > self.fitted_width
        is_renewed = self.age - self.fitted_at >= self.capacity
        return Watch._is_outdated(self) or (has_new_features and is_renewed)

    def _fit(self, rows: Array) -> int:
        features = with_early_zeros(rows.T[FEATURES].copy())
        self.fitted_width = self.history.width
        self.singles = singles = Singles.fit(features, rows.T[FEATURES] != MISSING)
        self.single_bets = HistogramBets.over(singles.bins, unordered_extra=1)
        # The rows that decided which features are rare would understate how often they occur.
        new_rows = len(rows) if len(singles.unpooled) == len(features) else len(rows) // 2
        codes = singles.codes(features, self.STRIDE)
        self.single_bets.count(codes[:, -new_rows:])
        self.pairs = Pairs.fit(codes, self.single_bets.positions())
        self.pair_bets = HistogramBets.over(self.pairs.bins, False) if self.pairs else None
        self._price(codes, new_rows)
        return new_rows

    def _learn(self, new_rows: int) -> None:
        assert self.single_bets
        codes = self.codes(self.history.last(max(new_rows, dependence.ROWS)))
        self.single_bets.count(codes[:, -new_rows:])
        self._price(codes, new_rows)

    def _price(self, codes: Array, new_rows: int) -> None:
        assert self.singles
        assert self.single_bets
        groups = np.append(self.singles.columns + 1, 0)  # The pool comes first in the record.
        inflation = self._inflation(self.single_bets.series(codes), groups)
        self.single_bets.price(inflation, self.budget)
        weights: Array = self.single_bets.weights.reshape(len(groups), -1).copy()
        weights[-1] *= _POOL_WEIGHT
        weights = weights.ravel() / (weights.sum() or 1)
        if self.pairs and self.pair_bets:
            self.pair_bets.count(self.pairs.codes(codes[:, -new_rows:]))
            higher = np.maximum(inflation[self.pairs.first], inflation[self.pairs.second])
            self.pair_bets.price(higher, self.budget)
            weights = np.append(weights * (1 - _PAIR_SHARE), self.pair_bets.weights * _PAIR_SHARE)
        self._set_bets(weights)

    def onset(self) -> int:
        assert self.single_bets
        codes, bet = self.codes(self.history.last(self.history.size)), self.leading_bet()
        pair_bet = bet - len(self.single_bets.weights)
        if self.pairs and self.pair_bets and pair_bet >= 0:
            return onset_of(self.pair_bets.gains(pair_bet, self.pairs.codes(codes)))
        return onset_of(self.single_bets.gains(bet, codes))

    def divergence(self, n_rows: int) -> float:
        """The largest over the features and pairs."""
        assert self.single_bets
        codes = self.codes(self.history.last(n_rows))
        nats = self.single_bets.divergences(codes).max()
        if self.pairs and self.pair_bets:
            nats = max(nats, self.pair_bets.divergences(self.pairs.codes(codes)).max())
        return float(nats)

    def codes(self, rows: Array, stride: int = STRIDE) -> Array:
        assert self.singles
        return self.singles.codes(rows.T[FEATURES], stride)

    def evidence_of(self, codes: Array, stride: int) -> Array:
        assert self.single_bets
        evidence = self.single_bets.evidence(codes, stride)
        if self.pairs and self.pair_bets:
            return np.hstack([evidence, self.pair_bets.evidence(self.pairs.codes(codes), stride)])
        return evidence

    def _evidence(self, rows: Array, places: Array) -> Array:
        return self.evidence_of(self.codes(rows, self.stride), self.stride)
