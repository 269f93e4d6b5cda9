"""The wrappers' `learn_many` and `predict_many`, for models that have them."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..common.models import accepted
from ..numerics.arrays import as_vector
from ..rows.codes import is_missing
from ..rows.detector import RowDetector
from .core import Alarm, Retraining
from .optional import if_the_model_has_it
from .rows import POSITION, Row


class BatchRetraining(Retraining):
    @if_the_model_has_it
    def predict_many(self, X: Any, **kwargs: Any) -> Any:
        if not self.is_racing or not len(X):
            return self.model.predict_many(X, **accepted(kwargs, self._keywords["predict_many"]))
        predictions = [self.predict_one(x, **kwargs) for x in rows_of(X)]
        return like(X, {"": predictions})[""]

    @if_the_model_has_it
    def learn_many(self, X: Any, y: Any, **kwargs: Any) -> None:
        """Each model learns the batch at once, and challengers start at its end."""
        if not self._rows:
            self._check_kind()
        inputs, labels, first = rows_of(X), as_vector(y, "y").tolist(), self._rows
        if len(labels) != len(inputs):
            raise ValueError(f"X has {len(inputs):,} rows, but y has {len(labels):,}")
        feeds_rows = self._feeds_rows and not any(map(self._is_text, inputs[:1]))
        alarms = self._feed_rows(X, inputs, labels) if feeds_rows else []
        kwargs = accepted(kwargs, self._keywords["learn_many"])
        weights = np.broadcast_to(kwargs.get("w", 1), len(labels)).tolist()
        # Some of River's naive Bayes models turn the labels of a batch into text.
        is_text = bool(inputs) and isinstance(self.model.predict_one(inputs[0]), str)
        rows: list[Row] = [
            (first + i, x, str(label) if is_text else label, {"w": w} if "w" in kwargs else {}, 0.0)
            for i, (x, label, w) in enumerate(zip(inputs, labels, weights))
            if not is_missing(label)
        ]
        try:
            if len(rows) < len(labels):
                labelled = [row[POSITION] - first for row in rows]
                X, y = _picked(X, labelled), _picked(y, labelled)
                kwargs = {name: _picked(each, labelled) for name, each in kwargs.items()}
            if rows:
                self._learn_batch(X, y, kwargs, rows, None if feeds_rows else alarms)
        finally:
            self._rows = first + len(labels)
            self._unanswered = max(self._unanswered - len(labels), 0)
            if alarms:
                self._adapt(alarms)

    def _feed_rows(self, X: Any, inputs: list[Any], labels: list[Any]) -> list[Alarm]:
        detector, first = self.detector, self._rows
        if isinstance(detector, RowDetector):
            offset = first - detector._rows
            drifts = detector.update_many(X, labels)
            return [self._alarm(True, drift.index + offset, drift) for drift in drifts]
        alarms = []
        for position, (x, label) in enumerate(zip(inputs, labels), first):
            detector.update(x, label)
            alarms += [self._alarm(True, position)] if detector.drift_detected else []
        return alarms

    def _learn_batch(
        self, X: Any, y: Any, keywords: dict[str, Any], rows: list[Row], alarms: list[Alarm] | None
    ) -> None:
        """With a list for `alarms`, the detector gets the errors, and its alarms are added."""
        ensemble, has_error_runs = self._ensemble, False
        if models := [expert.model for expert in ensemble.pool.experts]:
            scored = (self._scored_prediction(x, label, own) for _, x, label, own, _ in rows)
            predictions = list(map(self._leaders_prediction, scored))
        else:
            predictions = [self.model.predict_one(x) for _, x, _, _, _ in rows]
        for model in models or [self.model]:
            model.learn_many(X, y, **keywords)
        for (position, x, label, own, error), prediction in zip(rows, predictions):
            if alarms is not None:
                error = self._feed_error(prediction, label)
            self._buffer.append((position, x, label, own, error))
            if alarms is not None and self.detector.drift_detected:
                alarms.append(self._alarm(False, position))
            if not models:
                has_error_runs = ensemble.error_runs.add(self._judge.note(prediction, label))
        if models:
            self.model = ensemble.move_on(self.model, self._buffer, len(rows))
        elif has_error_runs:
            ensemble.add_short_memory(self.model, self._buffer)


def rows_of(X: Any) -> list[Any]:
    """Of a frame, or of a series of texts."""
    data = nw.from_native(X, eager_only=True, allow_series=True)
    return data.to_list() if isinstance(data, nw.Series) else list(data.iter_rows(named=True))


def like(X: Any, columns: dict[Any, list[Any]]) -> Any:
    """A frame of the same library, and with the same index. Only pandas has names of any type."""
    data = nw.from_native(X, eager_only=True, allow_series=True)
    index = nw.maybe_get_index(data)
    named = {str(name) if index is None else name: values for name, values in columns.items()}
    frame = nw.from_dict(named, backend=data.implementation).to_native()
    return frame if index is None else frame.set_axis(index)


def _picked(data: Any, rows: list[int]) -> Any:
    """Of a frame, a series or an array. Anything else is the same for all rows."""
    data = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    return (
        nw.to_native(data[rows], pass_through=True)
        if hasattr(data, "shape") and data.shape
        else data
    )
