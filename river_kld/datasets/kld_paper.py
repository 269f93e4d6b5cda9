"""The streams of the KLD paper."""

from collections.abc import Iterator

import numpy as np
from river.datasets import base
from scipy.special import expit

from ..common import parameters
from ..numerics.arrays import Array
from .base import GeneratedStream, change_at

_INFORMATIVE = 2
_CLUSTERS = 4
_CORNERS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])  # Of classes 0, 1, 0 and 1.
_REACH = 7  # Sigmoid units on either side of a centre: from 0.1% to 99.9% of the way.


class KLDPaper(GeneratedStream):
    """Gaussian clusters that glide from one concept to the next, as in the KLD paper.

    A concept puts two clusters of each class on the corners of a square. Two more features are
    mixtures of those coordinates, any others are noise, and their order is random.
    A row is a blend of one draw from the old concept and one from the new, with sigmoid weights.
    This is the distribution of stream-learn's incremental `StreamGenerator`, with other random
    numbers.

    Parameters
    ----------
    n_features
        At least 4. The paper uses 4 and 6.
    n_samples
        The paper uses 10,000 chunks of 250 rows.
    n_drifts
        The stream is cut into this many periods, each with a change at its middle.
    sigmoid_spacing
        Higher is more abrupt.
    label_noise
        The share of labels that are flipped.
    seed
        The paper lists 1410, 6543, 2345, 9876 and 3946.
    """

    def __init__(
        self,
        n_features: int = 4,
        n_samples: int = 2_500_000,
        n_drifts: int = 20,
        sigmoid_spacing: float = 99,
        label_noise: float = 0.01,
        seed: int = 1410,
    ) -> None:
        self.n_drifts = parameters.whole_number("n_drifts", n_drifts, 1)
        self.sigmoid_spacing = parameters.number("sigmoid_spacing", sigmoid_spacing, 0)
        self.label_noise = parameters.number("label_noise", label_noise, 0, 1, "[]")
        self.seed = parameters.whole_number("seed", seed, 0)
        super().__init__(
            task=base.BINARY_CLF,
            n_features=parameters.whole_number("n_features", n_features, 4),
            n_samples=parameters.whole_number("n_samples", n_samples, 2 * self.n_drifts),
            n_classes=2,
        )
        self._period = period = self.n_samples // self.n_drifts
        reach = min(round(_REACH * period / (2 * sigmoid_spacing)), period // 2)
        self.changes = [change_at(k * period + period // 2, reach) for k in range(self.n_drifts)]

    def chunks(self) -> Iterator[tuple[Array, Array]]:
        rng = np.random.default_rng(self.seed)
        concepts = [self._concept(rng) for _ in range(self.n_drifts + 1)]
        centres, mixing = (np.array(part) for part in zip(*concepts))
        for rows in self._positions():
            old = np.minimum(rows // self._period, self.n_drifts - 1)
            weight = expit((2 * (rows / self._period - old) - 1) * self.sigmoid_spacing)[:, None]
            y = rng.integers(2, size=len(rows))
            draws = []
            for concept in (old, old + 1):
                cluster = y + 2 * rng.integers(2, size=len(rows))
                noise = rng.normal(size=(len(rows), 1, mixing.shape[2]))
                draws.append(centres[concept, cluster] + (noise @ mixing[concept, cluster])[:, 0])
            flipped = rng.random(len(rows)) < self.label_noise
            yield (1 - weight) * draws[0] + weight * draws[1], y ^ flipped

    def _concept(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each cluster's centre, and the matrix that turns white noise into its spread."""
        n_noise = self.n_features - 2 * _INFORMATIVE
        redundant = rng.uniform(-1, 1, (_INFORMATIVE, _INFORMATIVE))
        to_features = np.hstack(
            [np.eye(_INFORMATIVE), redundant, np.zeros((_INFORMATIVE, n_noise))]
        )
        spreads = rng.uniform(-1, 1, (_CLUSTERS, _INFORMATIVE, _INFORMATIVE)) @ to_features
        noise = np.tile(np.eye(self.n_features)[2 * _INFORMATIVE :], (_CLUSTERS, 1, 1))
        order = rng.permutation(self.n_features)
        return (_CORNERS @ to_features)[:, order], np.hstack([spreads, noise])[..., order]
