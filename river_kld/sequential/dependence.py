"""How many autocorrelated rows carry the evidence of one independent row."""

import math

import numpy as np

from ..arrays import Array

ROWS = 2048  # How far back one review looks.
_CHUNKS = (8, 32, 128)
_MARGIN = 1.5  # The estimates are noisy, and too low a one costs more than too high a one.
_MEMORY = 16_384  # Reviewed rows over which the record of the chunks fades.
_SIGNIFICANT = 3.5  # Standard errors. Below this, rows count as independent.
_LINGERING = 0.12  # At a lag-one correlation of 0.9, it divides the evidence by about 1.4.
_ENOUGH_VISITS = 30  # A reference of this many separate stays adds 1 to the inflation.
_OUTLIER = 12  # A squared step of over this many times the usual one is a change, and is clipped.


def blank_record(n_groups: int = 0, n_members: int = 0) -> Array:
    """For each series and chunk size, the sum and the number of squared steps between chunks."""
    return np.zeros((n_groups, n_members, len(_CHUNKS), 2))


def inflation(series: Array, record: Array, new_rows: int) -> tuple[Array, Array]:
    """The long-run variance of each series over its plain variance, and the updated record.

    `series` has the shape (groups, members, rows), and a group gets its members' highest ratio.
    Weak or slow dependence only shows over many rows, so the record is kept across drifts.
    """
    record = _with_steps(record, series[..., -new_rows:], _variance(series) + 1e-9)
    # The newer half, so that a change during the warm-up is soon forgotten.
    recent = series[..., -max(series.shape[-1] // 2, 128) :]
    ratio = np.maximum(_between_chunks(record), _between_neighbours(recent)).max(axis=1)
    return 1 + _MARGIN * (ratio - 1), record


def through_features(series: Array, n_reference: float) -> float:
    """The least inflation of a concept whose rows linger in one place, by (series, row) places.

    A model's small local errors then repeat from row to row. Label noise hides that from the
    residuals as a whole, but not from a bet on one region. The errors are large while the
    reference has visited few places.
    """
    stay = float(_between_neighbours(series).max())
    return 1 + _LINGERING * math.log(stay) + _ENOUGH_VISITS * (stay - 1) / n_reference


def _mean_square(values: Array) -> Array:
    mean: Array = np.einsum("...i,...i", values, values) / values.shape[-1]
    return mean


def _variance(series: Array) -> Array:
    return _mean_square(series - series.mean(axis=-1, keepdims=True))


def _between_neighbours(series: Array) -> Array:
    """The ratio of a first-order autoregression, fitted to the rows or to the means of chunks.

    The chunks find a slow signal under fast noise, which the rows alone make too little of.
    """
    n, variance = series.shape[-1], _variance(series) + 1e-9
    correlation = _lag_one(series, variance)
    significant = correlation > _SIGNIFICANT / np.sqrt(n)
    if not significant.any():
        return np.ones(significant.shape)
    means = _chunk_sums(series, 8) / 8
    variance_of_means = _variance(means) + 1e-9
    slow = _autoregressive_ratio(_lag_one(means, variance_of_means), n // 8)
    ratio = np.maximum(
        _autoregressive_ratio(correlation, n), slow * 8 * variance_of_means / variance
    )
    return np.where(significant, ratio, 1.0)


def _lag_one(series: Array, variance: Array) -> Array:
    steps = _mean_square(series[..., 1:] - series[..., :-1])
    correlation: Array = 1 - (steps + 2e-9) / (2 * variance)
    return correlation


def _autoregressive_ratio(correlation: Array, n: int) -> Array:
    # On n points, the sample correlation falls short by about this much.
    unbiased = np.clip(correlation * (1 + 4 / n), 0, 1 - 1 / n)
    ratio: Array = (1 + unbiased) / (1 - unbiased)
    return ratio


def _chunk_sums(series: Array, size: int) -> Array:
    count = series.shape[-1] // size
    chunks = series[..., -count * size :].reshape(*series.shape[:-1], count, size)
    sums: Array = np.einsum("...i->...", chunks)
    return sums


def _with_steps(record: Array, series: Array, variance: Array) -> Array:
    """Steps between consecutive chunks average 1 on independent rows, and barely see a trend."""
    record = record.copy()
    record *= np.exp(-series.shape[-1] / _MEMORY)
    # Longer chunks step further, so each size is also allowed what the one before it shows.
    usual = np.ones(variance.shape)
    sums, size = series, 1
    for scale, chunk in enumerate(_CHUNKS):
        if series.shape[-1] < 2 * chunk:
            break
        sums, size = _chunk_sums(sums, chunk // size), chunk
        steps = np.square(sums[..., 1:] - sums[..., :-1]) / (2 * chunk * variance[..., None])
        totals, counts = record[..., scale, 0], record[..., scale, 1]
        usual = np.maximum(usual, totals / (counts + 1))
        totals += np.minimum(steps, _OUTLIER * usual[..., None]).sum(axis=-1)
        counts += steps.shape[-1]
    return record


def _between_chunks(record: Array) -> Array:
    """The highest significant mean step, and more if it was still growing with the chunks."""
    counts = np.maximum(record[..., 1], 1)
    ratios = np.maximum(record[..., 0] / counts, 1)
    # Wilson and Hilferty's chi-square quantile, at two degrees of freedom per three chunks.
    by_chance = (1 - 1 / (3 * counts) + _SIGNIFICANT / np.sqrt(3 * counts)) ** 3
    significant = ratios > by_chance
    growth = np.clip(ratios / np.concatenate([ratios[..., :1], ratios[..., :-1]], -1), 1, 4)
    is_last = np.ones(ratios.shape, bool)
    is_last[..., :-1] = ~significant[..., 1:]
    highest: Array = np.where(significant, ratios * growth**is_last, 1).max(axis=-1)
    return highest
