"""Equations 3 to 6 of the paper: the divergence between consecutive chunks."""

import math
from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Array
from ..rows.counters import step_one_way
from .grid import any_bins, joint_cells, ranks

_JOINT_UP_TO = 6  # Features. Beyond this, two chunks share almost no joint cell.
_VALUES_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Measure:
    """`low` and `high` hold each feature's fixed bounds, or NaN for those of each pair."""

    chunk_size: int
    bins: int
    grid: str
    weighted: bool
    epsilon: float
    low: Array
    high: Array
    skips_counters: bool

    def between_chunks(self, features: Array, labels: Array | None) -> list[float]:
        """One divergence for each pair of consecutive full chunks of (row, feature) values."""
        size = self.chunk_size
        n_pairs = len(features) // size - 1
        step = max(_VALUES_AT_ONCE // (size * max(features.shape[1], 4)), 1)
        divergences = []
        for first in range(0, n_pairs, step):
            rows = slice(first * size, (min(first + step, n_pairs) + 1) * size)
            classes = (
                None if labels is None else _class_numbers(self._paired(labels[None, rows])[0])
            )
            divergences += self._of_pairs(self._paired(features[rows].T), classes)
        return divergences

    def _paired(self, columns: Array) -> Array:
        """(column, row) as (column, pair, row in pair)."""
        chunks = columns.reshape(len(columns), columns.shape[1] // self.chunk_size, self.chunk_size)
        paired = np.empty((len(chunks), chunks.shape[1] - 1, 2, self.chunk_size))
        paired[:, :, 0], paired[:, :, 1] = chunks[:, :-1], chunks[:, 1:]
        return paired.reshape(*paired.shape[:2], 2 * self.chunk_size)

    def _of_pairs(self, values: Array, classes: Array | None) -> list[float]:
        # Constant features and row ids say nothing, and must not sway the choice of grid.
        watched = (values != values[..., :1]).any(axis=2)
        if self.skips_counters:
            watched &= ~step_one_way(values)
        if (watched != watched[:, :1]).any():
            pairs = [slice(pair, pair + 1) for pair in range(values.shape[1])]
            each = [(values[:, p], None if classes is None else classes[p]) for p in pairs]
            return [self._of_pairs(*pair)[0] for pair in each]

        kept = np.flatnonzero(watched[:, 0])
        if len(kept):
            bounds = (bound[kept, None, None] for bound in (self.low, self.high))
            cells = any_bins(
                values if len(kept) == len(values) else values[kept], self.bins, *bounds
            )
        else:
            cells = np.zeros((1, *values.shape[1:]), np.int32)
        if self.grid == "joint" or (self.grid == "auto" and len(kept) <= _JOINT_UP_TO):
            cells = joint_cells(cells)
        if classes is None:  # The histogram of x itself is the distribution to compare.
            return self._sum_over_cells(np.zeros_like(cells), cells)
        return self._sum_over_cells(cells, classes[None])

    def _sum_over_cells(self, cells: Array, outcomes: Array) -> list[float]:
        """Both are (grid, pair, row), where each grid partitions the rows."""
        n_grids, n_pairs, _ = cells.shape
        shape = (int(outcomes.max()) + 1, 2, n_grids, n_pairs, int(cells.max()) + 1)
        if n_grids > 1 and math.prod(shape) > 64 * _VALUES_AT_ONCE:  # Many classes and features.
            outcomes = np.broadcast_to(outcomes, cells.shape)
            each = [self._sum_over_cells(c[None], o[None]) for c, o in zip(cells, outcomes)]
            means: list[float] = (_in_order(np.array(each)) / n_grids).tolist()
            return means
        side = np.arange(2 * self.chunk_size) >= self.chunk_size
        flat = cells + np.arange(n_grids * n_pairs).reshape(n_grids, n_pairs, 1) * shape[-1]
        flat += (outcomes * 2 + side) * (n_grids * n_pairs * shape[-1])
        counts = np.bincount(flat.ravel(), minlength=math.prod(shape)).reshape(*shape[:2], -1)

        sizes = counts.sum(axis=0)
        shared = np.flatnonzero(sizes.min(axis=0))
        owner = shared // shape[-1]  # A grid and a pair.
        occurs = counts.reshape(shape[0], 2, -1, shape[-1]).sum(axis=(1, 3)).take(owner, axis=1) > 0
        counts, sizes = counts.take(shared, axis=2), sizes.take(shared, axis=1)
        masses = np.where(counts > 0, counts / sizes, self.epsilon)
        masses /= _in_order(masses * occurs[:, None])
        earlier, later = masses[:, 0], masses[:, 1]
        nats = _in_order(earlier * np.log(earlier / later) * occurs)
        if self.weighted:
            nats *= sizes[0] / self.chunk_size
        by_grid = np.bincount(owner, nats, n_grids * n_pairs).reshape(n_grids, n_pairs)
        divergences: list[float] = (_in_order(by_grid) / n_grids).tolist()
        return divergences


def _class_numbers(labels: Array) -> Array:
    """Small whole numbers in the order of the labels."""
    if labels.min() >= 0 and labels.max() < 16:
        whole = labels.astype(np.int64)
        if (whole == labels).all():
            return whole
    return ranks(labels)


def _in_order(terms: Array) -> Array:
    """The sum over the first axis, rounded alike however many pairs are computed together."""
    total: Array = terms.sum(axis=0) if terms[0].size > 1 else terms.cumsum(axis=0)[-1]
    return total
