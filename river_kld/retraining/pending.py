"""Predictions that wait for their labels, so that experts are judged on what they said then."""

import contextlib
import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_MOST_PENDING = 4000
_SAME_ROW = 0.3  # Of the distance to other rows. A scaler moves a row by far less.
_DELAY_RATE = 0.05


class Prediction(NamedTuple):
    row: int  # The wrapper's count of labels, when it was made.
    numbers: list[int]  # Of the experts.
    opinions: list[Any]
    blend: Any


@dataclass(slots=True)
class Pending:
    """A label finds its prediction by the row's values."""

    STORED = "predictions delay unmatched last_key nearest_row"

    predictions: dict[Any, tuple[Any, ...]] = field(default_factory=dict)
    delay: float = 0.0  # By about how many rows labels are late.
    unmatched: int = 0  # Labels on end that found none, though some were waiting.
    last_key: Any = None  # Of the latest labelled row.
    nearest_row: int = 0  # When the prediction nearest to it was made.

    @property
    def is_late(self) -> bool:
        return self.delay > 1

    def file(self, x: Any, prediction: Prediction) -> None:
        if len(self.predictions) >= _MOST_PENDING:  # Some then last for any delay.
            self.predictions = dict(list(self.predictions.items())[1::2])
        self.predictions[_key(x)] = tuple(prediction)

    def take(self, x: Any, now: int) -> Prediction | None:
        key, are_any_waiting = _key(x), bool(self.predictions)
        found = self.predictions.pop(key, None)
        if found is None and are_any_waiting:
            found = self.predictions.pop(self._nearly(key), None)
        self.last_key = key
        if found is None and are_any_waiting:
            # Its row was predicted before the waiting ones were, or not at all.
            self.unmatched += 1
            self.delay = max(self.delay, min(self.unmatched, len(self.predictions)))
            return None
        prediction = None if found is None else Prediction(*found)
        self.unmatched = 0
        self.delay += _DELAY_RATE * ((now - prediction.row if prediction else 0) - self.delay)
        return prediction

    def _nearly(self, key: Any) -> Any:
        """The key that this one was, before a scaler in front of the wrapper learned more rows.

        A prompt label is for the latest prediction. A late one may be near another by chance,
        but hardly just after the one that the last label was nearest to.
        """
        latest, distance = next(reversed(self.predictions)), functools.partial(math.dist, key)
        with contextlib.suppress(TypeError, ValueError):  # They are not all numbers.
            near = _SAME_ROW * max(distance(latest), distance(self.last_key or latest))
            if not self.is_late and distance(latest) <= near:
                return latest
            nearest = min(self.predictions, key=distance)
            previous, self.nearest_row = self.nearest_row, self.predictions[nearest][0]
            if distance(nearest) <= near and self.nearest_row - previous == 1:
                return nearest
        return None


def _key(x: Any) -> Any:
    """The label may come with a copy of the row. One that cannot be hashed is found by its text."""
    key = tuple(x.values()) if type(x) is dict else x
    try:
        hash(key)
    except TypeError:
        return repr(key)
    return key
