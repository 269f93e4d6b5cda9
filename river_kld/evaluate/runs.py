"""Runs any detector over any stream."""

import collections
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from river import base

from ..hosting import drift_of, takes_rows, wants_hits
from ..models import last_step, untrained
from ..report import Drift


@dataclass
class Run:
    """A fresh clone of a detector, and perhaps of a model, which is reset at each alarm.

    A detector that cannot take rows gets the model's errors, or without labels, one clone of it
    watches each numeric feature.
    """

    detector: Any
    model: Any = None
    feed: str = "auto"
    alarms: list[Drift] = field(default_factory=list)
    rows: int = 0
    predictions: int = 0
    loss: float = 0.0
    seconds: float = 0.0

    def __post_init__(self) -> None:
        self.detector = self.detector.clone()
        self._template = untrained(self.model)
        self.model = None if self.model is None else self._template.clone()
        self.is_regression = isinstance(last_step(self.model), base.Regressor)
        self._takes_rows = self.feed != "errors" and takes_rows(self.detector)
        self._inverts = wants_hits(self.detector)
        self._by_feature: dict[Any, Any] = collections.defaultdict(self.detector.clone)

    def over(self, stream: Iterable[Any]) -> Iterator[None]:
        """Take the stream's rows, pausing after each."""
        for x, y, *_ in stream:
            start = time.perf_counter()
            self._step(x, y)
            self.seconds += time.perf_counter() - start
            self.rows += 1
            yield

    def _step(self, x: Any, y: Any) -> None:
        error = None if y is None or self.model is None else self._test_then_train(x, y)
        if self._takes_rows:
            self.detector.update(x, y)
        elif error is not None or not isinstance(x, Mapping):
            value = x if error is None else error
            self.detector.update(not value if self._inverts else value)
        elif y is not None:
            raise ValueError(f"{self.detector} watches a model's errors, so pass a model")
        else:
            return self._watch_each_feature(x) if self.model is None else None
        if self.detector.drift_detected:
            self.alarms.append(drift_of(self.detector, self.rows, "errors"))
            self.model = None if self.model is None else self._template.clone()

    def _test_then_train(self, x: Any, y: Any) -> Any:
        prediction = self.model.predict_one(x)
        error = abs(y - prediction) if self.is_regression else bool(prediction != y)
        self.model.learn_one(x, y)
        self.predictions += 1
        self.loss += error
        return error

    def _watch_each_feature(self, x: Mapping[Any, Any]) -> None:
        for name, value in x.items():
            if isinstance(value, Real) and value == value:
                self._by_feature[name].update(value)
                if self._by_feature[name].drift_detected:
                    self.alarms.append(Drift(self.rows, "features", features={name: 1.0}))
                    return self._by_feature.clear()
