"""What the retraining classifier and regressor share, row by row."""

import collections
import dataclasses
from typing import Any, ClassVar, NamedTuple, Self

from river import base

from ..checkpoint.schema import from_plain, to_plain
from ..common import parameters
from ..common.hosting import Notifying, OnDrift, checked_detector, drift_of, takes_rows, wants_hits
from ..common.models import ByMethod, accepted, keywords_of, last_step, untrained
from ..kld import KLD
from ..report import Drift
from ..rows.codes import is_missing
from .ensemble import Ensemble
from .judges import Judge
from .pending import Prediction
from .rows import POSITION, Recent, kept, learn, onset_of_errors

BUFFERED_ROWS = 2000
RECENT_DRIFTS = 100
_KINDS = base.Classifier, base.Regressor
_METHODS = [
    f"{verb}_{size}" for verb in ("learn", "predict", "predict_proba") for size in ("one", "many")
]
_NO_KEYWORDS: ByMethod = {"predict_one": {}, "predict_proba_one": {}}


class Alarm(NamedTuple):
    drift: Drift
    onset: int  # Among the wrapper's rows. The detector may have seen others before.


class Retraining(base.Wrapper, Notifying):  # type: ignore[type-arg]  # Not generic in every River.
    """Feeds a detector, and adds experts at its alarms, or when the model's errors come in runs."""

    _TARGET: ClassVar[str]
    _JUDGE: ClassVar[type[Judge]]

    def __init__(
        self, model: Any, detector: Any = None, feed: str = "auto", on_drift: OnDrift | None = None
    ) -> None:
        super().__init__(on_drift)
        if not isinstance(model, base.Base) or not hasattr(model, "predict_one"):
            raise TypeError(
                f"model must be an instance of a River model or pipeline, got {model!r}"
            )
        self.model: Any = model
        self.feed = parameters.one_of("feed", feed, "auto", "rows", "errors")
        if detector is None:
            detector = KLD(watch="concept", target=self._TARGET, memory=True)
        self.detector = checked_detector(detector, must_take_rows=feed == "rows")
        self._feeds_rows = feed == "rows" or (feed == "auto" and takes_rows(detector))
        self._inverts_errors = wants_hits(detector)
        self._keywords = {method: keywords_of(model, method) for method in _METHODS}
        self._rows = 0
        self._unanswered = 0  # Calls to predict, less the labels that have come since.
        self._last_error = -1  # The row whose error the detector got last.
        self._buffer: Recent = collections.deque(maxlen=BUFFERED_ROWS)
        self._drifts: collections.deque[Drift] = collections.deque(maxlen=RECENT_DRIFTS)
        self._judge = self._JUDGE()
        self._ensemble = Ensemble(untrained(model))

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    @property
    def drifts(self) -> list[Drift]:
        """The last 100 alarms, oldest first. Runs of errors are not among them."""
        return list(self._drifts)

    @property
    def is_racing(self) -> bool:
        """Whether several models are being trained. `model` is then the one in the lead."""
        return bool(self._ensemble.pool.experts)

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        self._unanswered += 1
        if self._ensemble.pool.experts:
            return self._judge.decision(self._vote(x, kwargs))
        if kwargs:
            return self.model.predict_one(x, **accepted(kwargs, self._keywords["predict_one"]))
        return self.model.predict_one(x)

    def _vote(self, x: Any, keywords: dict[str, Any]) -> Any:
        prediction = self._ensemble.predict(
            self._judge, x, self._for_predicting(keywords), self._rows
        )
        self._ensemble.pending.file(x, prediction)
        return prediction.blend

    def _for_predicting(self, keywords: dict[str, Any]) -> ByMethod:
        if not keywords:
            return _NO_KEYWORDS
        unweighted = {name: each for name, each in keywords.items() if name != "w"}
        return {method: accepted(unweighted, self._keywords[method]) for method in _NO_KEYWORDS}

    def _check_kind(self) -> None:
        """At the first row, and not at construction, which also opens stored wrappers."""
        kinds = [each for each in _KINDS if isinstance(last_step(self.model), each)]
        if kinds and not isinstance(self, tuple(kinds)):
            kind = kinds[0].__name__
            raise TypeError(f"{last_step(self.model)} is a {kind.lower()}; use Retraining{kind}")

    def learn_one(self, x: Any, y: Any, **kwargs: Any) -> None:
        if not self._rows:
            self._check_kind()
        feeds_rows = self._feeds_rows and (type(x) is dict or not self._is_text(x))
        is_labelled = type(y) is bool or type(y) is int or not is_missing(y)
        if feeds_rows:
            self.detector.update(x, y)
        try:
            if is_labelled and self._ensemble.pool.experts:
                self._learn_together(x, y, kwargs, feeds_rows)
            elif is_labelled:
                self._learn_alone(x, y, kwargs, feeds_rows)
        finally:  # The model may refuse the very row that raised the alarm.
            self._unanswered -= self._unanswered > 0
            is_fed = feeds_rows or self._last_error == self._rows
            self._rows += is_fed or not is_labelled
            if is_fed and self.detector.drift_detected:
                self._adapt([self._alarm(feeds_rows, self._rows - 1)])

    def _is_text(self, x: Any) -> bool:
        """Raw text has no features to watch, so its errors are watched."""
        return isinstance(x, str) and self.feed == "auto"

    def _learn_alone(self, x: Any, y: Any, keywords: dict[str, Any], is_fed: bool) -> None:
        """River's trees learn a row in a microsecond, so this makes as few calls as it can."""
        model = self.model
        if keywords:
            prediction = model.predict_one(x, **self._for_predicting(keywords)["predict_one"])
            keywords = accepted(keywords, self._keywords["learn_one"])
        else:
            prediction = model.predict_one(x)
        error = 0.0 if is_fed else self._feed_error(prediction, y)
        row = self._rows, x.copy() if type(x) is dict else kept(x), y, keywords, error
        model.learn_one(x, y, **keywords) if keywords else model.learn_one(x, y)
        self._buffer.append(row)
        if self._ensemble.error_runs.add(self._judge.note(prediction, y)):
            self._ensemble.add_short_memory(model, self._buffer)

    def _learn_together(self, x: Any, y: Any, keywords: dict[str, Any], is_fed: bool) -> None:
        prediction = self._scored_prediction(x, y, keywords)
        error = 0.0 if is_fed else self._feed_error(self._leaders_prediction(prediction), y)
        keywords = keywords and accepted(keywords, self._keywords["learn_one"])
        rows = [(self._rows, kept(x), y, keywords, error)]
        for expert in self._ensemble.pool.experts:
            learn(expert.model, rows)
        self._buffer += rows
        self.model = self._ensemble.move_on(self.model, self._buffer, 1)

    def _scored_prediction(self, x: Any, y: Any, keywords: dict[str, Any]) -> Prediction:
        """Judge the experts on a row that they are about to learn."""
        ensemble, judge = self._ensemble, self._judge
        filed = ensemble.pending.take(x, self._rows, self._unanswered)
        prediction = filed or ensemble.predict(judge, x, self._for_predicting(keywords), self._rows)
        # Where labels come late, a prediction made now would flatter the shortest memory. It is
        # used only if the predictions made at the time cannot be found at all.
        if filed or not ensemble.pending.are_due:
            ensemble.score(judge, prediction, y, keywords.get("w", 1.0))
        else:
            ensemble.wait()
        return prediction

    def _leaders_prediction(self, prediction: Prediction) -> Any:
        """The vote's would not do for a detector: short memories soon hide a change from it."""
        by_number = dict(zip(prediction.numbers, prediction.opinions))
        leader = self._ensemble.pool.leader.number
        return self._judge.decision(by_number.get(leader, prediction.blend))

    def _feed_error(self, prediction: Any, y: Any) -> float:
        error = self._judge.error(prediction, y)
        self.detector.update(not error if self._inverts_errors else error)
        self._last_error = self._rows
        return error

    def _adapt(self, alarms: list[Alarm]) -> None:
        """Report them all, and start challengers from the last."""
        drifts = [alarm.drift for alarm in alarms]
        self._drifts.extend(drifts)
        try:
            if self._buffer:
                changed = [row for row in self._buffer if row[POSITION] >= alarms[-1].onset]
                self.model = self._ensemble.answer_alarm(self._judge, self.model, changed)
        finally:
            self._notify(drifts)

    def _alarm(self, feeds_rows: bool, position: int, drift: Drift | None = None) -> Alarm:
        """That of the row at `position`, with an onset even if the detector gives none."""
        drift = drift or drift_of(self.detector, position, "concept")
        if not feeds_rows:
            onset = onset_of_errors(drift, self._buffer, position)
            drift = dataclasses.replace(drift, index=position, kind="errors", onset=onset)
        elif drift.onset is None:  # ClassicKLD has compared the latest chunk with the one before.
            onset = max(drift.index + 1 - getattr(self.detector, "chunk_size", 100), 0)
            drift = dataclasses.replace(drift, onset=onset)
        return Alarm(drift, position - drift.index + (drift.onset or 0))

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        new_params = new_params or {}
        if not include_attributes:
            return super().clone({"model": self._ensemble.template} | new_params)
        clone = super().clone(new_params, include_attributes)
        if "model" in new_params:
            clone._ensemble = Ensemble(untrained(clone.model))
        return clone

    def _save(self) -> dict[str, Any]:
        return {
            "rows": self._rows,
            "unanswered": self._unanswered,
            "buffer": list(self._buffer),
            "drifts": [drift._fields() for drift in self._drifts],
            "judge": to_plain(self._judge),
            "team": to_plain(self._ensemble),
        }

    def _load(self, state: dict[str, Any]) -> None:
        self._rows, self._unanswered = state["rows"], state["unanswered"]
        self._buffer.extend(state["buffer"])
        self._drifts.extend(map(Drift._from_fields, state["drifts"]))
        # An older format has only some of the parts.
        self._judge = from_plain(to_plain(self._judge) | state["judge"], self._JUDGE)
        self._ensemble = from_plain(to_plain(self._ensemble) | state["team"], Ensemble)
