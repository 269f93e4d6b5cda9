"""A small tree on what the linear model leaves over. Its leaves are the cells."""

import heapq
import math

import numpy as np

from ...numerics.arrays import Array, inner
from ...numerics.bins import ABSENT, CATEGORIES, OUTCOMES
from ...numerics.compiled import compiled
from ...numerics.selection import optimism
from ..state import DERIVED_INPUTS, MOST_NODES, NODE

_SMALLEST_LEAF = 8  # Rows.
_SPLITTERS = 12  # Inputs that are tried below the root.
_BY_CHANCE = 6  # A chi-square that a split needs beyond what the number of tries gives it.
_QUARTILES = 7, 14, 21  # Among the bins.
_PAIRED = 128  # Features that are searched for a hidden pair.
_FINELY_PAIRED = 16  # With more features than this, pairs are cut at the median alone.


@compiled
def _best_splits(
    bins: Array, is_category: Array, rows: Array, errors: Array, sums: Array, out: Array
) -> None:
    """For each input, the largest chi-square of a split of `rows`, and the bins on its left.

    `bins` is (input, row). `errors` is (row, 2 * outputs + 1): each output's residual, then its
    variance, then a 1. `sums` is scratch, and `out` is (input, 2).
    """
    width = errors.shape[1]
    outputs, left, whole = width // 2, sums[OUTCOMES], sums[OUTCOMES + 1]
    for source in range(len(bins)):
        for place in range(len(sums)):
            for k in range(width):
                sums[place, k] = 0
        for index in range(len(rows)):
            row = rows[index]
            place = bins[source, row]
            for k in range(width):
                sums[place, k] += errors[row, k]
        for place in range(OUTCOMES):
            for k in range(width):
                whole[k] += sums[place, k]
        out[source, 0] = 0
        for place in range(OUTCOMES):
            is_alone = is_category[source] or place >= ABSENT
            for k in range(width):
                left[k] = sums[place, k] + (0 if is_alone else left[k])
            gain = last = 0.0
            for k in range(outputs):
                gain += last
                own, all_ = left[outputs + k], whole[outputs + k]
                last = left[k] ** 2 / (own + 1) + (whole[k] - left[k]) ** 2 / (all_ - own + 1)
                last -= whole[k] ** 2 / (all_ + 1)
            gain = max(gain, last)
            if gain > out[source, 0] and _SMALLEST_LEAF <= left[-1] <= len(rows) - _SMALLEST_LEAF:
                out[source, 0] = gain
                out[source, 1] = (1 << place) if is_alone else (2 << place) - 1


def grow(
    inputs: Array, bins: Array, residuals: Array, variances: Array
) -> tuple[Array, Array, float]:
    """Nodes, each row's leaf and the optimism, from (input, row) bins and (row, output) errors."""
    n, outputs = residuals.shape
    errors = np.hstack([residuals, variances, np.ones((n, 1))])
    is_category = inputs["bins"]["kind"] == CATEGORIES
    sums = np.zeros((OUTCOMES + 2, errors.shape[1]))

    def best_splits(sources: Array, bins: Array, rows: Array) -> Array:
        out = np.zeros((len(sources), 2))
        _best_splits(bins, is_category[sources], rows, errors, sums, out)
        return out

    # Below the root, only the inputs that showed most there are tried.
    at_root = best_splits(np.arange(len(inputs)), bins, np.arange(n))[:, 0]
    pair = _hidden_pair(bins[DERIVED_INPUTS:], residuals[:, 0])
    first = [DERIVED_INPUTS + each for each in pair[:2]] + list(range(DERIVED_INPUTS))
    sources = np.array(list(dict.fromkeys(first + np.argsort(-at_root, kind="stable").tolist())))
    sources = sources[:_SPLITTERS]
    bins, price = bins[sources], 2 * max(outputs - 1, 1) + 2 * math.log(len(inputs)) + _BY_CHANCE

    nodes, leaves, n_nodes = np.zeros(MOST_NODES, NODE), np.zeros(n, np.intp), 1
    splits: list[tuple[float, int, int, int, Array]] = []

    def propose(node: int, rows: Array) -> None:
        found = best_splits(sources, bins, rows)
        best = int(found[:, 0].argmax())
        if found[best, 0] > price:
            heapq.heappush(splits, (-found[best, 0], node, best, int(found[best, 1]), rows))

    nats = 0.0
    if pair:
        splits.append((0.0, 0, 0, (2 << pair[2]) - 1, np.arange(n)))
    elif at_root.max() > price:
        propose(0, np.arange(n))
    while splits and n_nodes < MOST_NODES:
        loss, node, source, left_bins, rows = heapq.heappop(splits)
        nats += optimism(-loss, price, outputs)
        nodes[["input", "left_bins", "left"]][node] = sources[source], left_bins, n_nodes
        goes_left = (left_bins >> bins[source, rows].astype(np.int64) & 1).astype(bool)
        for part in (rows[goes_left], rows[~goes_left]):
            leaves[part] = n_nodes
            propose(n_nodes, part)
            n_nodes += 1
    return nodes[:n_nodes], leaves, nats


def _hidden_pair(bins: Array, residuals: Array) -> tuple[int, ...]:
    """Two features that explain the residuals only together, and a bin to split the first at.

    A greedy tree sees nothing of such a pair, as on a checkerboard.
    """
    bins = bins[:_PAIRED]
    if len(bins) < 2:
        return ()
    cuts = np.array(_QUARTILES if len(bins) <= _FINELY_PAIRED else _QUARTILES[1:2], np.uint8)
    sides = (bins[:, None] <= cuts[:, None]).reshape(-1, bins.shape[1]).astype(np.float32)
    sides -= sides.mean(axis=1, keepdims=True)
    weighted = sides * (residuals - residuals.mean()).astype(np.float32)
    spreads = np.einsum("sn,sn->s", sides, sides) / len(residuals) + 1e-3
    noise = residuals.var() * len(residuals) + 1e-9
    together = np.square(inner(weighted, sides)) / (np.outer(spreads, spreads) * noise)
    owners = np.arange(len(sides)) // len(cuts)
    together[owners[:, None] == owners] = 0
    alone = np.square(weighted.sum(axis=1)) / (spreads * noise)
    first, second = divmod(int(together.argmax()), len(sides))
    if together[first, second] < max(_BY_CHANCE + 4 * math.log(len(sides)), 2 * alone.max()):
        return ()
    return int(owners[first]), int(owners[second]), int(cuts[first % len(cuts)])


def most_telling(bins: Array, targets: Array) -> Array:
    """The inputs in order of how well one of their quartiles splits the (output, row) targets."""
    centred = (targets - targets.mean(axis=1, keepdims=True)).astype(np.float32)
    strength = np.zeros(len(bins))
    for cut in (1, *_QUARTILES):
        sides = (bins <= cut).astype(np.float32)
        spreads = sides.var(axis=1) + 1e-3
        strength = np.maximum(strength, np.square(inner(sides, centred)).sum(axis=1) / spreads)
    return np.argsort(-strength, kind="stable")
