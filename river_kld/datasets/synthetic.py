"""Generated streams with evenly spaced changes."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..common import parameters
from ..numerics.arrays import Array
from .base import GeneratedStream
from .families import FAMILIES, UNLABELLED


class Synthetic(GeneratedStream):
    """A stream from one of `FAMILIES`, whose concept changes at even intervals.

    Parameters
    ----------
    family
        A key of `FAMILIES`. The docstring of each family's `draw` says what changes.
    concept_length
        Rows in each concept.
    n_concepts
        With 1, the stream never changes.
    width
        Rows over which a new concept takes over, one row at a time. 0 is abrupt.
    autocorrelation
        The lag-one correlation of the features.
    seed
        Seeds the rows and the family's structure.

    Examples
    --------
    >>> stream = Synthetic("sea", concept_length=1000, n_concepts=3, width=100)
    >>> stream.changes, stream.arrays()[0].shape
    ([(1000, 1100), (2000, 2100)], (3000, 3))
    """

    def __init__(
        self,
        family: str = "sine",
        concept_length: int = 10_000,
        n_concepts: int = 5,
        width: int = 0,
        autocorrelation: float = 0.0,
        seed: int = 1,
    ) -> None:
        self.family = parameters.one_of("family", family, *FAMILIES)
        self.concept_length = parameters.whole_number("concept_length", concept_length, 1)
        self.n_concepts = parameters.whole_number("n_concepts", n_concepts, 1)
        self.width = parameters.whole_number("width", width, 0)
        parameters.number("width", width, 0, concept_length, "[]")
        self.autocorrelation = parameters.number("autocorrelation", autocorrelation, 0, 1, "[)")
        self.seed = parameters.whole_number("seed", seed, 0)
        _, n_features, task = FAMILIES[family]
        super().__init__(task=task, n_features=n_features, n_samples=concept_length * n_concepts)
        starts = range(concept_length, self.n_samples, concept_length)
        self.changes = [(start, start + width) if width else start for start in starts]

    def chunks(self) -> Iterator[tuple[Array, Array | None]]:
        rng = np.random.default_rng([self.seed, 0])
        for rows, Z in self._noise(rng, self.autocorrelation):
            concept, age = np.divmod(rows, self.concept_length)
            lags_behind = (rng.random(len(rows)) * self.width > age) & (concept > 0)
            fixed = np.random.default_rng([self.seed, 1])
            yield FAMILIES[self.family].draw(Z, concept - lags_behind, rng, fixed)


class ErrorBits(GeneratedStream):
    """A classifier's errors, as `(True or False, None)`, at a rate that steps.

    Parameters
    ----------
    rates
        The error rate of each concept.
    concept_length
        Rows in each concept.
    seed
        Seeds the rows.
    """

    def __init__(
        self, rates: Sequence[float] = (0.1, 0.2), concept_length: int = 5000, seed: int = 1
    ) -> None:
        self.rates = [parameters.number("each of rates", rate, 0, 1, "[]") for rate in rates]
        parameters.whole_number("the number of rates", len(rates), 1)
        self.concept_length = parameters.whole_number("concept_length", concept_length, 1)
        self.seed = parameters.whole_number("seed", seed, 0)
        super().__init__(task=UNLABELLED, n_features=1, n_samples=concept_length * len(rates))
        self.changes = list(range(concept_length, self.n_samples, concept_length))

    def chunks(self) -> Iterator[tuple[Array, None]]:
        rng = np.random.default_rng(self.seed)
        for rows in self._positions():
            yield rng.random(len(rows)) < np.take(self.rates, rows // self.concept_length), None
