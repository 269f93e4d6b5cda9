"""Runs any detector over any stream."""

import collections
import copy
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from river import base

from ..classic.detector import ClassicKLD
from ..common.hosting import asks_for_features, drift_of, takes_rows, wants_hits
from ..common.models import accepted, keywords_of, last_step, untrained
from ..report import Drift
from ..rows.codes import MISSING, as_number, is_missing
from ..rows.detector import RowDetector
from ..rows.mappings import single_value
from .streams import Stream


class NotApplicable(ValueError):
    """The detector would be scored on input that it was not made for."""


def needs_errors(detector: Any, feed: str) -> bool:
    return feed == "errors" or not (takes_rows(detector) or asks_for_features(detector))


def fresh(detector: Any) -> Any:
    try:
        return detector.clone()
    except AttributeError:  # A user's own may have no `clone`, or not keep its parameters.
        return copy.deepcopy(detector)


@dataclass
class Run:
    """A fresh clone of a detector, and perhaps of a model, which is reset at each alarm.

    A detector that cannot take rows gets the model's errors, or without labels, one clone of it
    watches each numeric feature. `task` is that of `learners.task_of`.
    """

    detector: Any
    model: Any
    task: str | None
    feed: str = "auto"
    alarms: list[Drift] = field(default_factory=list)
    rows: int = 0
    predictions: int = 0
    loss: float = 0.0
    seconds: float = 0.0

    def __post_init__(self) -> None:
        self._blank, self.detector = self.detector, fresh(self.detector)
        self._template = self.model = untrained(self.model) if self.task else None
        self._reset_model()
        self._keywords = keywords_of(self.model, "learn_one")
        self.is_regression = (
            self.task == "numeric"
            if self.model is None
            else isinstance(last_step(self.model), base.Regressor)
        )
        self._takes_rows = not needs_errors(self.detector, self.feed)
        self._takes_labels = takes_rows(self.detector)
        self._takes_bits = isinstance(self.detector, base.BinaryDriftDetector)
        self._inverts = wants_hits(self.detector)
        self._by_feature: dict[Any, Any] = collections.defaultdict(lambda: fresh(self._blank))

    def _reset_model(self) -> None:
        self.model = None if self._template is None else self._template.clone()

    def over(self, stream: Stream) -> Iterator[tuple[Any, Any]]:
        """Take the stream's rows, and yield each afterwards."""
        if self.is_regression and self._takes_bits:
            raise NotApplicable("it takes right-or-wrong bits, and a regression has none")
        if self.is_regression and self._takes_rows and isinstance(self.detector, ClassicKLD):
            raise NotApplicable("it takes classes, and a regression has none")
        if stream.header and self._takes_rows and isinstance(self.detector, RowDetector):
            self.detector.update_many(*stream.header)  # Which columns are categorical.
        has_watched = self._takes_rows
        for x, y, *keywords in stream.samples:
            start = time.perf_counter()
            has_watched |= self._step(x, y, keywords[0] if keywords else {})
            self.seconds += time.perf_counter() - start
            self.rows += 1
            yield x, y
        if not has_watched:
            raise NotApplicable("it takes numbers, and the stream has none")

    def _step(self, x: Any, y: Any, keywords: dict[str, Any]) -> bool:
        """Whether a detector got anything."""
        is_scored = self.model is not None and not is_missing(y)
        error = self._test_then_train(x, y, keywords) if is_scored else None
        if self._takes_rows:
            self.detector.update(x, y) if self._takes_labels else self.detector.update(x)
        elif self.task is None and isinstance(x, Mapping):
            return self._watch_each_feature(x)
        elif (value := error if self.task else self._value(x)) is None:
            return False
        else:
            self.detector.update(not value if self._inverts else value)
        if self.detector.drift_detected:
            self.alarms.append(
                drift_of(self.detector, self.rows, "errors" if self.task else "value")
            )
            self._reset_model()
        return True

    def _value(self, x: Any) -> Any:
        value = x if type(x) is bool else single_value(x)
        if is_missing(x):
            return None
        if self._takes_bits and value not in (0, 1):
            raise NotApplicable("it takes right-or-wrong bits, and the values are not 0 or 1")
        return value

    def _test_then_train(self, x: Any, y: Any, keywords: dict[str, Any]) -> Any:
        y = as_number(y) if self.is_regression and isinstance(y, str) else y
        prediction = self.model.predict_one(x)
        error = abs(y - (prediction or 0.0)) if self.is_regression else bool(prediction != y)
        self.model.learn_one(x, y, **(keywords and accepted(keywords, self._keywords)))
        self.predictions += 1
        self.loss += error
        return error

    def _watch_each_feature(self, x: Mapping[Any, Any]) -> bool:
        if self._takes_bits:
            raise NotApplicable("it takes a model's errors, and the rows have no labels")
        numbers = {name: code for name in x if (code := as_number(x[name])) not in (None, MISSING)}
        for name, value in numbers.items():
            self._by_feature[name].update(value)
            if self._by_feature[name].drift_detected:
                self.alarms.append(Drift(self.rows, "features", features={name: 1.0}))
                self._by_feature.clear()
                break
        return bool(numbers)
