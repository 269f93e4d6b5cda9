"""A record of one run, row by row, for pictures."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from numbers import Real
from typing import Any

import numpy as np

from ..common.hosting import checked_detector
from ..datasets import Change
from ..kld import KLD
from ..report import Drift
from ..rows.codebook import Codebook
from ..rows.detector import RowDetector
from ..rows.embeddings import flat_row
from ..rows.mappings import INDEX, as_mapping
from ..rows.tables import VALUE
from .learners import default_model, task_of
from .runs import Run, needs_errors
from .streams import Stream


@dataclass(frozen=True)
class Trace:
    """One run of a detector. All but `drifts` and `changes` have an entry for each row.

    Attributes
    ----------
    statistic, threshold
        The detector's, after the row, or NaN if it has none.
    drifts, changes
        Its alarms, and the stream's true changes.
    rows, labels
        The data. A single value is the feature `"value"`.
    expected
        What a KLD that watches the features expected of each number.
    times
        From the rows' first datetime feature, or None.
    """

    statistic: list[float] = field(repr=False)
    threshold: list[float] = field(repr=False)
    drifts: list[Drift]
    changes: list[Change]
    rows: list[dict[Hashable, Any]] = field(repr=False, default_factory=list)
    labels: list[Any] = field(repr=False, default_factory=list)
    expected: list[dict[Hashable, float]] = field(repr=False, default_factory=list)
    times: list[datetime | None] = field(repr=False, default_factory=list)


def trace(detector: Any, stream: Any, model: Any = None) -> Trace:
    """Run a clone of a detector over a stream, in any form that `compare` takes, for `plot`.

    A detector that cannot take rows gets the errors of `model`, by default a Hoeffding tree.
    """
    checked_detector(detector, False)
    source = Stream.of(list(stream) if isinstance(stream, Iterator) else stream)
    task = task_of(source)
    if model is None and task and needs_errors(detector, "auto"):
        model = default_model(task)
    run = Run(detector, model, task)
    is_ours = isinstance(detector, RowDetector)
    codebook = Codebook("auto", detector._codebook.ignored if is_ours else [])
    record = Trace([], [], run.alarms, source.changes)
    for x, y in run.over(source):
        row = {VALUE: x} if (given := as_mapping(x)) is None else flat_row(given, codebook.ignored)
        dated = {INDEX: source.times[run.rows - 1]} if source.times and given is None else row
        with codebook:
            record.times.append(codebook.time_of(np.array([codebook.clock_of(dated, {})])))
        record.rows.append(dict(row))
        record.labels.append(y)
        record.statistic.append(_number(run.detector, "statistic"))
        record.threshold.append(_number(run.detector, "threshold"))
        record.expected.append(run.detector._expected() if isinstance(detector, KLD) else {})
    return record


def _number(detector: Any, name: str) -> float:
    value = getattr(detector, name, None)
    return float(value) if isinstance(value, Real) else math.nan
