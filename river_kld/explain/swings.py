"""How much a difference of means varies by chance, where rows resemble their neighbours."""

import math

import numpy as np

from ..numerics.arrays import Array
from ..numerics.compiled import compiled

_FEWEST_BLOCKS = 16
_CLEAR = 3.0  # Standard errors.


def inflation(before: Array, after: Array | None, n_after: int) -> float:
    """As a multiple of its variance on independent rows. A short `after` counts as `before`."""
    n, own = len(before), before.astype(float)
    of_before, of_after = _of_mean(own.copy(), n), _of_mean(own, n_after)
    if after is not None and n_after >= 4 * _FEWEST_BLOCKS:
        of_after = max(of_after, _of_mean(_without_step(after.astype(float)), n_after))
    return (of_before * n_after + of_after * n) / (n + n_after)


def _without_step(series: Array) -> Array:
    """A change may have begun part of the way through, and is no swing."""
    series -= series.mean()
    sums, sizes = series.cumsum()[:-1], np.arange(1.0, len(series))
    split = 1 + int((sums**2 / (sizes * sizes[::-1])).argmax())
    for part in (series[:split], series[split:]):
        part -= part.mean()
    return series


@compiled
def _of_mean(series: Array, rows: int) -> float:
    """For a mean of so many rows on end, from blocks of doubling size. It overwrites `series`."""
    n, size, mean = len(series), 1, 0.0
    for row in range(n):
        mean += series[row] / n
    for row in range(n):
        series[row] -= mean
    variance, ratio, correlation, is_clear = 0.0, 1.0, 0.0, False
    while n >= _FEWEST_BLOCKS and size <= rows:
        squares, products = series[0] ** 2, 0.0
        for row in range(1, n):
            squares += series[row] ** 2
            products += series[row] * series[row - 1]
        variance = squares / n if size == 1 else variance
        if squares < 1e-9:
            return 1.0
        ratio, correlation = squares / (n * size * variance), products / squares
        is_clear |= correlation * math.sqrt(n) > _CLEAR
        n, size = n // 2, 2 * size
        for row in range(n):
            series[row] = series[2 * row] + series[2 * row + 1]
    # The largest blocks may still resemble each other, and few of them understate that.
    correlation = min(max(correlation + 0.1, 0), 0.95)
    beyond = min((1 + correlation) / (1 - correlation), 2 * rows / size)
    return max(ratio * beyond, 1.0) if is_clear else 1.0
