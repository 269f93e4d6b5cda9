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
from .judges import Judge
from .rows import POSITION, Recent, kept, learn, onset_of_errors
from .team import Team
from .vote import Ballot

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
    """Feeds a detector, and races the model against challengers when either calls for it."""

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
        self._last_error = -1  # The row whose error the detector got last.
        self._buffer: Recent = collections.deque(maxlen=BUFFERED_ROWS)
        self._drifts: collections.deque[Drift] = collections.deque(maxlen=RECENT_DRIFTS)
        self._judge = self._JUDGE()
        self._team = Team(untrained(model))

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    @property
    def drifts(self) -> list[Drift]:
        """The last 100 alarms, oldest first. A race that errors alone have started is none."""
        return list(self._drifts)

    @property
    def is_racing(self) -> bool:
        """Whether several models are being trained. `model` is then the one in the lead."""
        return bool(self._team.race.racers)

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        if self._team.race.racers:
            return self._judge.decision(self._vote(x, kwargs))
        if kwargs:
            return self.model.predict_one(x, **accepted(kwargs, self._keywords["predict_one"]))
        return self.model.predict_one(x)

    def _vote(self, x: Any, keywords: dict[str, Any]) -> Any:
        ballot = self._team.ballot(self._judge, x, self._for_predicting(keywords), self._rows)
        self._team.vote.file(x, ballot)
        return ballot[-1]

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
            if is_labelled and self._team.race.racers:
                self._learn_in_a_race(x, y, kwargs, feeds_rows)
            elif is_labelled:
                self._learn_alone(x, y, kwargs, feeds_rows)
        finally:  # The model may refuse the very row that raised the alarm.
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
        if self._team.unrest.add(self._judge.note(prediction, y)):
            self._team.sprint(model, self._buffer)

    def _learn_in_a_race(self, x: Any, y: Any, keywords: dict[str, Any], is_fed: bool) -> None:
        ballot = self._counted_ballot(x, y, keywords)
        error = 0.0 if is_fed else self._feed_error(self._leaders_prediction(ballot), y)
        keywords = keywords and accepted(keywords, self._keywords["learn_one"])
        rows = [(self._rows, kept(x), y, keywords, error)]
        for racer in self._team.race.racers:
            learn(racer.model, rows)
        self._buffer += rows
        self.model = self._team.move_on(self.model, self._buffer, 1)

    def _counted_ballot(self, x: Any, y: Any, keywords: dict[str, Any]) -> Ballot:
        """Judge the racers on a row that they are about to learn."""
        team, judge = self._team, self._judge
        ballot = team.vote.take(x, self._rows, team.race.racers)
        # Where labels come late, a prediction made now would flatter the shortest memory.
        is_fair = ballot is not None or not team.vote.late_for
        ballot = ballot or team.ballot(judge, x, self._for_predicting(keywords), self._rows)
        if is_fair:
            team.count(judge, ballot, y, keywords.get("w", 1.0))
        return ballot

    def _leaders_prediction(self, ballot: Ballot) -> Any:
        """The vote's would not do for a detector: sprinters soon hide a change from it."""
        _, numbers, opinions, _, _, blend = ballot
        by_number = dict(zip(numbers, opinions))
        return self._judge.decision(by_number.get(self._team.race.leader.number, blend))

    def _feed_error(self, prediction: Any, y: Any) -> float:
        error = self._judge.error(prediction, y)
        self.detector.update(not error if self._inverts_errors else error)
        self._last_error = self._rows
        return error

    def _adapt(self, alarms: list[Alarm]) -> None:
        """Report them all, and race from the last."""
        drifts = [alarm.drift for alarm in alarms]
        self._drifts.extend(drifts)
        try:
            if self._buffer:
                changed = [row for row in self._buffer if row[POSITION] >= alarms[-1].onset]
                self.model = self._team.answer_alarm(self._judge, self.model, changed)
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
            return super().clone({"model": self._team.template} | new_params)
        clone = super().clone(new_params, include_attributes)
        if "model" in new_params:
            clone._team = Team(untrained(clone.model))
        return clone

    def _save(self) -> dict[str, Any]:
        return {
            "rows": self._rows,
            "buffer": list(self._buffer),
            "drifts": [drift._fields() for drift in self._drifts],
            "judge": to_plain(self._judge),
            "team": to_plain(self._team),
        }

    def _load(self, state: dict[str, Any]) -> None:
        self._rows = state["rows"]
        self._buffer.extend(state["buffer"])
        self._drifts.extend(map(Drift._from_fields, state["drifts"]))
        # An older format has only some of the parts.
        self._judge = from_plain(to_plain(self._judge) | state["judge"], self._JUDGE)
        self._team = from_plain(to_plain(self._team) | state["team"], Team)
