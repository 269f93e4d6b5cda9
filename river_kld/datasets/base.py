"""What every stream with known changes offers."""

import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from river.datasets import base

from ..arrays import Array

Change = int | tuple[int, int]
Sample = tuple[Any, Any]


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
        """The same stream, drawn with other random numbers if it has a seed."""
        settings: dict[str, Any] = self._get_params()
        if "seed" not in settings:
            return self
        settings["seed"] = seed
        return type(self)(**settings)

    def arrays(self) -> tuple[Array, Array | None]:
        """The whole stream as `X` and `y`, which is None for a stream without labels."""
        rows, labels = zip(*self)
        names = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
        X = np.array([[x.get(name) for name in names] for x in rows], object)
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


def restartable(stream: Iterable[Sample]) -> Iterable[Sample]:
    if isinstance(stream, Iterator):
        raise TypeError("a generator can be read only once; pass a dataset, or list(generator)")
    return stream
