"""The Early Drift Detection Method."""

from collections.abc import Callable
from math import sqrt
from typing import Any

import numpy as np

from ..common import parameters
from ..numerics.arrays import Array, first_true
from .base import ErrorDetector


def _score(count: Any, total: Any, squares: Any, root: Callable[[Any], Any] = sqrt) -> Any:
    """The gaps' mean plus two population standard deviations, for numbers or arrays."""
    spread = count * squares - total * total  # Exact until it is huge, and then maybe just below 0.
    return (total + 2.0 * root(abs(spread))) / count


class EDDM(ErrorDetector):
    """Early Drift Detection Method: alarms when a classifier's errors come closer together.

    The score is the mean distance between errors plus two standard deviations. It is compared
    with its highest value since the last drift. The input is 1 for an error and 0 otherwise.

    Parameters
    ----------
    warm_start
        The number of gaps between errors to collect before deciding anything.
    alpha
        A score under this share of its highest value is a warning.
    beta
        A score under this share of its highest value is drift.

    Examples
    --------
    >>> gaps = [10] + [8, 12] * 15 + [4] * 40
    >>> errors = [bit for gap in gaps for bit in [0] * (gap - 1) + [1]]
    >>> print(*EDDM().update_many(errors))
    Error-rate drift at row 453.

    References
    ----------
    Baena-García et al. (2006). Early Drift Detection Method. Fourth International Workshop on
    Knowledge Discovery from Data Streams.
    """

    _STORED = "last_error gaps total squares highest ratio"

    def __init__(self, warm_start: int = 30, alpha: float = 0.95, beta: float = 0.9) -> None:
        super().__init__()
        self.warm_start = parameters.whole_number("warm_start", warm_start, 1)
        self.alpha = parameters.number("alpha", alpha, 0, 1, "(]")
        self.beta = parameters.number("beta", beta, 0, self.alpha, "(]")
        self._enough_gaps = float(self.warm_start)
        self._ratio = 1.0
        self._restart()

    def _restart(self) -> None:
        self._last_error = 0  # 1-based, so 0 says that there has been none.
        self._gaps = self._total = self._squares = self._highest = 0.0

    @property
    def statistic(self) -> float:
        """How far the score has fallen from its highest value, as a share of that."""
        return 1 - self._ratio if self._highest or self.drift_detected else 0.0

    @property
    def threshold(self) -> float:
        """`1 - beta`."""
        return 1 - self.beta

    def update(self, x: bool | float) -> None:
        """Update with one prediction's outcome: 1 or True for an error."""
        if x is False or (x is not True and not self._bit(x)):
            self._rows += 1
            return
        self._rows = row = self._rows + 1
        previous, self._last_error = self._last_error, row
        if not previous:
            return
        gap = float(row - previous)  # Python is quickest when floats meet only floats.
        self._gaps = gaps = self._gaps + 1.0
        self._total = total = self._total + gap
        self._squares = squares = self._squares + gap * gap
        if gaps < self._enough_gaps:
            return
        score = _score(gaps, total, squares)
        if score > self._highest:
            self._highest = score
        self._ratio = ratio = score / self._highest
        if ratio >= self.alpha:
            self._warning_detected = False
        elif ratio >= self.beta:
            self._warning_detected = True
        else:
            self._alarm()

    def _advance(self, errors: Array) -> None:
        # Look no further ahead than an alarm is likely to be.
        errors = errors[: max(2048, int(self._total))]
        positions = errors.nonzero()[0] + (self._rows + 1)
        self._rows += len(errors)
        if self._last_error:
            positions = np.concatenate(([self._last_error], positions))
        if len(positions):
            self._last_error = int(positions[-1])
        if len(positions) < 2:
            return

        gaps = (positions[1:] - positions[:-1]).astype(float)
        counts = np.arange(self._gaps + 1, self._gaps + 1 + len(gaps))
        totals = gaps.cumsum() + self._total
        squares = (gaps * gaps).cumsum() + self._squares
        self._gaps, self._total, self._squares = (float(a[-1]) for a in (counts, totals, squares))
        early = max(self.warm_start - int(counts[0]), 0)
        if early >= len(gaps):
            return

        scores = _score(counts[early:], totals[early:], squares[early:], np.sqrt)
        highest = np.maximum(np.maximum.accumulate(scores), self._highest)
        ratios = scores / highest
        alarm = first_true(ratios < self.beta)
        self._highest = float(highest[-1])
        self._ratio = float(ratios[-1 if alarm is None else alarm])
        self._warning_detected = self._ratio < self.alpha
        if alarm is not None:
            self._rows = int(positions[1 + early + alarm])
            self._alarm()
