"""How many autocorrelated rows carry the evidence of one independent row."""

import numpy as np

from ..arrays import Array

ROWS = 2048  # How far back the estimates look.
_MARGIN = 2.0  # The estimates are noisy, and too low a one costs more than too high a one.
_MEMORY = 4096  # Rows over which a past slow-scale estimate fades.
_SIGNIFICANT = 3.5  # Standard errors. Below this, rows count as independent.


def inflation(series: Array, remembered: Array, new_rows: int) -> tuple[Array, Array]:
    """The long-run variance of each series over its plain variance, and what to remember.

    `series` has the shape (groups, members, rows), and a group gets its members' highest ratio.
    Slow scales only show in long runs of rows, so their estimate is carried across drifts.
    """
    slow = remembered ** np.exp(-min(new_rows, series.shape[-1]) / _MEMORY)
    slow = np.maximum(slow, _between_chunks(series).max(axis=1))
    # The newer half, so that a change during the warm-up is soon forgotten.
    recent = series[..., -max(series.shape[-1] // 2, 128) :]
    ratio = np.maximum(slow, _between_neighbours(recent).max(axis=1))
    return 1 + _MARGIN * (ratio - 1), slow


def _mean_square(values: Array) -> Array:
    mean: Array = np.einsum("...i,...i", values, values) / values.shape[-1]
    return mean


def _variance(series: Array) -> Array:
    return _mean_square(series - series.mean(axis=-1, keepdims=True))


def _between_neighbours(series: Array) -> Array:
    """The ratio of a first-order autoregression with the same lag-one correlation."""
    n = series.shape[-1]
    steps = _mean_square(series[..., 1:] - series[..., :-1])
    correlation = 1 - (steps + 1e-9) / (2 * _variance(series) + 1e-9)
    significant = correlation > _SIGNIFICANT / np.sqrt(n)
    # The sample correlation falls short by about this much.
    correlation = np.minimum(correlation * (1 + 4 / n), 1 - 1 / n)
    return np.where(significant, (1 + correlation) / (1 - correlation), 1.0)


def _between_chunks(series: Array) -> Array:
    """The highest significant ratio over chunks of 8, 32 and 128 rows.

    It compares consecutive chunks and leaves out the largest step, so that neither a trend nor a
    single change passes for dependence.
    """
    variance = _variance(series) + 1e-9
    highest = np.ones(series.shape[:-1])
    sums, chunk = series, 1
    for factor in (8, 4, 4):
        chunk, count = chunk * factor, sums.shape[-1] // factor
        if count < 8:
            break
        whole = sums[..., -count * factor :].reshape(*series.shape[:-1], count, factor)
        sums = np.einsum("...i->...", whole)
        steps = np.square(sums[..., 1:] - sums[..., :-1])
        ratio = (steps.sum(axis=-1) - steps.max(axis=-1)) / (2 * (count - 2) * chunk * variance)
        # Wilson and Hilferty's chi-square quantile, at two degrees of freedom per three chunks.
        by_chance = (1 - 1 / (3 * count) + _SIGNIFICANT / np.sqrt(3 * count)) ** 3
        highest = np.maximum(highest, np.where(ratio > by_chance, ratio, 1.0))
    return highest
