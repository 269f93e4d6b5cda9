"""What the retraining classifier and regressor share."""

import collections
import copy
import dataclasses
import inspect
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from river import base

from .. import parameters
from ..checkpoint.schema import from_plain, to_plain
from ..hosting import (
    Notifying,
    OnDrift,
    checked_detector,
    drift_of,
    last_step,
    takes_rows,
    wants_hits,
)
from ..kld import KLD
from ..report import Drift
from ..rows.codes import is_missing
from .race import RECALLED, REHEARSING, Race

BUFFERED_ROWS = 2000
STORED_MODELS = 4
RECENT_DRIFTS = 100
_AUDITION_ROWS = 200
_REHEARSALS = 6  # Earlier rows for each new one.
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples cover the rows evenly, with no random state to store.


class _Row(NamedTuple):
    position: int
    x: Any
    y: Any
    options: dict[str, Any]
    error: float


class Retraining(base.Wrapper, Notifying):  # type: ignore[type-arg]  # Not generic in every River.
    """Feeds a detector, and at each alarm races the current model against challengers."""

    _TARGET: ClassVar[str]

    def __init__(
        self, model: Any, detector: Any = None, feed: str = "auto", on_drift: OnDrift | None = None
    ) -> None:
        super().__init__(on_drift)
        if isinstance(model, type) or not hasattr(model, "predict_one"):
            raise TypeError(
                f"model must be an instance of a River model or pipeline, got {model!r}"
            )
        self.model = model
        self.feed = parameters.one_of("feed", feed, "auto", "rows", "errors")
        if detector is None:
            detector = KLD(watch="concept", target=self._TARGET)
        self.detector = checked_detector(detector, must_take_rows=feed == "rows")
        self._feeds_rows = feed != "errors" and takes_rows(detector)
        self._inverts_errors = wants_hits(detector)
        self._takes_weights = _takes_weights(model)
        self._rows = 0
        self._buffer: collections.deque[_Row] = collections.deque(maxlen=BUFFERED_ROWS)
        self._drifts: collections.deque[Drift] = collections.deque(maxlen=RECENT_DRIFTS)
        self._stored: list[Any] = []
        self._recalled = 0  # Which of the stored models has a copy in the race.
        self._race: Race | None = None

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    @property
    def drifts(self) -> list[Drift]:
        """The last 100 alarms, oldest first."""
        return list(self._drifts)

    @property
    def is_racing(self) -> bool:
        """Whether several models are being trained. `model` is then the one in the lead."""
        return self._race is not None

    @abstractmethod
    def _loss(self, y: Any, prediction: Any) -> float:
        """The error of one prediction."""

    @abstractmethod
    def predict_one(self, x: Any, **kwargs: Any) -> Any: ...

    def learn_one(self, x: Any, y: Any, **kwargs: Any) -> None:
        if not self._takes_weights:
            kwargs.pop("w", None)
        is_labelled = type(y) in (bool, int) or not is_missing(y)
        # A row of raw text has no features to watch.
        feeds_rows = self._feeds_rows and (self.feed == "rows" or not isinstance(x, str))
        error = 0.0
        if feeds_rows:
            self.detector.update(x, y)
        elif is_labelled:
            error = self._loss(y, self.predict_one(x))
            self.detector.update(not error if self._inverts_errors else error)
        self._rows += 1
        try:
            if is_labelled:
                self._learn_row(x, y, kwargs, error)
        finally:  # The model may refuse the very row that raised the alarm.
            if (feeds_rows or is_labelled) and self.detector.drift_detected:
                self._adapt(feeds_rows)

    def _learn_row(self, x: Any, y: Any, kwargs: dict[str, Any], error: float) -> None:
        kept = x.copy() if type(x) is dict else dict(x) if isinstance(x, Mapping) else x
        row = _Row(self._rows - 1, kept, y, kwargs, error)
        if self._race is None:
            self.model.learn_one(x, y, **kwargs)
        else:
            self._run(self._race, row)
        self._buffer.append(row)

    def _losses(self, models: list[Any], row: _Row) -> list[float]:
        weight = row.options.get("w", 1)
        return [weight * self._loss(row.y, model.predict_one(row.x)) for model in models]

    def _run(self, race: Race, row: _Row) -> None:
        losses = self._losses(race.models, row)
        for model in race.models:
            _learn(model, row)
        self._rehearse(race)
        race.score(losses)
        race.drop_losers()
        self.model = race.models[race.leader]
        if len(race.models) == 1:
            self._end(race)

    def _rehearse(self, race: Race) -> None:
        """Show one challenger rows of the new concept again: most online models learn slowly."""
        if REHEARSING not in race.lanes:
            return
        model = race.models[race.lanes.index(REHEARSING)]
        known = min(race.rows, len(self._buffer))
        for turn in range(race.rows * _REHEARSALS, (race.rows + 1) * _REHEARSALS):
            _learn(model, self._buffer[-1 - int(turn * _GOLDEN % 1 * known)])

    def _end(self, race: Race) -> None:
        self.model = race.models[race.survivor]
        if race.lanes[race.survivor] == RECALLED:  # It supersedes the model it was copied from.
            del self._stored[self._recalled]
        self._race = None

    def _adapt(self, feeds_rows: bool) -> None:
        drift = self._describe(feeds_rows)
        self._drifts.append(drift)
        try:
            self._start_race(drift)
        finally:
            self._notify([drift])

    def _start_race(self, drift: Drift) -> None:
        first = self._rows - 1 - (drift.index - (drift.onset or 0))
        changed = [row for row in self._buffer if row.position >= first]
        if self._race:
            self._end(self._race)
        self._stored = [*self._stored[1 - STORED_MODELS :], copy.deepcopy(self.model)]
        models = [self.model, self.model.clone(), self.model.clone()]
        if earlier := self._stored[:-1]:
            losses = [self._losses(earlier, row) for row in changed[-_AUDITION_ROWS:]]
            self._recalled = int(np.sum(losses, axis=0).argmin())
            models.append(copy.deepcopy(earlier[self._recalled]))
        self._race = race = Race(models, list(range(len(models))))
        for row in changed:
            race.score(self._losses(models, row))
            for challenger in models[1:]:
                _learn(challenger, row)
        self.model = models[race.leader]

    def _describe(self, feeds_rows: bool) -> Drift:
        """The detector's alarm, with an onset even if the detector gives none."""
        drift = drift_of(self.detector, self._rows - 1, "concept")
        if feeds_rows and drift.onset is not None:
            return drift
        if feeds_rows:  # ClassicKLD has compared the latest chunk with the one before it.
            return dataclasses.replace(
                drift, onset=max(drift.index + 1 - getattr(self.detector, "chunk_size", 100), 0)
            )
        errors = np.array([row.error for row in self._buffer], float)
        n_changed = _step_length(errors) if drift.onset is None else drift.index + 1 - drift.onset
        onset = self._buffer[-min(n_changed, len(errors))].position
        return dataclasses.replace(drift, index=self._rows - 1, kind="errors", onset=onset)

    def _save(self) -> dict[str, Any]:
        return {
            "rows": self._rows,
            "buffer": [tuple(row) for row in self._buffer],
            "drifts": [drift._fields() for drift in self._drifts],
            "stored": self._stored,
            "recalled": self._recalled,
            "race": to_plain(self._race),
        }

    def _load(self, state: dict[str, Any]) -> None:
        self._rows, self._recalled = state["rows"], state["recalled"]
        self._buffer.extend(_Row(*row) for row in state["buffer"])
        self._drifts.extend(map(Drift._from_fields, state["drifts"]))
        self._stored = list(state["stored"])
        self._race = from_plain(state["race"], Race)


def _learn(model: Any, row: _Row) -> None:
    # Some models keep or change the dict that they are given.
    model.learn_one(row.x.copy() if type(row.x) is dict else row.x, row.y, **row.options)


def _step_length(errors: Any) -> int:
    """The length of the tail whose errors are most significantly above the rest."""
    if len(errors) < 2:
        return 1
    lengths = np.arange(1, len(errors))
    excess = (errors[:0:-1] - errors.mean()).cumsum()
    return int(lengths[(excess / np.sqrt(lengths * (len(errors) - lengths))).argmax()])


def _takes_weights(model: Any) -> bool:
    model = last_step(model)
    signature = inspect.getfullargspec(model.learn_one)
    if "w" in signature.args + signature.kwonlyargs:
        return True
    passes_on = signature.varkw is not None
    return passes_on and (
        not isinstance(model, base.Wrapper) or _takes_weights(model._wrapped_model)
    )
