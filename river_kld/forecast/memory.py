"""A quick test of which series are anything but independent draws."""

import math

import numpy as np

from ..numerics.arrays import Array
from ..numerics.compiled import compiled, inlined, pasted
from ..rows.codes import LARGEST

_WORTH_A_FIT = 3.3  # Standard errors of an autocorrelation.
_BLOCK, _SCALES = 6, 4  # Each scale is of blocks of so many values of the one before.
_FEWEST_BLOCKS = 16


def has_memory(columns: Array) -> Array:
    """For (column, row) series."""
    sample = np.sort(columns[:, :: max(columns.shape[1] // 128, 1)], axis=1)
    found, series = np.zeros(len(columns), bool), np.empty(columns.shape[1])
    _test(np.ascontiguousarray(columns), np.ascontiguousarray(sample), series, found)
    return found


@compiled
def _test(columns: Array, sample: Array, series: Array, out: Array) -> None:
    tail = sample.shape[1] // 50
    for column in range(len(columns)):
        _standardise(columns[column], sample[column, tail], sample[column, -1 - tail], series)
        n = len(series)
        for scale in range(_SCALES):
            if n < _FEWEST_BLOCKS:
                break
            energy = _products(series, n, 0) / math.sqrt(n)
            for lag in range(1, 2 if scale else 4):
                out[column] |= abs(_products(series, n, lag)) > _WORTH_A_FIT * energy
            skipped, n = n % _BLOCK, n // _BLOCK
            for block in range(n):
                total = 0.0
                for row in range(_BLOCK):
                    total += series[skipped + block * _BLOCK + row]
                series[block] = total


@pasted
def _standardise(values: Array, low: float, high: float, out: Array) -> None:
    """Centred, and without spikes. With gaps or few values, only above or below the mean counts."""
    total, count = 0.0, 0
    for row in range(len(values)):
        is_number = abs(values[row]) <= LARGEST
        total, count = total + values[row] * is_number, count + is_number
    middle, is_plain = total / max(count, 1), count == len(values) and high > low
    total = 0.0
    for row in range(len(values)):
        value = values[row]
        out[row] = (min(max(value, low), high) - low) / (high - low) if is_plain else value > middle
        total += out[row] * (abs(value) <= LARGEST)
    for row in range(len(values)):
        out[row] = (out[row] - total / max(count, 1)) * (abs(values[row]) <= LARGEST)


@inlined
def _products(series: Array, n: int, lag: int) -> float:
    total, later = 0.0, series[lag:]
    for row in range(n - lag):
        total += series[row] * later[row]
    return total
