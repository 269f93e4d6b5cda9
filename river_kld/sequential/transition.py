"""Tells the rest of a slow transition from a new change."""

import numpy as np

from ..arrays import Array
from ..rows.buffer import LABEL
from ..rows.codebook import is_number
from .concept_watch import ConceptWatch

_SIGNIFICANT = 2.5  # Standard errors.
_MOST_FEATURES = 16
_MOST_CLASSES = 8


def was_still_moving(watch: ConceptWatch) -> bool:
    """Whether a young concept had been moving towards its change from its first row on.

    An abrupt change follows a level stretch. So the rows well before the onset are projected on
    the direction of the change, and tested for a trend.
    """
    assert watch.bets
    if watch.age > watch.history.size:
        return False
    onset, rows = watch.onset(), watch.history.last(watch.age)
    level = onset * 3 // 4  # The onset is an estimate, so stay clear of it.
    if level < 64:
        return False
    importance = watch.bets.model.importance(rows.shape[1] - 2)
    features = np.argsort(-importance, kind="stable")[:_MOST_FEATURES]
    classes = watch.bets.model.classes
    labels = rows[:, LABEL, None]
    targets = _scaled(labels) if classes is None else labels == classes[:_MOST_CLASSES]
    inputs = np.hstack([_scaled(rows[:, features]), np.ones((len(rows), 1))])

    def moments(part: slice) -> Array:
        mean: Array = inputs[part].T @ targets[part] / len(inputs[part])
        return mean

    direction = moments(slice(onset, None)) - moments(slice(level))
    progress = ((inputs[:level] @ direction) * targets[:level]).sum(axis=1)
    time = np.linspace(-1, 1, level)
    return bool(progress @ time > _SIGNIFICANT * progress.std() * np.linalg.norm(time))


def _scaled(values: Array) -> Array:
    """Numbers on a scale of -1 to 1 without their outliers, and 0 for anything else."""
    numbers = np.where(is_number(values), values, 0)
    low, high = np.quantile(numbers[::4], [0.05, 0.95], axis=0)
    spread = np.where(high > low, high - low, 1)
    scaled: Array = (2 * numbers.clip(low, high) - low - high) / spread
    return scaled
