"""What every stream with known changes offers."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np
from river.datasets import base

from ..common import parameters
from ..common.seeds import reseeded
from ..numerics.arrays import Array
from .sources import Sample

Change = int | tuple[int, int]


class DriftStream(base.SyntheticDataset):  # type: ignore[type-arg]  # Not generic in every River.
    """A River dataset that knows where it changes, and gives the same rows on every pass.

    Attributes
    ----------
    changes
        The first row of each new concept, or `(start, end)` for a change that takes many rows.
    """

    n_samples: int
    changes: list[Change]

    def _describe_like(self, source: object, n_samples: int) -> None:
        task, n_features = getattr(source, "task", "Unknown"), getattr(source, "n_features", 0)
        super().__init__(task=task, n_features=n_features, n_samples=n_samples)

    def with_seed(self, seed: int) -> Self:
        """The same stream, drawn anew in every part that has a seed."""
        redrawn: Self = reseeded(self, parameters.whole_number("seed", seed, 0))
        return redrawn

    def arrays(self) -> tuple[Array, Array | None]:
        """The whole stream as `X` and `y`, which is None for a stream without labels."""
        rows, labels = zip(*(sample[:2] for sample in self))
        if isinstance(rows[0], Mapping):
            names = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
            rows = tuple([x.get(name) for name in names] for x in rows)
        X = np.array(rows, object)
        is_numeric = all(value is None or isinstance(value, int | float) for value in X.flat)
        y = None if all(label is None for label in labels) else np.array(labels)
        return X.astype(float) if is_numeric else X, y


class GeneratedStream(DriftStream):
    """A stream that NumPy draws a chunk at a time. Its features are named 0, 1, 2 and so on."""

    CHUNK = 4096

    @abstractmethod
    def chunks(self) -> Iterator[tuple[Array, Array | None]]:
        """The stream as consecutive `(X, y)` arrays, for `update_many` in constant memory."""

    def _positions(self) -> Iterator[Array]:
        for start in range(0, self.n_samples, self.CHUNK):
            yield np.arange(start, min(start + self.CHUNK, self.n_samples))

    def _noise(self, rng: np.random.Generator, rho: float) -> Iterator[tuple[Array, Array]]:
        """Each chunk's rows, and for each feature an autoregression of unit variance."""
        from scipy.signal import lfilter  # Slow to import.

        carried = rho * rng.normal(size=(1, self.n_features))
        for rows in self._positions():
            shocks = rng.normal(size=(len(rows), self.n_features))
            noise, carried = lfilter([(1 - rho**2) ** 0.5], [1, -rho], shocks, axis=0, zi=carried)
            yield rows, noise

    def __iter__(self) -> Iterator[Sample]:
        for X, y in self.chunks():
            labels = itertools.repeat(None) if y is None else y.tolist()
            rows = X.tolist() if X.ndim == 1 else (dict(enumerate(row)) for row in X.tolist())
            yield from zip(rows, labels)

    def arrays(self) -> tuple[Array, Array | None]:
        features, labels = zip(*self.chunks())
        return np.concatenate(features), None if labels[0] is None else np.concatenate(labels)


def change_at(centre: int, reach: int) -> Change:
    """A change that takes `reach` rows on either side of its centre."""
    return (max(centre - reach, 0), centre + reach) if reach else centre
