"""Alarms held against the true changes."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from ..common import parameters
from ..datasets import Change
from ..report import Drift


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


@dataclass(frozen=True)
class Score:
    """Counts over one or more runs, which add up with `+`. An undefined ratio is NaN."""

    found: int = 0
    missed: int = 0
    false_alarms: int = 0
    repeats: int = 0
    total_delay: int = 0
    stable_rows: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(*(a + b for a, b in zip(astuple(self), astuple(other))))

    @property
    def mean_delay(self) -> float:
        """Rows from the start of a change to its first alarm, over the changes found."""
        return _ratio(self.total_delay, self.found)

    @property
    def precision(self) -> float:
        """The share of all alarms, repeats included, that were the first to find a change."""
        return _ratio(self.found, self.found + self.false_alarms + self.repeats)

    @property
    def recall(self) -> float:
        return _ratio(self.found, self.found + self.missed)

    @property
    def f1(self) -> float:
        wrong = self.false_alarms + self.repeats + self.missed
        return _ratio(2 * self.found, 2 * self.found + wrong)

    @property
    def false_alarm_rate(self) -> float:
        """False alarms for each row outside the changes' windows."""
        return _ratio(self.false_alarms, self.stable_rows)


def interval(scores: list[Score], ratio: str, highest: float) -> tuple[float, float]:
    """At 95%, for a ratio of the pooled scores. It is Student's, with the jackknife's error."""
    from scipy import stats  # Slow to import.

    n, pooled = len(scores), getattr(sum(scores, Score()), ratio)
    without = [getattr(sum(scores[:i] + scores[i + 1 :], Score()), ratio) for i in range(n)]
    reach = float(stats.t.ppf(0.975, n - 1) * np.std(without) * math.sqrt(n - 1))
    return float(np.maximum(pooled - reach, 0)), float(np.minimum(pooled + reach, highest))


def span(change: Any) -> tuple[int, int]:
    """A change as its first and last row."""
    start, end = change if isinstance(change, Iterable) else (change, change)
    first = parameters.whole_number("a change's row", start, 0)
    return first, parameters.whole_number("a change's end", end, first)


def rows_of(alarms: Iterable[int | Drift]) -> list[int]:
    rows = (alarm.index if isinstance(alarm, Drift) else alarm for alarm in alarms)
    return sorted(parameters.whole_number("an alarm's row", row, 0) for row in rows)


def score(
    alarms: Iterable[int | Drift], changes: Iterable[Change], n_rows: int, tolerance: int
) -> Score:
    """Hold alarms (rows or `Drift`s) against changes (rows or `(start, end)` pairs).

    A change's window runs from its start to `tolerance` rows after its end. The first alarm in it
    is a hit, further ones are repeats, and alarms outside every window are false. Where windows
    overlap, an alarm goes to the latest change that is not yet found.

    Examples
    --------
    >>> result = score([40, 120, 130], changes=[100, (500, 600)], n_rows=1000, tolerance=50)
    >>> result.found, result.missed, result.false_alarms, result.repeats, result.mean_delay
    (1, 1, 1, 1, 20.0)
    """
    n_rows = parameters.whole_number("n_rows", n_rows, 0)
    tolerance = parameters.whole_number("tolerance", tolerance, 0)
    rows = rows_of(alarms)
    windows = sorted((start, end + tolerance) for start, end in map(span, changes))
    latest = max([*rows, *(start for start, _ in windows)], default=-1)
    if latest >= n_rows:
        raise ValueError(f"an alarm or change at row {latest:,} is beyond the {n_rows:,} rows")

    delays: dict[int, int] = {}
    false_alarms = 0
    for row in rows:
        holding = [i for i, (start, end) in enumerate(windows) if start <= row <= end]
        if waiting := [i for i in holding if i not in delays]:
            delays[waiting[-1]] = row - windows[waiting[-1]][0]
        false_alarms += not holding

    stable_rows, covered_to = n_rows, 0
    for start, end in windows:
        stop = max(min(end + 1, n_rows), covered_to)
        stable_rows -= stop - max(start, covered_to)
        covered_to = stop
    found = len(delays)
    repeats = len(rows) - found - false_alarms
    return Score(
        found, len(windows) - found, false_alarms, repeats, sum(delays.values()), stable_rows
    )
