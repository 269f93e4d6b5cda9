"""Predictions that wait for their labels, so that experts are judged on what they said then."""

import functools
import itertools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_MOST_PENDING = 4000
_SAME_ROW = 0.3  # Of the distance to other rows. A scaler moves a row by far less.
_SEARCHED = 32  # Of the oldest predictions.
_DELAY_RATE = 0.05


class Prediction(NamedTuple):
    row: int  # The wrapper's count of labels, when it was made.
    numbers: list[int]  # Of the experts.
    opinions: list[Any]
    blend: Any


@dataclass(slots=True)
class Pending:
    """A label finds its prediction by the row's values."""

    STORED = "predictions delay unmatched last_key next_place"

    predictions: dict[Any, tuple[Any, ...]] = field(default_factory=dict)
    delay: float = 0.0  # By about how many rows labels are late.
    unmatched: int = 0  # Labels on end that found none, though some were waiting.
    last_key: Any = None  # Of the latest labelled row.
    next_place: int = 0  # Among the oldest predictions, just after the one nearest to that row.

    @property
    def is_late(self) -> bool:
        return self.delay > 1

    @property
    def are_due(self) -> bool:
        """Whether labels are late, and those of the waiting predictions are yet to come."""
        return self.is_late and self.unmatched <= self.delay + _SEARCHED

    def file(self, x: Any, prediction: Prediction) -> None:
        if len(self.predictions) >= _MOST_PENDING:  # Some then last for any delay.
            self.predictions = dict(list(self.predictions.items())[1::2])
        self.predictions[_key(x)] = tuple(prediction)

    def take(self, x: Any, now: int, unanswered: int) -> Prediction | None:
        """No label is later than the number of `unanswered` calls to predict."""
        key = _key(x)
        found = self.predictions.pop(key, None)
        is_sought = found is None and self.predictions and (unanswered > 1 or self.is_late)
        if is_sought:
            found = self._take_nearest(key)
        self.last_key = key
        if is_sought and found is None:
            # Its row was predicted before the waiting ones were, or not at all.
            self.unmatched += 1
            self.delay = max(self.delay, min(self.unmatched, len(self.predictions), unanswered))
            return None
        prediction = None if found is None else Prediction(*found)
        self.unmatched = 0
        self.delay += _DELAY_RATE * ((now - prediction.row if prediction else 0) - self.delay)
        return prediction

    def _take_nearest(self, key: Any) -> tuple[Any, ...] | None:
        """For a row that a scaler in front of the wrapper has moved since it was predicted.

        A prompt label is for the latest prediction, and a late one for one of the oldest. It may
        be near one by chance, but hardly just after the one that the last label was nearest to.
        """
        latest, distance = next(reversed(self.predictions)), functools.partial(_distance, key)
        near = _SAME_ROW * max(distance(latest), distance(self.last_key or latest))
        if not self.is_late and distance(latest) < near:
            return self.predictions.pop(latest)
        oldest = list(itertools.islice(self.predictions, _SEARCHED))
        nearest = min(oldest, key=distance)
        expected, place = self.next_place, oldest.index(nearest)
        if distance(nearest) >= near or not 0 <= place - expected <= 1:
            self.next_place = place + 1
            return None
        for passed in oldest[:place]:
            del self.predictions[passed]
        self.next_place = 0
        return self.predictions.pop(nearest)


def _distance(a: Any, b: Any) -> float:
    """Between two rows' numbers. It is infinite if the rows differ in anything else."""
    if type(a) is not tuple or type(b) is not tuple or len(a) != len(b):
        return math.inf
    squares = 0.0
    for one, other in zip(a, b):
        if isinstance(one, float) and isinstance(other, float):
            squares += (one - other) * (one - other) if one == one and other == other else 0
        elif one != other:
            return math.inf
    return math.sqrt(squares)


def _key(x: Any) -> Any:
    """The label may come with a copy of the row. One that cannot be hashed is found by its text."""
    key = tuple(x.values()) if type(x) is dict else x
    try:
        hash(key)
    except TypeError:
        return repr(key)
    return key
