"""How much a difference of two means varies by chance, where rows resemble their neighbours."""

import numpy as np

from ..numerics import dependence
from ..numerics.arrays import Array

_FEWEST_ROWS = 64  # A later set of fewer is taken to swing as the earlier one does.
_MOST_BLOCKS = 1 << 15
_CLEAR = 3.0  # Standard errors.


def inflation(before: Array, after: Array | None, n_after: int) -> Array:
    """For (series, row) values, as a multiple of its variance on independent rows."""
    n = before.shape[1]
    of_before, of_after = _of_means(before, [n, n_after])
    if after is not None and n_after >= _FEWEST_ROWS:
        # A change may have begun part of the way through, and is no swing.
        of_after = np.maximum(of_after, *_of_means(after, [n_after], may_step=True))
    mixed: Array = (of_before * n_after + of_after * n) / (n + n_after)
    return mixed


def _of_means(series: Array, lengths: list[int], may_step: bool = False) -> list[Array]:
    """For means of each length. A long series is first averaged in short blocks, to save time."""
    size, within = series.shape[1] // _MOST_BLOCKS + 1, 1.0
    if size > 1:
        blocks = series[:, series.shape[1] % size :].reshape(len(series), -1, size).mean(axis=2)
        within = np.maximum(size * blocks.var(axis=1) / (series[:, ::size].var(axis=1) + 1e-9), 1)
        series = blocks
    swings = dependence.of_series(dependence.without_step(series)[0] if may_step else series)
    is_clear = swings.significance[0] > _CLEAR
    return [
        np.minimum(within, length) * np.where(is_clear, swings.inflation(length / size)[0], 1)
        for length in lengths
    ]
