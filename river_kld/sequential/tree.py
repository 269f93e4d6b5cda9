"""A small entropy tree, whose leaves are cells with distinct class distributions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..arrays import Array
from .bins import Bins

BAND = -1  # The column of the additive model's band, which a tree may split on like a feature.
_MOST_SPLITS = 31
_DEPTH = 6
_SMALLEST_LEAF = 8


@dataclass(slots=True)
class Tree:
    """Nodes in flat arrays. The first nodes are the roots.

    A row goes to `child[i]` if its value in `column[i]` is in `(low[i], high[i]]`, and otherwise to
    the node after that. A leaf is its own child, and `leaf[i]` is its number.
    """

    column: Array
    low: Array
    high: Array
    child: Array
    leaf: Array
    gain: Array
    depth: int
    _nodes: list[tuple[int, float, float, int] | int] = field(init=False)

    def __post_init__(self) -> None:
        splits = zip(*(a.tolist() for a in (self.column, self.low, self.high, self.child)))
        self._nodes = [split if n < 0 else n for n, split in zip(self.leaf.tolist(), splits)]

    @property
    def n_leaves(self) -> int:
        return int(self.leaf.max()) + 1

    def leaf_of(self, values: Sequence[float], band: int, root: int) -> int:
        nodes = self._nodes
        node = nodes[root]
        while type(node) is tuple:
            column, low, high, child = node
            inside = low < (band if column == BAND else values[column]) <= high
            node = nodes[child if inside else child + 1]
        return node  # type: ignore[return-value]  # isinstance would narrow it, but is slower.

    def leaves_of(self, columns: Array, roots: Array) -> Array:
        """`columns[BAND]` must hold the bands."""
        n = columns.shape[1]
        starts, rows, node = self.column % len(columns) * n, np.arange(n), roots
        for _ in range(self.depth):
            values = columns.take(starts.take(node) + rows)
            outside = (values <= self.low.take(node)) | (values > self.high.take(node))
            node = self.child.take(node) + outside
        leaves: Array = self.leaf.take(node)
        return leaves

    @classmethod
    def fit(
        cls,
        columns: Array,
        bins: Bins,
        codes: Array,
        outcomes: Array,
        roots: Array,
        n_roots: int,
        first_split: tuple[int, int] | None,
    ) -> Self:
        """Grow a level at a time. The roots must take `first_split`: a feature and a bin."""
        (lower, upper), ordered = bins.bounds(), bins.ordered()
        lower = np.where(ordered, -np.inf, lower)
        counts = np.arange(len(outcomes) + 1)
        x_log_x = counts * np.log(np.maximum(counts, 1))
        n_outcomes = int(outcomes.max()) + 1

        leaf = (0, -np.inf, np.inf, -1, 0.0)
        nodes, open_nodes, depth = [leaf] * n_roots, np.arange(n_roots), 0
        places = codes + np.arange(0, len(codes) * bins.size, bins.size)[:, None]
        rows, node = np.arange(len(outcomes)), roots
        while depth < _DEPTH and (room := _MOST_SPLITS - (len(nodes) - n_roots) // 2):
            shape = (n_outcomes, len(open_nodes), *ordered.shape)
            flat = places.take(rows, axis=1) + (outcomes[rows] * shape[1] + node) * ordered.size
            histograms = np.bincount(flat.ravel(), minlength=np.prod(shape)).reshape(shape)
            gains = _gains(histograms, ordered, x_log_x).reshape(shape[1], -1)
            if first_split and not depth:
                gains[:, first_split[0] * bins.size + first_split[1]] += len(outcomes) / 2
            best, gain = gains.argmax(axis=1), gains.max(axis=1)
            split = np.argsort(-gain, kind="stable")[: min(np.count_nonzero(gain > 0), room)]
            if not len(split):
                break

            feature, cut = np.divmod(best, bins.size)
            for k, i in enumerate(split.tolist()):
                at = feature[i], cut[i]
                child = len(nodes) + 2 * k
                nodes[open_nodes[i]] = (columns[at[0]], lower[at], upper[at], child, gain[i])
            open_nodes = np.arange(len(nodes), len(nodes) + 2 * len(split))
            nodes += [leaf] * len(open_nodes)
            first_child = np.full(shape[1], -1)
            first_child[split] = np.arange(0, len(open_nodes), 2)
            goes_on = first_child.take(node) >= 0
            rows, node = rows[goes_on], node[goes_on]
            code = codes.take(feature.take(node) * codes.shape[1] + rows)
            smallest = np.where(ordered[feature, cut], 0, cut)
            node = first_child.take(node) + ((code > cut.take(node)) | (code < smallest.take(node)))
            depth += 1

        column, low, high, children, gain = (np.array(each) for each in zip(*nodes))
        is_leaf = children < 0
        children[is_leaf] = np.flatnonzero(is_leaf)
        return cls(
            column, low, high, children, np.where(is_leaf, is_leaf.cumsum() - 1, -1), gain, depth
        )


def _gains(histograms: Array, ordered: Array, x_log_x: Array) -> Array:
    """The log-likelihood gain, beyond chance, of splitting at each number or category."""
    left = histograms.cumsum(axis=-1)
    total = left[..., :1, -1:].copy()
    np.copyto(left, histograms, where=~ordered)

    def likelihood(counts: Array) -> Array:
        sizes = counts.sum(axis=0)
        return np.where(
            sizes >= _SMALLEST_LEAF, x_log_x.take(counts).sum(axis=0) - x_log_x.take(sizes), -1e9
        )

    by_chance = 2.5 + 0.75 * np.count_nonzero(total, axis=0) + np.log(len(ordered))
    whole = x_log_x.take(total).sum(axis=0) - x_log_x.take(total.sum(axis=0))
    gains: Array = likelihood(left) + likelihood(total - left) - whole - by_chance
    return gains
