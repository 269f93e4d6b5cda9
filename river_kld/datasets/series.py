"""One number in time order."""

import math
from collections.abc import Iterator

import numpy as np

from ..common import parameters
from ..numerics.arrays import Array
from .base import GeneratedStream
from .families import UNLABELLED


class Series(GeneratedStream):
    """A metric with memory, a cycle and a trend, as `(value, None)`. It has no change of its own.

    Parameters
    ----------
    n_samples
        Its length.
    memory
        The lag-one correlation of its noise, whose standard deviation is 1.
    period, amplitude
        Of its sine wave, in rows and in standard deviations.
    trend
        Its rise in a row.
    level
        Its mean at the start.
    seed
        Seeds the noise.

    Examples
    --------
    >>> from river_kld import KLD, datasets
    >>> broken = datasets.Injected(Series(3000), datasets.stuck(), at=2500)
    >>> [(drift.onset, drift.columns[0].kind) for drift in KLD().update_many(broken.arrays()[0])]
    [(2501, 'stuck')]
    """

    def __init__(
        self,
        n_samples: int = 10_000,
        memory: float = 0.8,
        period: float = 24,
        amplitude: float = 3.0,
        trend: float = 0.0,
        level: float = 10.0,
        seed: int = 1,
    ) -> None:
        parameters.whole_number("n_samples", n_samples, 1)
        self.memory = parameters.number("memory", memory, 0, 1, "[)")
        self.period = parameters.number("period", period, 2)
        self.amplitude = parameters.number("amplitude", amplitude, 0, math.inf, "[)")
        self.trend = parameters.number("trend", trend, -math.inf)
        self.level = parameters.number("level", level, -math.inf)
        self.seed = parameters.whole_number("seed", seed, 0)
        super().__init__(task=UNLABELLED, n_features=1, n_samples=n_samples)
        self.changes = []

    def chunks(self) -> Iterator[tuple[Array, None]]:
        for rows, noise in self._noise(np.random.default_rng(self.seed), self.memory):
            cycle = self.amplitude * np.sin(2 * np.pi * rows / self.period)
            yield self.level + self.trend * rows + cycle + noise[:, 0], None
