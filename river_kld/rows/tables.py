"""A whole table of codes, for `diff`."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from .batches import Batch
from .codebook import MISSING, Codebook, check_width, plain

VALUE = "value"  # The name of the one column of a series.


class Table(NamedTuple):
    columns: dict[Hashable, Array]
    labels: Array
    codebook: Codebook

    @classmethod
    def of(
        cls, X: Any, y: Any, ignored: list[Hashable], title: str, target: str = "auto"
    ) -> "Table":
        """`title` names the table in errors."""
        codebook, start = Codebook(target, ignored), 0
        try:
            batch = Batch(X, y, codebook)
            columns: dict[Hashable, Array] = {}
            labels = np.empty(len(batch))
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
        except (TypeError, ValueError) as error:
            raise type(error)(f"{title}: {error}") from None
        if not len(labels) or not columns:
            raise ValueError(
                f"{title} is empty: it has no {'columns to compare' if start else 'rows'}"
            )
        return cls(columns, labels, codebook)
