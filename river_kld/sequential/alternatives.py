"""The changes that bets are placed on, as scores for each outcome.

Each function takes the outcomes' shares, with outcomes on the last axis, and returns one score
for each alternative on a further axis. The scores are not yet scaled to average 1.
"""

import numpy as np
from scipy.special import ndtri

from ..arrays import Array
from .evidence import HIGHEST_SCORE

# In standard deviations of the normal scores. A bet serves changes within a factor of 1.6 of it.
SHIFTS = np.array([1.2, -1.2, 0.6, -0.6, 0.32, -0.32, 0.14, -0.14])
SPREADS = np.array([2.5, 1.45, 1.15, 1 / 1.15, 1 / 1.45, 1 / 2.5])
FLIPS = np.array([0.9, 0.25, 0.07, 0.02])  # The share of labels that move to another class.
CLASS_GROUPS = 8


def averaging_one(scores: Array, shares: Array) -> Array:
    for _ in range(2):
        scores = np.minimum(scores / (shares[..., None, :] @ scores), HIGHEST_SCORE)
    scaled: Array = scores / (shares[..., None, :] @ scores)
    return scaled


def normal_scores(shares: Array) -> Array:
    """The normal quantile at the middle of each outcome's share."""
    total = np.maximum(shares.sum(axis=-1, keepdims=True), 1e-9)
    middles = (shares.cumsum(axis=-1) - shares / 2) / total
    scores: Array = ndtri(middles.clip(1e-3, 1 - 1e-3))
    return scores


def shifts_and_spreads(z: Array) -> Array:
    z = z[..., None]
    scores: Array = np.exp(np.concatenate([z * SHIFTS, z * z * (1 - SPREADS**-2) / 2], axis=-1))
    return scores


def single_outcomes(shares: Array) -> Array:
    """One outcome takes a quarter of the rows, gains a little, or nearly vanishes."""
    size = shares.shape[-1]
    rises = [1 + 0.33 / shares, 1.5 + 0.03 / shares, np.full_like(shares, 0.05)]
    scores: Array = 1 + np.tile(np.eye(size), 3) * (
        np.concatenate(rises, axis=-1)[..., None, :] - 1
    )
    return scores


def class_changes(shares: Array) -> Array:
    """Labels flip, a class gains ground, or noise falls. The last outcome is any new class."""
    n_classes = shares.shape[-1] - 1
    elsewhere = (1 - shares) * np.append(np.ones(n_classes), 0.05)
    elsewhere /= elsewhere.sum(axis=-1, keepdims=True)
    flips = 1 - FLIPS + FLIPS * (elsewhere / shares)[..., None]

    groups = min(n_classes, CLASS_GROUPS)
    members = np.vstack([np.eye(groups)[np.arange(n_classes) % groups], np.zeros(groups)])
    takeovers = 0.5 + 0.5 * members / (shares @ members)[:, None, :]
    odds = [1 + (ratio - 1) * members for ratio in ((1.5, 4) if groups <= 2 else (2,))]
    tilts = [np.broadcast_to(each, takeovers.shape) for each in odds]
    return np.concatenate([flips, takeovers, *tilts, shares[..., None] ** 0.5], axis=-1)
