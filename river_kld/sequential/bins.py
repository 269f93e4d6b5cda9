"""Quantile bins, with a bin of their own for missing values and for each frequent value."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array
from ..rows.codebook import LARGEST, MISSING, is_number

_COMPARISONS_AT_ONCE = 1 << 21


@dataclass(slots=True)
class Bins:
    """Bin `b` of column `j` is the interval `(edges[j, b - 1], edges[j, b]]`.

    Bin 0 holds the missing values. Shorter lists of edges are padded with infinity.
    """

    edges: Array

    @classmethod
    def fit(cls, columns: Array, levels: Array, max_frequent: int) -> Self:
        ordered = np.sort(columns, axis=1)
        ranks = np.unique((levels * (ordered.shape[1] - 1)).astype(int))
        plain_edges = np.empty((len(ordered), len(ranks) + 2))
        plain_edges[:, 0], plain_edges[:, -1] = MISSING, LARGEST
        plain_edges[:, 1:-1] = ordered[:, ranks]
        lag = _frequent_count(ordered.shape[1]) - 1
        is_lumpy = (ordered[:, lag:] == ordered[:, :-lag]).any(axis=1)
        is_lumpy &= max_frequent > 0
        is_lumpy |= (ordered[:, 0] < -LARGEST) | (ordered[:, -1] >= LARGEST)
        if not is_lumpy.any():
            return cls(plain_edges)
        each = [
            _lumpy_edges(column, levels, max_frequent) if lumpy else edges
            for column, lumpy, edges in zip(ordered, is_lumpy, plain_edges)
        ]
        padded = np.full((len(each), max(map(len, each))), np.inf)
        for row, edges in zip(padded, each):
            row[: len(edges)] = edges
        return cls(padded)

    @property
    def size(self) -> int:
        return int(self.edges.shape[1]) + 1

    def codes(self, columns: Array) -> Array:
        """Each value's bin. Counting the edges below a value beats a binary search."""
        step = max(_COMPARISONS_AT_ONCE // max(self.edges.shape[1] * columns.shape[1], 1), 1)
        codes = np.empty(columns.shape, np.uint8)
        for start in range(0, len(columns), step):
            part = slice(start, start + step)
            above = columns[part] > self.edges[part].T[:, :, None]
            np.add.reduce(above.view(np.uint8), axis=0, out=codes[part])
        return codes

    def bounds(self) -> tuple[Array, Array]:
        """The lower and upper edge of every bin."""
        far = np.full((len(self.edges), 1), np.inf)
        return np.concatenate([-far, self.edges], 1), np.concatenate([self.edges, far], 1)

    def ordered(self) -> Array:
        """Which bins hold numbers."""
        return is_number(self.bounds()[1])


def count_bins(codes: Array, size: int) -> Array:
    """The number of rows in each bin of each column."""
    flat = codes + np.arange(0, len(codes) * size, size)[:, None]
    return np.bincount(flat.ravel(), minlength=len(codes) * size).reshape(-1, size)


def frequent_values(ordered: Array, most: int) -> Array:
    """The commonest values of a sorted column, leaving out missing ones."""
    ends = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]), len(ordered) - 1)
    values, counts = ordered[ends], np.diff(ends, prepend=-1)
    least = np.where(values > LARGEST, 3, _frequent_count(len(ordered)))
    counts[(counts < least) | (values == MISSING)] = 0
    commonest = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    frequent: Array = values[commonest]
    return frequent


def just_below(values: Array) -> Array:
    """The lower edge of a bin that holds one value alone."""
    # The float next to zero is subnormal, which NumPy can be set to report as underflow.
    below: Array = values - np.maximum(np.abs(values), 1e-280) * 2.0**-52
    return below


def _frequent_count(n_rows: int) -> int:
    return max(3, n_rows // 50)


def _lumpy_edges(ordered: Array, levels: Array, max_frequent: int) -> Array:
    numbers = ordered[is_number(ordered)]
    cuts = numbers[(levels * (len(numbers) - 1)).astype(int)] if len(numbers) else numbers
    frequent = frequent_values(ordered, max_frequent)
    return np.unique(np.concatenate([[MISSING, LARGEST], cuts, frequent, just_below(frequent)]))
