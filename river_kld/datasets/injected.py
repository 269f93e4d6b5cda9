"""A known change, put into any data set."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from .. import parameters
from .base import DriftStream, Sample, restartable

Edit = Callable[[dict[Any, Any], Any], Sample]


class Injected(DriftStream):
    """A data set whose rows are edited from a given row on. The original is left as it is.

    Parameters
    ----------
    dataset
        A finite River dataset, or a list of `(x, y)`.
    change
        Takes a copy of `x`, and `y`, and returns the new pair. See `swap_labels` and
        `shift_feature`.
    at
        The first changed row.
    until
        The row at which the data goes back to what it was, if it does.

    Examples
    --------
    >>> from river import datasets
    >>> Injected(datasets.Phishing(), swap_labels(True, False), at=600).changes
    [600]
    """

    def __init__(
        self, dataset: Iterable[Sample], change: Edit, at: int, until: int | None = None
    ) -> None:
        self.dataset, self.change = restartable(dataset), change
        if not callable(change):
            raise TypeError(f"change must take (x, y) and return the new pair, got {change!r}")
        n_samples = getattr(dataset, "n_samples", 0)
        if n_samples is None:
            raise ValueError("the data set never ends; pass list(dataset.take(n))")
        self._describe_like(dataset, n_samples or sum(1 for _ in dataset))
        self.at = parameters.whole_number("at", at, 1)
        self.until = None if until is None else parameters.whole_number("until", until, at + 1)
        parameters.number("until" if until else "at", until or at, 1, self.n_samples, "[)")
        self.changes = [at] if until is None else [at, until]

    def __iter__(self) -> Iterator[Sample]:
        for row, (x, y) in enumerate(self.dataset):
            is_changed = self.at <= row < (self.until or self.n_samples)
            yield self.change(dict(x), y) if is_changed else (x, y)


def swap_labels(a: Any, b: Any, where: Callable[[dict[Any, Any]], bool] | None = None) -> Edit:
    """Concept drift: labels `a` and `b` trade places, on all rows or those that `where` accepts."""
    swapped = {a: b, b: a}
    return lambda x, y: (x, swapped.get(y, y) if where is None or where(x) else y)


def shift_feature(name: Hashable, by: float = 0.0, scale: float = 1.0) -> Edit:
    """Feature drift: one feature is multiplied by `scale`, then moved by `by`."""
    return lambda x, y: (x if x[name] is None else x | {name: x[name] * scale + by}, y)
