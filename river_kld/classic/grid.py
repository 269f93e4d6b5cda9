"""Lays a regular grid over pairs of chunks, and numbers the cells that hold rows."""

import numpy as np

from ..numerics.arrays import Array
from ..rows.codes import LARGEST, MISSING

_LARGEST_ID = 1 << 62


def regular_bins(values: Array, bins: int, low: Array, high: Array) -> Array:
    """Equal-width bins between `low` and `high`. Values beyond them join the outer bins."""
    scaled = values.clip(low, high)
    scaled -= low
    scaled /= np.where(high > low, high - low, 1)
    scaled *= bins
    codes: Array = np.minimum(scaled.astype(np.int32), bins - 1)
    return codes


def any_bins(values: Array, bins: int, fixed_low: Array, fixed_high: Array) -> Array:
    """Bins for (feature, pair, row) values. A fixed bound of NaN leaves it to each pair.

    Missing values, infinities and each category of three rows or more get bins of their own.
    """
    low, high = values.min(axis=2, keepdims=True), values.max(axis=2, keepdims=True)
    finite = None
    if low.min() <= -LARGEST or high.max() >= LARGEST:
        finite = np.abs(values) < LARGEST
        low = values.min(axis=2, keepdims=True, where=finite, initial=LARGEST)
        high = np.maximum(values.max(axis=2, keepdims=True, where=finite, initial=-LARGEST), low)
    is_fixed = fixed_low < fixed_high
    np.copyto(low, fixed_low, where=is_fixed)
    np.copyto(high, fixed_high, where=is_fixed)
    codes = regular_bins(values, bins, low, high)
    if finite is None:
        return codes
    for offset, special in enumerate((MISSING, -LARGEST, LARGEST)):
        codes[values == special] = bins + offset
    for feature, pair in zip(*np.nonzero((values > LARGEST).any(axis=2))):
        column = values[feature, pair]
        # Rare text is pooled, or ids and free text would put every row in a cell of its own.
        _, category, counts = np.unique(column, return_inverse=True, return_counts=True)
        own = np.where(counts >= 3, np.cumsum(counts >= 3), 0)[category]
        np.copyto(codes[feature, pair], bins + 3 + own, where=column > LARGEST, casting="unsafe")
    return codes


def joint_cells(codes: Array) -> Array:
    """One small id for each occupied cell of the joint grid, as (1, pair, row)."""
    cells: Array = np.zeros(codes.shape[1:], np.int64)
    size, radix = 1, int(codes.max()) + 1
    for feature in codes:
        if size * radix > _LARGEST_ID:
            cells, size = ranks(cells), cells.shape[1]
        cells *= radix
        cells += feature
        size *= radix
    return (ranks(cells) if size > 2 * cells.shape[1] else cells)[None]


def ranks(values: Array) -> Array:
    """Each value's rank among the distinct values of its own row."""
    order = values.argsort(axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    steps = np.zeros(values.shape, np.int64)
    np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1, out=steps[:, 1:])
    ranked = np.empty_like(steps)
    np.put_along_axis(ranked, order, steps, axis=1)
    return ranked
