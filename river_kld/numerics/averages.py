"""Exponentially weighted moving averages."""

from .arrays import Array
from .compiled import compiled


@compiled
def average_past(series: Array, rates: Array, out: Array) -> None:
    """Fill in (rate, row) averages of the values before each row. They start from 0."""
    for index in range(len(rates)):
        out[index, 0] = 0
    for row in range(1, len(series)):
        for index in range(len(rates)):
            earlier = out[index, row - 1]
            out[index, row] = earlier + rates[index] * (series[row - 1] - earlier)
