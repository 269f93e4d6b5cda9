"""Which features are worth a model's attention, alone or in pairs."""

import numpy as np

from ..arrays import Array, inner
from .bins import count_bins

_FINE_PAIRS_UP_TO = 16  # Features. Beyond this, pairs are cut at the median alone.
_PAIRS_UP_TO = 128


def relevance(codes: Array, size: int, outcomes: Array) -> Array:
    """For each feature, how far the outcomes' chi-square over its bins is above chance."""
    n_outcomes = int(outcomes.max()) + 1
    joint = count_bins(codes + outcomes * size, n_outcomes * size).reshape(-1, n_outcomes, size)
    in_bin, in_class = joint.sum(axis=1, keepdims=True), joint.sum(axis=2, keepdims=True)
    expected = in_bin * in_class / len(outcomes)
    chi_square = ((joint - expected) ** 2 / np.maximum(expected, 1e-9)).sum(axis=(1, 2))
    freedom = (np.count_nonzero(in_bin, axis=(1, 2)) - 1) * max(n_outcomes - 1, 1)
    excess: Array = (chi_square - freedom) / np.sqrt(2 * freedom + 1)
    return excess


def hidden_pair(codes: Array, size: int, residuals: Array) -> tuple[int, int, int] | None:
    """Two features that explain `residuals` only together, and a bin to split the first at.

    A greedy tree sees nothing of such a pair, as on a checkerboard.
    """
    if len(codes) < 2:
        return None
    codes = codes[:_PAIRS_UP_TO]
    levels = np.array([0.25, 0.5, 0.75] if len(codes) <= _FINE_PAIRS_UP_TO else [0.5])
    below = count_bins(codes, size).cumsum(axis=1) / codes.shape[1]
    cuts = np.abs(below[:, None, :] - levels[:, None]).argmin(axis=2)
    shares = np.take_along_axis(below, cuts, axis=1).astype(np.float32)[..., None]
    sides = ((codes[:, None, :] <= cuts.astype(np.uint8)[..., None]) - shares).reshape(
        cuts.size, -1
    )
    weighted = sides * (residuals - residuals.mean()).astype(np.float32)
    variances = (shares * (1 - shares)).ravel()
    by_chance = np.outer(variances, variances) * residuals.var() * codes.shape[1]
    chi_square = np.square(inner(weighted, sides)) / (by_chance + 1e-9)
    owners = np.repeat(np.arange(len(codes)), len(levels))
    chi_square[owners[:, None] == owners] = 0
    first, second = divmod(int(chi_square.argmax()), cuts.size)
    # A pair that a greedy tree would find anyway is not worth a forced split.
    alone = np.square(weighted.sum(axis=1)) / (variances * residuals.var() * codes.shape[1] + 1e-9)
    if chi_square[first, second] < max(6 + 4 * np.log(cuts.size), 2 * alone.max()):
        return None
    return int(owners[first]), int(owners[second]), int(cuts.flat[first])
