"""The one estimate of how much a series resembles its own past.

It is the method of batch means (Schmeiser, 1982) at every scale: the series is summed in blocks
of 1, 2, 4 and more rows. On independent rows a block says nothing about the next one.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array
from .bins import count_bins
from .compiled import compiled

_FEWEST_BLOCKS = 8  # The correlation of fewer is noise.
_FEW_BLOCKS = 32  # With fewer, their variance is a sharper test than their correlation.
_LINKED = 2.0  # Standard errors at which the correlation at one scale is believed.
_HIGHEST_CORRELATION = 0.95  # Keeps (1 + r) / (1 - r) finite.
_PENDING, _PREVIOUS, _SQUARES, _PRODUCTS, _SQUARED_PRODUCTS = range(5)


class Swings(NamedTuple):
    """Each array is (group, scale, series). Scale `s` is of blocks of `2 ** s` rows."""

    ratios: Array  # The blocks' variance, over what it would be on independent rows.
    correlations: Array  # Of each block with the next.
    z_scores: Array  # The same in standard errors.
    excesses: Array  # How far the ratio is above 1 in standard errors, where blocks are few.

    @property
    def significance(self) -> Array:
        """For each (group, series), the clearest dependence at any scale, in standard errors."""
        highest: Array = np.maximum(self.z_scores, self.excesses).max(axis=1)
        return highest

    def inflation(self, rows: Array | float) -> Array:
        """How many times more a mean of `rows` rows varies than it would on independent ones.

        Beyond a scale at which blocks are correlated, they are taken for an autoregression. So
        a wander that has not levelled off yet is assumed to go on growing.
        """
        sizes = 2.0 ** np.arange(self.ratios.shape[1])[:, None]
        n_blocks = np.expand_dims(rows, 1) / sizes if np.ndim(rows) else rows / sizes
        r = self.correlations.clip(0, _HIGHEST_CORRELATION)
        long_run = self.ratios * np.minimum((1 + r) / (1 - r), n_blocks)
        seen = np.where(self.excesses > _LINKED, self.ratios, 1)
        believed = np.where(self.z_scores > _LINKED, long_run, seen)
        highest: Array = np.where(n_blocks >= 1, believed, 1).max(axis=1, initial=1)
        return highest


def of_series(values: Array) -> Swings:
    """The swings of (series, row) values, as one group."""
    centred = values - values.mean(axis=1, keepdims=True, dtype=float)
    scaled = centred / (np.abs(centred).max(axis=1, keepdims=True) + 1e-300)  # For a float32.
    return _measure(scaled.T[None], np.arange(values.shape[1])[None])


def of_outcomes(tables: Array, outcomes: Array) -> Swings:
    """The swings of (group, row) outcomes, as looked up in (group, outcome, series) tables."""
    shares = count_bins(outcomes, tables.shape[1]) / max(outcomes.shape[1], 1)
    return _measure(tables - shares[:, None] @ tables, outcomes)


def _measure(centred: Array, outcomes: Array) -> Swings:
    n_rows = outcomes.shape[1]
    n_scales = max((n_rows // _FEWEST_BLOCKS).bit_length(), 1)
    sums = np.zeros((len(centred), n_scales + 1, 5, centred.shape[2]), np.float32)
    _sum_blocks(
        np.ascontiguousarray(centred, np.float32), np.ascontiguousarray(outcomes, np.intp), sums
    )
    squares, products, squared_products = (
        sums[:, :-1, _SQUARES:].astype(float).transpose(2, 0, 1, 3)
    )
    n_blocks = np.maximum(n_rows >> np.arange(n_scales), 1)[:, None]
    squares += 1e-9  # What is smaller is the rounding of a constant.
    # The usual error is too small for heavy tails, and the sandwich one for rare outcomes.
    errors = np.sqrt(np.maximum(squares**2 / n_blocks, squared_products))
    correlations = products / squares
    correlations += (1 + 3 * correlations) / n_blocks  # Its bias (Marriott and Pope, 1954).
    ratios = squares / squares[:, :1]
    return Swings(ratios, correlations, products / errors, _excesses(ratios, n_blocks))


def _excesses(ratios: Array, n_blocks: Array) -> Array:
    """The cube root of a chi-square is nearly normal (Wilson and Hilferty, 1931)."""
    freedom = np.maximum(n_blocks - 1, 1)
    variance, cube_roots = 2 / (9 * freedom), np.cbrt(ratios * n_blocks / freedom)
    excesses = np.where(
        n_blocks < _FEW_BLOCKS, (cube_roots - 1 + variance) / variance**0.5, -np.inf
    )
    excesses[:, 0] = -np.inf  # Single rows are what the ratios are to.
    return excesses


@compiled
def _sum_blocks(tables: Array, outcomes: Array, sums: Array) -> None:
    """`sums` is (group, scale, kind of sum, series). Two blocks make one of the next scale."""
    n_scales, n_series = sums.shape[1] - 1, sums.shape[3]
    for group in range(len(tables)):
        for row in range(outcomes.shape[1]):
            values, first = tables[group, outcomes[group, row]], sums[group, 0, _PENDING]
            for k in range(n_series):
                first[k] = values[k]
            scale = 0
            while scale < n_scales and (row + 1) & ((1 << scale) - 1) == 0:
                own, above = sums[group, scale], sums[group, scale + 1, _PENDING]
                for k in range(n_series):
                    block = own[_PENDING, k]
                    product = block * own[_PREVIOUS, k]
                    own[_SQUARES, k] += block * block
                    own[_PRODUCTS, k] += product
                    own[_SQUARED_PRODUCTS, k] += product * product
                    own[_PREVIOUS, k], own[_PENDING, k] = block, 0
                    above[k] += block
                scale += 1


def without_step(values: Array) -> tuple[Array, Array]:
    """(series, row) values less the one step that fits each best, and the rows before each step."""
    n_rows, centred = values.shape[1], values - values.mean(axis=1, keepdims=True)
    sums, sizes = centred.cumsum(axis=1)[:, :-1], np.arange(1.0, n_rows)
    splits = 1 + (sums**2 / (sizes * sizes[::-1])).argmax(axis=1)[:, None]
    totals = np.take_along_axis(sums, splits - 1, axis=1)
    means = np.where(np.arange(n_rows) < splits, totals / splits, -totals / (n_rows - splits))
    return centred - means, splits[:, 0]
