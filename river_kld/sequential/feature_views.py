"""The binned columns through which P(x) is watched: single features, and pairs of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array, inner
from ..rows.buffer import is_counter
from ..rows.codebook import MISSING
from .bins import Bins
from .value_watch import LEVELS

_PAIR_LEVELS = np.array([0.04, 0.2, 0.5, 0.8, 0.96])
_MOST_PAIRS = 200
_PAIRED_FEATURES = 256
_REPEAT_LAGS = 3
_RARE = 0.02  # A feature that has a value on fewer rows than this is pooled.


@dataclass(slots=True)
class Singles:
    """Each watched feature, and last, how many of the rare or new features a row has.

    A feature that never repeats itself gets one more bin, for a value equal to one of the last
    few, as a stuck sensor gives.
    """

    columns: Array
    unpooled: Array
    bins: Bins
    never_repeats: Array

    @classmethod
    def fit(cls, features: Array, present: Array) -> Self:
        """Which features are rare is decided on the older half of the rows."""
        unpooled = np.flatnonzero(present[:, : features.shape[1] // 2].mean(axis=1) >= _RARE)
        columns = unpooled[~is_counter(features[unpooled])]
        view = cls(columns, unpooled, Bins(np.empty(0)), np.empty(0))
        values = view.values(features)
        view.bins = Bins.fit(values, LEVELS, max_frequent=12)
        view.never_repeats = (values[:, 1:] == values[:, :-1]).mean(axis=1, keepdims=True) < 0.003
        return view

    def values(self, features: Array) -> Array:
        values = np.zeros((len(self.columns) + 1, features.shape[1]))
        values[:-1] = features[self.columns]
        if len(features) > len(self.unpooled):
            pooled = np.delete(features, self.unpooled, axis=0)
            values[-1] = np.count_nonzero((pooled != MISSING) & (pooled != 0), axis=0)
        return values

    def codes(self, features: Array, stride: int) -> Array:
        values = self.values(features)
        codes = self.bins.codes(values)
        repeats = np.zeros(values.shape, bool)
        in_block = np.arange(values.shape[1]) % stride  # A block does not see the one before it.
        for lag in range(1, _REPEAT_LAGS + 1):
            repeats[:, lag:] |= (values[:, lag:] == values[:, :-lag]) & (in_block[lag:] >= lag)
        codes[repeats & self.never_repeats] = self.bins.size
        return codes


@dataclass(slots=True)
class Pairs:
    """For pairs of features, the first's score times what it leaves unexplained of the second's.

    That product shifts when their correlation changes, though neither histogram does.
    """

    scores: Array  # By row of `Singles.codes` and bin.
    first: Array
    second: Array
    slope: Array
    bins: Bins

    @classmethod
    def fit(cls, codes: Array, scores: Array) -> Self | None:
        scores = scores.astype(np.float32)
        z = np.take_along_axis(scores, codes, axis=1)[:_PAIRED_FEATURES]
        varying = np.flatnonzero(z.std(axis=1) > 0.3)
        if len(varying) < 2:
            return None
        moments = inner(z[varying], z[varying])
        first, second = np.triu_indices(len(varying), 1)
        slope = moments[first, second] / moments[first, first]
        strength = slope * moments[first, second] / moments[second, second]
        # Correlated pairs, then neighbours, which often measure related things.
        priority = np.where(strength > 12 / z.shape[1], strength, -(second - first))
        best = np.sort(np.argsort(-priority, kind="stable")[:_MOST_PAIRS])
        pairs = cls(
            scores,
            varying[first[best]],
            varying[second[best]],
            slope[best, None].astype("f4"),
            Bins(z),
        )
        pairs.bins = Bins.fit(pairs.values(codes).astype(float), _PAIR_LEVELS, max_frequent=0)
        return pairs

    def values(self, codes: Array) -> Array:
        z = self.scores.take(codes + np.arange(0, self.scores.size, self.scores.shape[1])[:, None])
        first = z.take(self.first, axis=0)
        products: Array = first * (z.take(self.second, axis=0) - self.slope * first)
        return products

    def codes(self, codes: Array) -> Array:
        return self.bins.codes(self.values(codes))


def with_early_zeros(features: Array) -> Array:
    """Fill in the zeros that a one-hot encoder leaves out until it first sees a category."""
    missing = features == MISSING
    arrives = missing[:, 0] & ~(missing[:, 1:] > missing[:, :-1]).any(axis=1)
    arrives &= (features == 0).any(axis=1)
    is_flag = (missing | (features == 0) | (features == 1)).all(axis=1)
    return np.where(missing & (arrives & is_flag)[:, None], 0.0, features)
