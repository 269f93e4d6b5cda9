"""The paper's two smoothers, each as weights on the points of one window."""

import functools

import numpy as np

from ..numerics.arrays import Array


@functools.lru_cache(maxsize=512)
def weights(smoother: str, size: int, at: int) -> list[float]:
    """The weights that give the smoothed value at point `at` of `size` evenly spaced points."""
    if smoother == "moving_average" or size == 1:
        return [1 / size] * size
    # LOWESS without robustness passes: a straight line, fitted with tricube weights.
    offsets = np.arange(size) - at
    tricube = (1 - (np.abs(offsets) / np.abs(offsets).max()) ** 3) ** 3
    tricube /= tricube.sum()
    centre = tricube @ offsets
    variance = tricube @ (offsets - centre) ** 2
    line = tricube * (1 - centre * (offsets - centre) / variance) if variance else tricube
    return [float(weight) for weight in line]


def centred(series: Array, smoother: str, window: int) -> Array:
    """Smooth a whole series. At its ends the average shortens, and LOWESS keeps its window."""
    smoothed = np.empty(len(series))
    for point in range(len(series)):
        start = point - window // 2
        if smoother == "lowess":
            start = max(min(start, len(series) - window), 0)
        points = series[max(start, 0) : start + window]
        smoothed[point] = points @ weights(smoother, len(points), point - max(start, 0))
    return smoothed
