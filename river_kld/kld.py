"""KLD: the detector to use."""

import dataclasses
import math
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .common import parameters
from .common.interrupts import uninterrupted
from .common.locks import locked
from .diffs import Diff, diff_of
from .explain.findings import Finding
from .numerics.arrays import Array
from .report import Drift
from .rows.buffer import Row
from .rows.codes import MISSING
from .rows.detector import RowDetector
from .rows.layout import Layout
from .rows.stamps import Stamps
from .rows.tables import VALUE, Table, read_tables
from .rows.window import LABEL

if TYPE_CHECKING:
    from .engine.engine import Engine

_DIRECTIONS = {"up": 1, "down": -1}
_RECENT_ROWS = 256  # The rows that `divergence` compares with the rest of the concept.
_LEARNING_ROWS = 800
_LATEST_ROWS = 1000  # The most that `diff` takes as the present.


class KLD(RowDetector):
    """Kullback-Leibler drift detector, with a false-alarm budget.

    `update(x, y)` watches P(y given x), `update(x)` watches P(x), and `update(0.37)` watches the
    distribution of one number. It learns what the stream does all the time: daily patterns, and
    values that resemble recent ones, are not drift. It starts after 32 rows. An alarm says when and
    where the data changed, and restarts only that part.

    Parameters
    ----------
    false_alarm_every
        The least mean number of rows between false alarms, over all that is watched.
    watch
        `"concept"`, `"features"` or `"both"`. `"auto"` gives labelled rows to the concept and
        unlabelled rows to the features. It has no effect on single numbers.
    target
        `"classes"` or `"numeric"`. `"auto"` takes words, bools, a categorical series and up to 50
        distinct whole numbers as classes.
    mode
        On single numbers, whether to report a rise (`"up"`), a fall (`"down"`) or any change
        (`"both"`). It has no effect on rows.
    ignore
        Features to leave out.
    season
        `"auto"` finds cycles of up to 2,016 rows, and daily and weekly ones where rows have a
        datetime. A whole number is the period in rows, and `None` looks for no cycle.
    min_divergence
        Lasting changes of fewer nats a row raise no alarm. A shift of `d` standard deviations is
        `d**2 / 2` nats, so 0.02 lets 0.2 of them pass.
    memory
        `True` learns that rows resemble their neighbours, and takes that for normal. `False` takes
        rows as independent, and reports every swing. `"auto"` is `True`, except on a stream of 0s
        and 1s, where a run of errors is what there is to report.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((2000, 3))
    >>> y = (X[:, 0] > 0.5) ^ (np.arange(2000) >= 1000)
    >>> [drift] = KLD().update_many(X, y)
    >>> drift.onset, drift.index - drift.onset < 10, next(iter(drift.features))
    (1000, True, 0)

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
        season: str | int | None = "auto",
        min_divergence: float = 0.0,
        memory: bool | str = "auto",
    ) -> None:
        self.false_alarm_every = parameters.number(
            "false_alarm_every", false_alarm_every, 1, 1e15, "(]"
        )
        self.watch = parameters.one_of("watch", watch, "auto", "concept", "features", "both")
        self.target = parameters.one_of("target", target, "auto", "classes", "numeric")
        self.mode = parameters.one_of("mode", mode, "both", "up", "down")
        self.ignore = parameters.feature_names("ignore", ignore)
        self.season = parameters.season("season", season)
        self.min_divergence = parameters.number("min_divergence", min_divergence, 0, math.inf, "[)")
        self.memory = parameters.one_of("memory", memory, "auto", True, False)
        super().__init__(self.target, self.ignore)
        self._engine: Engine | None = None
        self._wealth_at_alarm = 0.0
        self._stamps: Stamps | None = None

    @property
    def statistic(self) -> float:
        """The evidence for a change so far, in nats."""
        if self.drift_detected:
            return math.log1p(self._wealth_at_alarm)
        wealth = self._engine.wealth() if self._engine else 0
        return math.log1p(min(wealth, self.false_alarm_every))

    @property
    def threshold(self) -> float:
        """About the log of `false_alarm_every`."""
        return math.log1p(self.false_alarm_every)

    @property
    @locked
    def warning_detected(self) -> bool:
        """Whether the evidence is most of the way to an alarm."""
        engine = self._engine
        if not engine or self.drift_detected or not engine.is_warning():
            return False
        if not self._takes_values or (self.mode == "both" and engine.age > 3 * _LEARNING_ROWS):
            return True  # No change that is still in the buffer began while a model was learning.
        return self._is_wanted(engine.end_concept("features")[0])

    @property
    @locked
    def divergence(self) -> float:
        """How far the last 256 rows are from the rest of the concept, in nats."""
        if self.drift_detected and self._last_drift:
            return self._last_drift.divergence or 0.0
        return self._engine.divergence(_RECENT_ROWS) if self._engine else 0.0

    @locked
    def diff(self, X: Any, y: Any = None) -> Diff:
        """How the latest rows differ from `X`, such as the training data. It changes no state.

        They are the last 1,000 rows, or those since the last alarm's onset if that is later. With
        `y`, P(y given x) is compared too, on those of them that had a label.
        """
        [before] = read_tables({"X": (X, y)}, self._codebook, self._layout.columns)
        onset = self._last_drift.onset if self._last_drift else None
        rows = self._engine.latest(_LATEST_ROWS, since=onset or 0) if self._engine else np.zeros(0)
        if not len(rows):
            raise ValueError("this KLD has seen no rows yet, so there is nothing to compare X with")
        if self._layout.pooling:  # The pooled keys cannot be told apart again.
            own = {name: before.columns[name] for name in self._names if name in before.columns}
            before = before._replace(columns=own)
        labels = np.full(len(rows), MISSING) if self._takes_values else rows[:, LABEL]
        after = Table(dict(zip(self._names, rows.T)), labels, self._codebook)
        return diff_of(before, after)

    @property
    def _names(self) -> list[Hashable]:
        return [VALUE] if self._takes_values else self._layout.names

    def _expected(self) -> dict[Hashable, float]:
        """What the numbers of the latest row were forecast to be, for `evaluate.trace`."""
        expected = self._engine.expected() if self._engine else []
        return {name: value for name, value in zip(self._names, expected) if not math.isnan(value)}

    def _begin(self, takes_values: bool) -> None:
        with uninterrupted():  # Only KLD needs Numba, so it is imported late.
            from .engine.engine import Engine, blank_state
            from .engine.schedule import Options

        target = self._codebook.label_kind
        options = Options(
            self.false_alarm_every,
            self.watch,
            target,
            self.season,
            self.min_divergence,
            self.memory,
        )
        n_features = None if takes_values else self._layout.width
        self._engine = Engine(options, blank_state(options, n_features, self._rows))

    def _follow_layout(self) -> None:
        assert self._engine
        added = self._layout.width - self._engine.n_features
        if added < 0:
            self._begin(takes_values=False)
        elif added:
            self._engine.widen(self._layout.width, self._layout.pooling)

    def _add_value(self, value: float) -> None:
        if (engine := self._engine) is not None:
            live = engine.live
            live.row[0] = value
            if live.run():
                self._attend(engine)

    def _add_row(self, values: Row, label: float, clock: float) -> None:
        if (engine := self._engine) is not None:
            live = engine.live
            live.pack(*values, label, clock)
            if live.run():
                self._attend(engine)

    def _add_many(self, codes: Array, labels: Array, clocks: Array) -> list[Drift]:
        assert self._engine
        if self._engine.options.target != self._codebook.label_kind:  # A batch has declared it.
            self._engine.options = self._engine.options._replace(target=self._codebook.label_kind)
        rows = np.empty((len(codes), 1 if self._takes_values else codes.shape[1] + 2))
        rows[:, : codes.shape[1]] = codes
        if not self._takes_values:
            rows[:, -2], rows[:, -1] = labels, clocks
        elif clocks.max() > MISSING:
            self._stamps = (self._stamps or Stamps(0, clocks[:0])).followed_by(self._rows, clocks)
        engine, layout, first, drifts = self._engine, self._layout, self._engine.rows, []
        try:
            while layout is self._layout and engine.add_many(rows[engine.rows - first :]):
                self._attend(engine)
                drifts += self._new_drift()
        finally:
            self._rows = engine.rows
            if self._stamps and len(self._stamps.until(self._rows - 1)):
                self._stamps = self._stamps.followed_by(self._rows, clocks[:0])
        return drifts

    def _attend(self, engine: "Engine") -> None:
        self._rows = engine.rows
        engine.attend(self._report)
        if self._new_drift() and self._layout.pooling:
            self._layout = Layout()  # Give the new concept's vocabulary the columns.
            self._follow_layout()

    def _is_wanted(self, finding: Finding) -> bool:
        if self.mode != "both":
            return finding.direction == _DIRECTIONS[self.mode]
        # A young model's errors fall as it learns, and an alarm would reset it for ever.
        is_young = finding.age - finding.n_after < _LEARNING_ROWS
        return not (is_young and np.isin(finding.rows, (0, 1)).all() and finding.direction < 0)

    def _report(self, finding: Finding) -> list[int]:
        from .explain.drifts import explain  # It needs Numba.

        if not self._engine or (self._takes_values and not self._is_wanted(finding)):
            return []
        self._wealth_at_alarm = max(self._engine.wealth(), self.false_alarm_every + 1)
        drift, differing = explain(finding, self._rows - 1, self._layout, self._codebook)
        if self._stamps:
            rows = drift.index, drift.index + 1 - finding.n_after
            time, onset_time = (self._codebook.time_of(self._stamps.until(row)) for row in rows)
            drift = dataclasses.replace(drift, time=time, onset_time=onset_time)
        self._record(drift)
        return differing

    def _save(self) -> dict[str, Any]:
        if self._takes_values is False:
            self._follow_layout()  # An interrupt may have come between the two.
        state = None
        if self._engine:
            from .checkpoint.engine import to_plain  # It needs Numba.

            state = to_plain(self._engine.state)
        index = self._stamps and (self._stamps.first, self._stamps.clocks.astype("<f8").tobytes())
        return super()._save() | {
            "wealth_at_alarm": self._wealth_at_alarm,
            "engine": state,
            "index": index,
        }

    def _load(self, state: dict[str, Any]) -> None:
        super()._load(state)
        self._wealth_at_alarm = state["wealth_at_alarm"]
        if index := state["index"]:
            self._stamps = Stamps(index[0], np.frombuffer(index[1], "<f8"))
        if self._takes_values is None:
            return
        from .checkpoint.engine import restore  # It needs Numba.

        self._begin(self._takes_values)
        assert self._engine
        restore(self._engine, state["engine"])
