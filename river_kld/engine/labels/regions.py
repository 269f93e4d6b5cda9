"""The parts of the feature space in which bets on the label are placed."""

import numpy as np

from ...numerics.arrays import Array
from ...numerics.bins import ABSENT, CATEGORIES, OUTCOMES
from ...numerics.compiled import inlined
from ...numerics.records import Record
from ..state import DERIVED_INPUTS, MOST_CORNERED

_WITH_TENTHS = 16  # With more features than this, the outer tenths of each get no region.
_KEYS = 10 + OUTCOMES  # Fifths, halves, outer tenths, bins of their own, and none.
_TAILS = np.arange(2 * MOST_CORNERED)  # The low and the high one of each feature.
_OF_A_LATER_FEATURE = _TAILS[:, None] // 2 < _TAILS // 2
# Shares of the stake: everywhere, the model's cells, its outputs' ranges, features, corners.
_SHARES = np.array([0.25, 0.12, 0.18, 0.33, 0.12])


def lay_out(model: Record, inputs: Array, nodes: Array, counts: Array) -> Array:
    """Number the regions, and return each one's share of the stake.

    `counts` is (input, bin). Each input has its fifths, halves and outer tenths, or its categories.
    """
    leaves = np.flatnonzero(nodes["left"] == 0) if len(nodes) > 1 else np.arange(0)
    n_classes = int(model["n_classes"]) * (model["n_classes"] > 2)
    nodes["region"], model["class_regions"], model["corners"] = -1, -1, -1
    nodes["region"][leaves] = 1 + np.arange(len(leaves))
    model["class_regions"][:n_classes] = 1 + len(leaves) + np.arange(n_classes)
    n_cells, n_features = len(leaves) + n_classes, len(inputs) - DERIVED_INPUTS

    numbers = counts * (np.arange(OUTCOMES) < ABSENT)
    middles = (numbers.cumsum(axis=1) - numbers / 2) / (numbers.sum(1, keepdims=True) + 1e-6)
    is_own = (inputs["bins"]["kind"] == CATEGORIES)[:, None] | (np.arange(OUTCOMES) >= ABSENT)
    fifths, tenths = (5 * middles).astype(int), (10 * middles).astype(int)
    has_tenths = (np.arange(len(inputs)) < DERIVED_INPUTS)[:, None] | (n_features <= _WITH_TENTHS)
    outer = np.where(has_tenths & (tenths % 9 == 0), 7 + tenths // 9, -1)
    keys = np.stack([fifths, 5 + tenths // 5, outer], axis=2)
    keys[is_own] = -1
    keys[..., 0] = np.where(is_own, 9 + np.arange(OUTCOMES), keys[..., 0])

    # A region needs some rows, and not all.
    owners = np.arange(len(inputs))[:, None, None]
    places = owners * _KEYS + keys % _KEYS
    sizes = np.bincount(places.ravel(), counts.repeat(3), len(inputs) * _KEYS).reshape(-1, _KEYS)
    exists = (sizes > 0) & (sizes < counts.sum(axis=1, keepdims=True))
    exists[:, -1] = False
    numbered = np.where(exists, n_cells + exists.cumsum().reshape(exists.shape), -1)
    inputs["regions"] = numbered.take(places)

    inputs["tail"], is_used = -1, np.zeros(2 * MOST_CORNERED, bool)
    if n_features <= MOST_CORNERED:
        tails = np.where(
            ~is_own & (fifths % 4 == 0), 2 * (owners[..., 0] - DERIVED_INPUTS) + fifths // 4, -1
        )
        inputs["tail"][DERIVED_INPUTS:] = tails[DERIVED_INPUTS:]
        is_used[inputs["tail"][(counts > 0) & (inputs["tail"] >= 0)]] = True
    is_corner = is_used[:, None] & is_used & _OF_A_LATER_FEATURE
    n_corners, n_derived = np.count_nonzero(is_corner), np.count_nonzero(exists[:DERIVED_INPUTS])
    n_ranges = np.count_nonzero(exists)
    model["corners"][is_corner] = 1 + n_cells + n_ranges + np.arange(n_corners)

    groups = np.array([1, n_cells, n_derived, n_ranges - n_derived, n_corners])
    stakes: Array = np.repeat(_SHARES / np.maximum(groups, 1), groups)
    stakes /= stakes.sum()
    return stakes


@inlined
def locate(model: Record, inputs: Array, nodes: Array, members: Array) -> int:
    """List the regions that hold the predicted row, and return their number."""
    members[0] = 0  # Everywhere.
    count = _add(members, 1, nodes[model.leaf].region)
    count = _add(members, count, model.class_regions[model.usual])
    for index in range(len(inputs)):
        source = inputs[index]
        for level in range(3):
            count = _add(members, count, source.regions[source.bin, level])
        tail = source.tail[source.bin]
        for earlier in range(index if tail >= 0 else 0):
            other = inputs[earlier].tail[inputs[earlier].bin]
            count = _add(members, count, model.corners[other, tail] if other >= 0 else -1)
    members[count] = -1
    return count


@inlined
def _add(members: Array, count: int, region: int) -> int:
    members[count] = region
    return count + (region >= 0)
