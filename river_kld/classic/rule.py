"""Equation 7 of the paper: the decision on the slope of the smoothed divergence."""

import math
import operator
from dataclasses import dataclass, field

import numpy as np

from ..numerics.arrays import Array
from . import smoothing

_ROUNDING = 1e-12  # A smaller spread of slopes is rounding error, not signal.


def deviation(slope: float, mean: float, spread: float, mode: str) -> float:
    """Standard deviations from the mean slope, in the direction that `mode` watches."""
    z = (slope - mean) / spread if spread > _ROUNDING else 0.0
    return abs(z) if mode == "both" else z if mode == "up" else -z


@dataclass(slots=True)
class SlopeRule:
    """The online rule. Over all slopes it keeps Welford's running moments, and not the slopes."""

    STORED = "divergences smoothed slopes count mean squares statistic is_critical"

    divergences: list[float] = field(default_factory=list)
    smoothed: float | None = None
    slopes: list[float] = field(default_factory=list)
    count: int = 0
    mean: float = 0.0
    squares: float = 0.0
    statistic: float = 0.0
    is_critical: bool = False

    def add(
        self, divergence: float, smoother: str, window: int, history: int | None, mode: str
    ) -> None:
        """Extend the series, and update `statistic`."""
        self.divergences = recent = [*self.divergences, divergence][-window:]
        weights = smoothing.weights(smoother, len(recent), len(recent) - 1)
        previous, self.smoothed = self.smoothed, math.fsum(map(operator.mul, weights, recent))
        if previous is None:
            return
        slope = self.smoothed - previous
        if history is None:
            self.count += 1
            step = slope - self.mean
            self.mean += step / self.count
            self.squares += step * (slope - self.mean)
            mean, spread = self.mean, math.sqrt(self.squares / self.count)
        else:
            self.slopes = [*self.slopes, slope][-history:]
            mean, spread = _moments(np.array(self.slopes))
        self.statistic = deviation(slope, mean, spread, mode)

    def enters_critical_region(self, alpha: float) -> bool:
        was_critical, self.is_critical = self.is_critical, self.statistic > alpha
        return self.is_critical and not was_critical


def critical_runs(slopes: Array, alpha: float, history: int | None, mode: str) -> list[list[int]]:
    """The offline rule: the first and last index of each run of critical slopes."""
    overall = _moments(slopes) if len(slopes) else (0.0, 0.0)
    is_critical = []
    for i, slope in enumerate(slopes.tolist()):
        mean, spread = overall if history is None else _moments(slopes[: i + 1][-history:])
        is_critical.append(deviation(slope, mean, spread, mode) > alpha)
    edges = np.flatnonzero(np.diff([False, *is_critical, False]))
    runs: list[list[int]] = (edges.reshape(-1, 2) - [0, 1]).tolist()
    return runs


def _moments(slopes: Array) -> tuple[float, float]:
    return float(slopes.mean()), float(slopes.std())
