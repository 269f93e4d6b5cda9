"""Several detectors over several streams and seeds."""

import collections
import itertools
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
from river import drift
from river.datasets.base import REG

from .. import parameters
from ..datasets import Change, DriftStream
from ..datasets.base import restartable
from ..hosting import checked_detector, takes_rows
from . import table
from .runs import Run
from .scores import Score, score

_QUIET_SECONDS = 2


@dataclass(frozen=True)
class Result:
    """One detector on one stream. `alarms` has a list of rows for each seed."""

    stream: str
    detector: str
    score: Score
    accuracy: float | None
    mae: float | None
    seconds: float
    alarms: list[list[int]]

    def as_row(self) -> dict[str, Any]:
        counts = ("found", "missed", "false_alarms", "repeats", "mean_delay")
        ratios = ("precision", "recall", "f1", "false_alarm_rate")
        metrics = {name: getattr(self.score, name) for name in counts + ratios}
        rest = {"accuracy": self.accuracy, "mae": self.mae, "seconds": self.seconds}
        return {"stream": self.stream, "detector": self.detector} | metrics | rest


@dataclass(frozen=True)
class Comparison:
    """The results of `compare`, pooled over seeds. It prints as a table."""

    results: list[Result]

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [result.as_row() for result in self.results]

    def to_frame(self, backend: Any = "pandas") -> Any:
        """The table as a dataframe of `"pandas"`, `"polars"` or `"pyarrow"`."""
        return nw.from_dicts(self.rows, backend=backend).to_native()

    def __repr__(self) -> str:
        short = {"false_alarms": "false", "mean_delay": "delay", "false_alarm_rate": "false/row"}
        return table.as_text([{short.get(k, k): v for k, v in row.items()} for row in self.rows])

    def _repr_html_(self) -> str:
        return table.as_html(self.rows)


def compare(
    detectors: Mapping[str, Any] | Sequence[Any],
    streams: Any,
    seeds: Iterable[int] | None = None,
    model: Any = None,
    tolerance: int = 1000,
    timer: int | None = None,
    feed: str = "auto",
    progress: bool = True,
) -> Comparison:
    """Run fresh clones of detectors over streams, and score their alarms.

    Parameters
    ----------
    detectors
        Ours or River's, as a list or by name.
    streams
        One stream, a list, or a dict by name. Each is a finite dataset or a list of `(x, y)`, whose
        `changes` are taken as the truth, or a `(stream, changes)` pair.
    seeds
        Each stream that has a seed is drawn once for each of these.
    model
        It learns beside each detector and is reset at each alarm. If a detector needs errors, the
        default is a Hoeffding tree. On unlabelled rows such a detector watches each feature.
    tolerance
        How many rows after a change an alarm still counts as finding it.
    timer
        Adds a baseline that alarms every so many rows, whatever the data.
    feed
        `"errors"` gives the model's errors to the KLDs as well.
    progress
        Whether a run of over two seconds shows a bar on standard error.

    Examples
    --------
    >>> from river import drift
    >>> from river_kld import KLD, datasets
    >>> stream = datasets.Synthetic("sine", concept_length=1000, n_concepts=3)
    >>> [row["found"] for row in compare([KLD(), drift.ADWIN()], stream).rows]
    [2, 2]
    """
    parameters.one_of("feed", feed, "auto", "errors")
    parameters.whole_number("tolerance", tolerance, 0)
    named = {name: checked_detector(each, False) for name, each in _named(detectors).items()}
    if timer is not None:
        every = parameters.whole_number("timer", timer, 1)
        named[f"every {every:,} rows"] = drift.DummyDriftDetector(t_0=every)
    needs_errors = feed == "errors" or not all(map(takes_rows, named.values()))
    sources = _named(streams if isinstance(streams, list | Mapping) else [streams])
    seeds = None if seeds is None else list(seeds)

    results, started = [], time.monotonic()
    pairs = list(itertools.product(sources.items(), named.items()))
    for done, ((stream_name, source), (name, detector)) in enumerate(pairs, 1):
        runs, total = [], Score()
        for stream, changes in _draws(source, seeds):
            run = Run(detector, _model_for(stream, model, needs_errors), feed)
            collections.deque(run.over(stream), maxlen=0)
            total += score(run.alarms, changes, run.rows, tolerance)
            runs.append(run)
        results.append(_pooled(stream_name, name, total, runs))
        if progress and time.monotonic() - started > _QUIET_SECONDS:
            bar = f"\r[{'#' * (30 * done // len(pairs)):30}] {done}/{len(pairs)}"
            print(bar, end="\n" * (done == len(pairs)), file=sys.stderr, flush=True)
    return Comparison(results)


def _named(items: Mapping[str, Any] | Sequence[Any]) -> dict[str, Any]:
    if isinstance(items, Mapping):
        return {str(name): item for name, item in items.items()}
    named: dict[str, Any] = {}
    for item in items:
        kind = getattr(item, "family", type(item[0] if isinstance(item, tuple) else item).__name__)
        numbered = (f"{kind} {n}" for n in itertools.count(2))
        named[next(n for n in itertools.chain([kind], numbered) if n not in named)] = item
    return named


def _draws(source: Any, seeds: list[int] | None) -> list[tuple[Any, list[Change]]]:
    stream, changes = source if isinstance(source, tuple) else (source, None)
    if getattr(restartable(stream), "n_samples", 0) is None:
        raise ValueError("a stream never ends; pass list(stream.take(n)) or a datasets.Chain")
    draws = [stream]
    if seeds and isinstance(stream, DriftStream) and hasattr(stream, "seed"):
        draws = [stream.with_seed(seed) for seed in seeds]
    return [(d, getattr(d, "changes", []) if changes is None else changes) for d in draws]


def _model_for(stream: Any, model: Any, needs_errors: bool) -> Any:
    y = next((sample[1] for sample in itertools.islice(stream, 100) if sample[1] is not None), None)
    if y is None:
        return None
    if model is not None or not needs_errors:
        return model
    from river import tree  # Slow to import.

    is_regression = getattr(stream, "task", None) == REG or (isinstance(y, float) and y % 1 != 0)
    return tree.HoeffdingTreeRegressor() if is_regression else tree.HoeffdingTreeClassifier()


def _pooled(stream: str, detector: str, total: Score, runs: list[Run]) -> Result:
    accuracy = mae = None
    if predictions := sum(run.predictions for run in runs):
        loss = sum(run.loss for run in runs) / predictions
        accuracy, mae = (None, loss) if runs[0].is_regression else (1 - loss, None)
    alarms = [[alarm.index for alarm in run.alarms] for run in runs]
    return Result(stream, detector, total, accuracy, mae, sum(run.seconds for run in runs), alarms)
