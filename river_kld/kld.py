"""KLD: the detector to use."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, TypeVar

import numpy as np

from . import parameters
from .arrays import Array
from .checkpoint import from_plain, to_plain
from .explain.drifts import explain
from .report import Drift
from .rows.buffer import LABEL, POSITION, Buffer, Row
from .rows.codebook import MISSING
from .rows.detector import RowDetector
from .rows.layout import Layout
from .sequential.concept_watch import ConceptWatch
from .sequential.dependence import blank_record
from .sequential.feature_watch import FeatureWatch
from .sequential.transition import was_still_moving
from .sequential.value_watch import ValueWatch
from .sequential.watch import WARM_UP, Watch

W = TypeVar("W", bound=Watch)

_DIRECTIONS = {"up": 1, "down": -1}
_RECENT_ROWS = 256  # The rows that `divergence` compares with the reference.


class KLD(RowDetector):
    """Kullback-Leibler drift detector, with a false-alarm budget.

    `update(x, y)` watches P(y given x), `update(x)` watches P(x), and `update(0.37)` watches the
    distribution of one number. Rows are binned into cells, and bets on many kinds of change gain
    evidence as recent rows diverge from the current concept. An alarm says when and where the
    data changed, and the detector then starts again, with a warm-up of 128 rows.

    Parameters
    ----------
    false_alarm_every
        The least mean number of rows between false alarms, over all that is watched.
    watch
        `"concept"`, `"features"` or `"both"`. `"auto"` gives labelled rows to the concept and
        unlabelled rows to the features. It has no effect on single numbers.
    target
        `"classes"` or `"numeric"`. `"auto"` takes strings, bools and up to 50 distinct whole
        numbers as classes.
    mode
        On single numbers, whether to report a rise (`"up"`), a fall (`"down"`) or any change
        (`"both"`). It has no effect on rows.
    ignore
        Features to leave out.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((2000, 3))
    >>> y = (X[:, 0] > 0.5) ^ (np.arange(2000) >= 1000)
    >>> [drift] = KLD().update_many(X, y)
    >>> drift.onset, drift.index - drift.onset < 10, list(drift.features)
    (1000, True, [0])

    References
    ----------
    Basterrech and Woźniak (2022). Tracking changes using Kullback-Leibler divergence for the
    continual learning.
    """

    def __init__(
        self,
        false_alarm_every: float = 100_000,
        watch: str = "auto",
        target: str = "auto",
        mode: str = "both",
        ignore: Iterable[Hashable] | None = None,
    ) -> None:
        self.false_alarm_every = parameters.number(
            "false_alarm_every", false_alarm_every, 1, 1e15, "(]"
        )
        self.watch = parameters.one_of("watch", watch, "auto", "concept", "features", "both")
        self.target = parameters.one_of("target", target, "auto", "classes", "numeric")
        self.mode = parameters.one_of("mode", mode, "both", "up", "down")
        self.ignore = parameters.feature_names("ignore", ignore)
        super().__init__(self.target, self.ignore)
        self._value: ValueWatch | None = None
        self._concept: ConceptWatch | None = None
        self._features: FeatureWatch | None = None
        self._wealth_at_alarm = 0.0
        self._restarted_at = 0

    @property
    def statistic(self) -> float:
        """The log of the bets' wealth, in nats. It is 0 during a warm-up."""
        if self.drift_detected:
            return math.log1p(self._wealth_at_alarm)
        return math.log1p(max(map(self._wealth, self._watches), default=0))

    @property
    def threshold(self) -> float:
        """About the log of `false_alarm_every`."""
        return math.log1p(self.false_alarm_every)

    @property
    def divergence(self) -> float:
        """How far the last 256 rows are from the current concept, in nats. 0 during a warm-up."""
        if self.drift_detected and self._last_drift:
            return self._last_drift.divergence or 0.0
        return max((w.divergence(_RECENT_ROWS) for w in self._watches if w.fitted_at), default=0.0)

    @property
    def _watches(self) -> list[Watch]:
        return [watch for watch in (self._value, self._concept, self._features) if watch]

    def _wealth(self, watch: Watch) -> float:
        return watch.statistic * self.false_alarm_every / watch.budget

    def _begin(self, takes_values: bool) -> None:
        if takes_values:
            self._value = self._successor(ValueWatch, self._value, 1)
            return
        width = self._layout.width + 2
        if self.watch != "features":
            self._concept = self._successor(ConceptWatch, self._concept, width)
            self._concept.target = self.target
        if self.watch != "concept":
            self._features = self._successor(FeatureWatch, self._features, width)

    def _successor(self, kind: type[W], previous: Watch | None, width: int) -> W:
        # Two watches on the same rows halve the budget. Under "auto" each row goes to only one.
        budget = self.false_alarm_every * (2 if self.watch == "both" and width > 1 else 1)
        return kind(budget, Buffer(width), previous.record if previous else blank_record())

    def _widen(self) -> None:
        if self._features and self._layout.pooling:
            # Pooling changes how rare features are counted, which is no drift.
            self._features = self._successor(FeatureWatch, self._features, 2)
        for watch in self._watches:
            watch.history.widen(self._layout.width)

    def _add_value(self, value: float) -> None:
        if self._value and (self._value.add(value) or self._warning_detected):
            self._attend()

    def _add_row(self, values: Row, label: float) -> None:
        is_notable, position = self._warning_detected, self._rows - 1
        if label != MISSING and self._concept:
            is_notable |= self._concept.add(values, label, position)
        if self._features and (label == MISSING or self.watch != "auto"):
            is_notable |= self._features.add(values, label, position)
        if is_notable:
            self._attend()

    def _add_many(self, rows: Array) -> list[Drift]:
        if self._value:
            self._rows += self._value.add_many(rows)
            self._attend()
        else:
            self._attend(self._deal(rows))
        return self._new_drift()

    def _deal(self, rows: Array) -> list[Watch]:
        """Give the watches their leading rows, and return those that then see a change."""
        rows = rows[: max(watch.review_at - watch.age for watch in self._watches)]
        shares = [(watch, self._share(watch, rows)) for watch in self._watches]
        # No watch may run past another's review or alarm, unless an alarm then restarts it.
        end = self._rows + len(rows)
        for watch, own in shares:
            if len(own) >= watch.review_at - watch.age:
                end = min(end, int(own[watch.review_at - watch.age - 1, POSITION]) + 1)
        changed = []
        for watch, own in shares:
            own = own[: np.searchsorted(own[:, POSITION], end)]
            taken = watch.add_many(own) if len(own) else 0
            if watch.has_changed:
                end = int(own[taken - 1, POSITION]) + 1
                changed.append((end, watch))
        self._rows = end
        return [watch for at, watch in changed if at == end]

    def _share(self, watch: Watch, rows: Array) -> Array:
        """The rows that a watch gets."""
        if watch is self._features and self.watch != "auto":
            return rows
        wanted = (rows[:, LABEL] != MISSING) == (watch is self._concept)
        return rows if wanted.all() else rows[wanted]

    def _attend(self, watches: list[Watch] | None = None) -> None:
        """Act on what the latest row has brought: an alarm, a review or a warning."""
        watches = watches or self._watches
        changed = [watch for watch in watches if watch.has_changed]
        if changed:
            return self._end_concept(max(changed, key=self._wealth))
        self._cover_label_outage()
        for watch in watches:
            watch.review()
        self._warning_detected = any(w.is_warning and self._is_wanted(w) for w in watches)

    def _cover_label_outage(self) -> None:
        """If labels have stopped, the rows that had them are the reference for the features."""
        concept, features = self._concept, self._features
        if self.watch != "auto" or not concept or not features or features.fitted_at:
            return
        if features.age == WARM_UP and concept.fitted_at:
            unlabelled = features.history.last(WARM_UP)
            if np.ptp(unlabelled[:, POSITION]) < WARM_UP:
                features.adopt(concept.history.last(features.capacity))

    def _is_wanted(self, watch: Watch) -> bool:
        if not isinstance(watch, ValueWatch):
            return True
        if self.mode != "both":
            return watch.direction() == _DIRECTIONS[self.mode]
        # A young model's errors fall as it learns, and an alarm would reset it for ever.
        return not (watch.is_learning_curve() and watch.direction() < 0)

    def _is_repeat(self, watch: Watch) -> bool:
        """Whether the change that raised the last alarm has only gone on. Never twice running."""
        if not isinstance(watch, ConceptWatch) or self._restarted_at != self._rows_at_alarm:
            return False
        return was_still_moving(watch)

    def _end_concept(self, watch: Watch) -> None:
        self._warning_detected = False
        if self._is_wanted(watch) and not self._is_repeat(watch):
            self._wealth_at_alarm = self._wealth(watch)
            self._record(explain(watch, self._rows - 1, self._layout, self._codebook))
        if self._layout.pooling:  # Give the new concept's vocabulary the columns.
            self._layout = Layout()
            if self._features:
                self._features.record = blank_record()
        self._restarted_at = self._rows
        self._begin(watch is self._value)

    def _save(self) -> dict[str, Any]:
        return super()._save() | {
            "wealth_at_alarm": self._wealth_at_alarm,
            "value": to_plain(self._value),
            "concept": to_plain(self._concept),
            "features": to_plain(self._features),
            "restarted_at": self._restarted_at,
        }

    def _load(self, state: dict[str, Any]) -> None:
        super()._load(state)
        self._wealth_at_alarm = state["wealth_at_alarm"]
        self._value = from_plain(state["value"], ValueWatch)
        self._concept = from_plain(state["concept"], ConceptWatch)
        self._features = from_plain(state["features"], FeatureWatch)
        self._restarted_at = state["restarted_at"]
