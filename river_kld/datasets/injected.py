"""A known change, put into any data set."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from ..common import parameters
from .base import DriftStream
from .edits import Edit, Stuck
from .sources import Sample, restartable


class Injected(DriftStream):
    """A data set whose rows are edited from a given row on. The original is left as it is.

    Parameters
    ----------
    dataset
        A finite River dataset, or any data that `evaluate.compare` takes.
    change
        Takes a copy of `x`, and `y`, and returns the new pair. See `swap_labels`,
        `shift_feature`, `stuck` and `missing`.
    at
        The first changed row.
    until
        The row at which the data goes back to what it was, if it does.

    Examples
    --------
    >>> from river import datasets
    >>> from river_kld.datasets import swap_labels
    >>> Injected(datasets.Phishing(), swap_labels(True, False), at=600).changes
    [600]
    """

    def __init__(self, dataset: Any, change: Edit, at: int, until: int | None = None) -> None:
        self.dataset, self.change = restartable(dataset), change
        if not callable(change):
            raise TypeError(f"change must take (x, y) and return the new pair, got {change!r}")
        n_samples = getattr(dataset, "n_samples", 0)
        if n_samples is None:
            raise ValueError("the data set never ends; pass list(dataset.take(n))")
        self._describe_like(dataset, n_samples or sum(1 for _ in self.dataset))
        self.at = parameters.whole_number("at", at, 1)
        self.until = None if until is None else parameters.whole_number("until", until, at + 1)
        parameters.number("until" if until else "at", until or at, 1, self.n_samples, "[)")
        own = dataset.changes if isinstance(dataset, DriftStream) else []
        changes = {*own, self.at, self.until or self.at}
        self.changes = sorted(changes, key=lambda each: each if isinstance(each, int) else each[0])

    def __iter__(self) -> Iterator[Sample]:
        change = copy.copy(self.change) if isinstance(self.change, Stuck) else self.change
        for row, (x, y, *keywords) in enumerate(self.dataset):
            is_changed = self.at <= row < (self.until or self.n_samples)
            edited = change(dict(x) if isinstance(x, Mapping) else x, y) if is_changed else (x, y)
            yield (*edited, *keywords)
