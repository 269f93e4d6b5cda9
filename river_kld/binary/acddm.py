"""The Accurate Concept Drift Detection Method."""

from math import log1p, sqrt

import numpy as np

from ..common import parameters
from ..numerics.arrays import Array, first_true
from .base import ErrorDetector


def _hoeffding(confidence: float) -> float:
    """Hoeffding's bound on one row. On t rows it is this over the square root of t."""
    return sqrt(-log1p(-confidence) / 2)


class ACDDM(ErrorDetector):
    """Accurate Concept Drift Detection Method: alarms when the error rate leaves its minimum.

    The gap between the running error rate and its lowest value is held against a Hoeffding
    bound, which tightens once the rate has settled. The input is 1 for an error and 0 otherwise.
    The method counts on a rate that falls as a model learns, and it never warns.

    Parameters
    ----------
    warm_start
        The number of rows to see before deciding anything.
    stable_start
        The number of rows after which the error rate may count as settled.
    alpha
        The confidence of the bound that applies from the start.
    theta
        The confidence of the bound under which the mean gap counts as settled.
    beta
        The confidence of the bound that applies once the rate has settled.

    Examples
    --------
    >>> print(*ACDDM().update_many([0, 0, 0, 1] * 75 + [1] * 50))
    Error-rate drift at row 322.

    References
    ----------
    Yan (2020). Accurate detecting concept drift in evolving data streams. ICT Express 6.
    doi:10.1016/j.icte.2020.05.011
    """

    _STORED = "age errors lowest gap_sum stable gap bound"

    def __init__(
        self,
        warm_start: int = 100,
        stable_start: int = 5000,
        alpha: float = 0.9,
        theta: float = 0.05,
        beta: float = 0.1,
    ) -> None:
        super().__init__()
        self.warm_start = parameters.whole_number("warm_start", warm_start, 0)
        self.stable_start = parameters.whole_number("stable_start", stable_start, 0)
        self.alpha = parameters.number("alpha", alpha, 0, 1)
        self.theta = parameters.number("theta", theta, 0, 1)
        self.beta = parameters.number("beta", beta, 0, 1)
        # Python compares a float with a float faster than with an int.
        self._warm_age, self._stable_age = float(self.warm_start), float(self.stable_start)
        self._loose = _hoeffding(self.alpha)
        self._tight = min(_hoeffding(self.beta), self._loose)
        self._settled = _hoeffding(self.theta)
        self._gap, self._bound = 0.0, self._loose
        self._restart()

    def _restart(self) -> None:
        self._age = self._errors = self._gap_sum = 0.0
        self._lowest = 1.0
        self._stable = False

    @property
    def _deciding(self) -> bool:
        return self._age > self.warm_start or self.drift_detected

    @property
    def statistic(self) -> float:
        """The error rate less its lowest value."""
        return self._gap if self._deciding else 0.0

    @property
    def threshold(self) -> float:
        """The Hoeffding bound in force, or in the warm-up the first that will be."""
        return self._bound if self._deciding else self._loose / sqrt(self.warm_start + 1)

    def update(self, x: bool | float) -> None:
        """Update with one prediction's outcome: 1 or True for an error."""
        if x is True or (x is not False and self._bit(x)):
            self._errors += 1.0
        self._rows += 1
        self._age = age = self._age + 1.0
        if age <= self._warm_age:
            return
        rate = self._errors / age
        if rate < self._lowest:
            self._lowest = rate
        self._gap = gap = rate - self._lowest
        self._gap_sum += gap
        root = sqrt(age)
        if age > self._stable_age and self._gap_sum <= self._settled * root:
            self._stable = True
        self._bound = bound = (self._tight if self._stable else self._loose) / root
        if gap > bound:
            self._alarm()

    def _advance(self, errors: Array) -> None:
        # Look no further ahead than an alarm is likely to be.
        errors = errors[: min(max(1024, int(self._age)), 8192)]
        early = min(max(self.warm_start - int(self._age), 0), len(errors))
        self._rows += early
        self._age += early
        self._errors += int(np.count_nonzero(errors[:early]))
        errors = errors[early:]
        if not len(errors):
            return

        ages = np.arange(self._age + 1, self._age + 1 + len(errors))
        counts = errors.cumsum() + self._errors
        rates = counts / ages
        lowest = np.minimum(np.fmin.accumulate(rates), self._lowest)
        gaps = rates - lowest
        gap_sums = np.concatenate(([self._gap_sum], gaps)).cumsum()[1:]
        roots = np.sqrt(ages)
        stable_from: int | None = 0 if self._stable else None
        if not self._stable and ages[-1] > self.stable_start:
            settled = (ages > self.stable_start) & (gap_sums <= self._settled * roots)
            stable_from = first_true(settled)
        bounds = self._loose / roots
        if stable_from is not None:
            bounds[stable_from:] = self._tight / roots[stable_from:]

        alarm = first_true(gaps > bounds)
        last = len(errors) - 1 if alarm is None else alarm
        self._rows += last + 1
        self._age, self._errors, self._lowest, self._gap_sum, self._gap, self._bound = (
            float(series[last]) for series in (ages, counts, lowest, gap_sums, gaps, bounds)
        )
        self._stable = stable_from is not None
        if alarm is not None:
            self._alarm()
