"""The streams of a comparison, in whatever form they came."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sized
from numbers import Integral
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from river.datasets.base import Dataset

from ..common.seeds import reseeded
from ..datasets import Change
from ..datasets.sources import Sample, restartable, times_of
from ..rows.codes import is_missing


@dataclasses.dataclass(frozen=True)
class Stream:
    samples: Iterable[Sample]
    changes: list[Change]
    times: list[Any] | None = None  # Of a dated series.
    header: tuple[Any, Any] | None = None  # A frame and its labels with no rows, for their types.

    @classmethod
    def of(cls, given: Any) -> Self:
        """`data`, `(data, changes)`, `(X, y)` or `(X, y, changes)`."""
        data, y, changes = given, None, None
        if type(given) is tuple and len(given) == 3 and _is_data(given[0]):
            data, y, changes = given
        elif type(given) is tuple and len(given) == 2 and _is_data(given[0]):
            data, second = given
            sizes = [len(each) if isinstance(each, Sized) else None for each in given]
            y, changes = (second, None) if sizes[0] == sizes[1] is not None else (None, second)
        samples = restartable(data, y)
        if getattr(samples, "n_samples", 0) is None:
            raise ValueError("a stream never ends; pass list(stream.take(n)) or a datasets.Chain")
        if isinstance(samples, list) and len(samples) < 2:
            raise ValueError(
                f"a stream has {len(samples)} rows; pass (data, [row of a change, ...])"
            )
        changes = getattr(samples, "changes", []) if changes is None else changes
        is_frame = nw.dependencies.is_into_dataframe(data)
        return cls(
            samples,
            [int(changes)] if isinstance(changes, Integral) else list(changes),
            times_of(data),
            (data[:0], None if y is None else y[:0]) if is_frame else None,
        )

    def drawn_with(self, seed: int, only_unseeded: bool) -> Self:
        """Itself, if it has no seed."""
        if isinstance(self.samples, list):
            return self
        samples = reseeded(self.samples, seed, only_unseeded)
        return self if samples is self.samples else dataclasses.replace(self, samples=samples)

    def first_labels(self, count: int) -> list[Any]:
        labels = (sample[1] for sample in self.samples if not is_missing(sample[1]))
        return list(itertools.islice(labels, count))


def _is_data(item: Any) -> bool:
    return (isinstance(item, Iterable) and not isinstance(item, str | bytes | Mapping)) or (
        nw.dependencies.is_into_dataframe(item)
    )


def are_streams(items: Any) -> bool:
    """Whether a list or tuple holds several streams, and is not the rows or the parts of one."""
    if type(items) is tuple:  # The last part of one stream is a list of rows, or its labels.
        return bool(items) and all(
            isinstance(each, Dataset | tuple) and _is_stream(each, 0) for each in items
        )
    return isinstance(items, list) and bool(items) and _is_stream(items[0], len(items))


def _is_stream(item: Any, n_items: int) -> bool:
    if isinstance(item, tuple):
        return type(item) is tuple and len(item) > 1 and _is_data(item[0]) and _is_data(item[-1])
    is_vector = isinstance(item, list | np.ndarray) and len(item) and not _is_data(item[0])
    if is_vector and not isinstance(item[0], Mapping):
        return len(item) > n_items  # A table has more rows than columns.
    return _is_data(item)
