"""A record of one run, row by row, for pictures."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from ..datasets import Change
from ..report import Drift
from ..rows.codebook import Codebook
from ..rows.mappings import as_mapping
from ..rows.tables import VALUE
from .runs import Run


@dataclass(frozen=True)
class Trace:
    """One run of a detector. All but `drifts` and `changes` have an entry for each row.

    Attributes
    ----------
    statistic, threshold
        The detector's, after the row.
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


def trace(detector: Any, stream: Iterable[Any], model: Any = None) -> Trace:
    """Run a clone of one of this package's detectors over `(x, y)` pairs, for `plot`.

    EDDM and ACDDM need a `model`, unless `x` is already the error.
    """
    if not hasattr(detector, "statistic"):
        raise TypeError(f"{type(detector).__name__} has no `statistic` to trace; use compare")
    run, codebook = Run(detector, model), Codebook("auto", getattr(detector, "ignore", None) or [])
    record = Trace([], [], run.alarms, list(getattr(stream, "changes", [])))

    def recorded() -> Iterator[tuple[Any, Any]]:
        for x, y, *_ in stream:
            row = as_mapping(x)
            record.rows.append({VALUE: x} if row is None else dict(row))
            record.labels.append(y)
            with codebook:
                record.times.append(
                    codebook.time_of(np.array([codebook.clock_of(record.rows[-1], {})]))
                )
            yield x, y

    for _ in run.over(recorded()):
        record.statistic.append(run.detector.statistic)
        record.threshold.append(run.detector.threshold)
        record.expected.append(getattr(run.detector, "_expected", dict)())
    return record
