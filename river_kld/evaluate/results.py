"""What a comparison has found, as numbers and as a table."""

import math
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..common import parameters
from . import table
from .scores import Score, interval

_COUNTS = "found", "missed", "false_alarms", "repeats", "mean_delay"
_RATIOS = "precision", "recall", "f1", "false_alarm_rate"
_HIGHER_IS_BETTER = "found", "precision", "recall", "f1", "accuracy"
_SHORT = {"false_alarms": "false", "mean_delay": "delay", "false_alarm_rate": "false/row"}


@dataclass(frozen=True)
class Result:
    """One detector on one stream. `scores` and `alarms` have an entry for each trial.

    If the detector cannot take this stream, `not_applicable` says why, and there are no trials.
    """

    stream: str
    detector: str
    score: Score
    accuracy: float | None
    mae: float | None
    seconds: float
    alarms: list[list[int]]
    scores: list[Score]
    not_applicable: str | None = None

    def as_row(self) -> dict[str, Any]:
        figures = {name: getattr(self.score, name) for name in _COUNTS + _RATIOS}
        figures |= {"accuracy": self.accuracy, "mae": self.mae, "seconds": self.seconds}
        figures["trials"] = len(self.scores)
        for name, highest in (("mean_delay", math.inf), ("f1", 1.0)):
            ends = interval(self.scores, name, highest) if len(self.scores) > 1 else (None, None)
            figures[f"{name}_low"], figures[f"{name}_high"] = ends
        figures = dict.fromkeys(figures) if self.not_applicable else figures
        names = {"stream": self.stream, "detector": self.detector}
        return names | figures | {"not_applicable": self.not_applicable}


@dataclass(frozen=True)
class Ranks:
    """Each detector's mean rank over the streams, where 1 is best, and Friedman's test of them.

    The test needs three detectors and two streams, and is NaN otherwise.
    """

    by: str
    mean: dict[str, float]
    statistic: float
    p_value: float

    def __str__(self) -> str:
        ranks = ", ".join(f"{table.cell(name)} {rank:.2f}" for name, rank in self.mean.items())
        test = "" if math.isnan(self.p_value) else f" (Friedman's p = {self.p_value:.2g})"
        return f"Mean rank by {_SHORT.get(self.by, self.by)}: {ranks}{test}"


@dataclass(frozen=True)
class Comparison:
    """The results of `compare`, pooled over seeds. It prints as a table."""

    results: list[Result]

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [result.as_row() for result in self.results]

    def to_frame(self, backend: Any = "pandas") -> Any:
        """The table as a dataframe of `"pandas"`, `"polars"` or `"pyarrow"`."""
        rows = self.rows
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        return nw.from_dict(columns, backend=backend).to_native()

    def ranks(self, by: str = "f1") -> Ranks:
        """Of the detectors that apply to every stream. Finding no change ranks last by delay."""
        from scipy import stats  # Slow to import.

        parameters.one_of("by", by, *_COUNTS, *_RATIOS, "accuracy", "mae", "seconds")
        left_out = {result.detector for result in self.results if result.not_applicable}
        figures: dict[str, list[Any]] = {}
        for row in self.rows:
            if row["detector"] not in left_out:
                figures.setdefault(row["detector"], []).append(row[by])
        if not figures:
            return Ranks(by, {}, math.nan, math.nan)
        costs = np.array(list(figures.values()), float) * (-1 if by in _HIGHER_IS_BETTER else 1)
        # F1 is undefined where there was nothing to find and nothing was raised.
        ranks = stats.rankdata(np.nan_to_num(costs, nan=-np.inf if by == "f1" else np.inf), axis=0)
        is_testable = len(ranks) > 2 and ranks.shape[1] > 1 and np.ptp(ranks) > 0
        test = stats.friedmanchisquare(*ranks) if is_testable else (math.nan, math.nan)
        mean = sorted(zip(figures, ranks.mean(axis=1).tolist()), key=lambda pair: pair[1])
        return Ranks(by, dict(mean), *map(float, test))

    def _shown(self) -> list[dict[str, Any]]:
        rows = self.rows
        has_trials = any((row["trials"] or 0) > 1 for row in rows)
        for row in rows:
            for name in ("mean_delay", "f1"):
                low, high = row.pop(f"{name}_low"), row.pop(f"{name}_high")
                if low is not None and not math.isnan(low):
                    row[name] = "{} [{}, {}]".format(*map(table.cell, (row[name], low, high)))
            row["trials"] = row["trials"] if has_trials else None
            row["not applicable"] = row.pop("not_applicable")
        return [{_SHORT.get(name, name): value for name, value in row.items()} for row in rows]

    def _footer(self) -> list[str]:
        if len({result.stream for result in self.results}) < 2:
            return []
        return [str(each) for each in map(self.ranks, ("f1", "mean_delay")) if len(each.mean) > 1]

    def __repr__(self) -> str:
        return "\n".join([table.as_text(self._shown()), *self._footer()])

    def _repr_html_(self) -> str:
        return table.as_html(self._shown(), self._footer())
