"""A whole table of codes, for `diff`."""

import contextlib
from collections.abc import Container, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..numerics.arrays import Array
from .batches import Batch
from .codebook import Codebook
from .codes import MISSING, check_width, plain

VALUE = "value"  # The name of the one column of a series.


class Table(NamedTuple):
    columns: dict[Hashable, Array]
    labels: Array
    codebook: Codebook


def read_tables(
    given: dict[str, tuple[Any, Any]], like: Codebook, watched: Container[Hashable] = ()
) -> list[Table]:
    """Each `(X, y)`, by its title in errors. What one declares categorical is so in all."""
    batches, declared = {}, dict(like.declared)
    met: dict[Hashable, None] = {}
    for title, (X, y) in given.items():
        codebook = like.reading_alike()
        codebook.declared, codebook.met = declared, met
        with _named(title):
            batches[title] = Batch(X, y, codebook, watched), codebook
    return [_table(title, *each) for title, each in batches.items()]


@contextlib.contextmanager
def _named(title: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(f"{title}: {error}") from None


def _table(title: str, batch: Batch, codebook: Codebook) -> Table:
    columns: dict[Hashable, Array] = {}
    labels, start = np.empty(len(batch)), 0
    with _named(title):
        for names, codes, own, _ in batch:
            end = start + len(codes)
            labels[start:end] = own
            for name, values in zip(
                [VALUE] if names is None else names, np.asfortranarray(codes).T
            ):
                if name not in columns:
                    check_width(len(columns) + 1)
                    columns[plain(name)] = np.full(len(labels), MISSING)
                columns[name][start:end] = values
            start = end
    if not len(labels) or not columns:
        raise ValueError(f"{title} is empty: it has no {'columns to compare' if start else 'rows'}")
    return Table(columns, labels, codebook)
