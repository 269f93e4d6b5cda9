"""Holds the loop's state, and steps in when the loop calls for a fit or an alarm.

Each step builds new tables and swaps them in with one assignment, and the loop goes on calling
until the step is done. So an interrupt at any point leaves a state that can go on.
"""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from ..forecast.series import Season
from ..numerics.arrays import Array
from ..rows.codes import MISSING, is_number
from ..rows.window import ROWS_OF_BITS, Window, capacity_for, widened
from . import concept, concept_alarms, feature_alarms, features, new_ground, schedule
from .findings import Finding
from .loop import OUTAGE_ROWS, Concept, Features, State
from .state import EXTRAS, HEAD, NUMBERS, POSITION
from .stepping import Pinned, run_at

Watch = Literal["features", "concept"]
Report = Callable[[Finding], list[int]]  # Returns the columns that it has named as changed.

_WATCHES: tuple[Watch, Watch] = "features", "concept"
_ROWS_FOR_NEW_COLUMNS = 1024  # Until the label's model takes them up.
_MOSTLY_LABELLED = 0.8


class Options(NamedTuple):
    budget: float
    watch: str
    target: str
    season: Season
    floor: float


def blank_state(options: Options, n_features: int | None, rows: int = 0) -> State:
    """For rows with `n_features`, or for single values, from the stream's row `rows` on."""
    width, watch = (1, "features") if n_features is None else (n_features + EXTRAS, options.watch)
    head, capacity = np.zeros(1, HEAD), ROWS_OF_BITS if width == 1 else capacity_for(width)
    head["rows"], head["clock"], head["shares_rows"] = rows, MISSING, watch != "auto"
    rings = []
    for name, other in (_WATCHES, _WATCHES[::-1]):
        # Two watches on the same rows halve the budget. Under "auto" each row goes to only one.
        head[name]["budget"] = options.budget * (2 if watch == "both" else 1)
        head[name]["floor"] = options.floor
        head[name]["due"], head[name]["is_on"] = schedule.FIRST_FIT, watch != other
        rings.append(np.zeros((capacity * (watch != other), width)))
    return State(head, Features.blank(rings[0]), Concept.blank(rings[1]))


_empty = functools.lru_cache(maxsize=64)(np.zeros)


def _viewed(table: Array) -> Array:
    """River counts an array's memory twice, and a view's once. Empty tables are shared."""
    return table[:] if len(table) else _empty(table.shape, table.dtype)


class Engine:
    # True calls for `attend`. River would count an instance's attribute in each detector's memory.
    run: Any = run_at

    def __init__(self, options: Options, state: State) -> None:
        self.options = options
        self.swap_in(state)

    def swap_in(self, state: State) -> None:
        width = max(state.features.history.shape[1] - 1, 1)  # The loop adds the position.
        views = (map(_viewed, watch) for watch in (state.features, state.concept))
        state = State(_viewed(state.head), Features(*next(views)), Concept(*next(views)))
        self.live = Pinned(state, np.full((1, width), MISSING))

    @property
    def state(self) -> State:
        return self.live.state

    @property
    def rows(self) -> int:
        return int(self.state.head["rows"][0])

    @property
    def age(self) -> int:
        """Of a single value's concept, once it has been fitted."""
        return self.rows - int(self.state.features.columns["onsets"][0, -1])

    @property
    def n_features(self) -> int:
        return int(self.live.rows.shape[1]) - 2

    def add_many(self, rows: Array) -> bool:
        """Take the leading rows of a C-ordered array, up to one that calls for `attend`."""
        width = self.live.rows.shape[1]
        if rows.shape[1] != width:  # The loop checks no bounds.
            raise ValueError(f"rows of {rows.shape[1]} values, where {width} are expected")
        pinned = Pinned(self.state, rows)
        return len(rows) > 0 and run_at(pinned.address, rows[0, max(width - 2, 0)], rows[0, -1])

    def wealth(self) -> float:
        """Of the richer watch, in units of the whole budget."""
        head = self.state.head[0]
        share = max(head[name]["total"] / head[name]["budget"] for name in _WATCHES)
        return max(float(share), 0.0) * self.options.budget

    def is_warning(self) -> bool:
        return bool(self.wealth() > self.options.budget**schedule.WARNING_LEVEL)

    def catch_up(self, buffered: Array, n_rows: int) -> None:
        """Take rows that another engine had buffered, in silence, and go on from row `n_rows`."""
        is_values = buffered.shape[1] == 1
        rows = np.ascontiguousarray(buffered if is_values else buffered[:, :POSITION])
        self.state.head["rows"] = 0
        while self.add_many(rows[self.rows :]):
            self.attend(lambda _: [])
        self.state.head["rows"] = n_rows
        for history in (self.state.features.history, self.state.concept.history):
            if len(buffered) and not is_values:
                history[:, POSITION] = buffered[history[:, POSITION].astype(np.intp), POSITION]

    def attend(self, report: Report) -> None:
        """Do what the loop has stopped for. A second change on the same row waits for the next."""
        if self.state.head["unlabelled_run"][0] == OUTAGE_ROWS:
            self._cover_label_outage()
        watch = self.state.head["features"][0]
        if watch["has_changed"] and (
            rest := features.without_new_counters(watch, self.state.features)
        ):
            self._refit("features", self.state._replace(features=rest))
        if changed := [name for name in _WATCHES if self.state.head[name]["has_changed"][0]]:
            self._refit(changed[0], self._after_alarm(changed[0], report))
        for name in _WATCHES:
            watch = self.state.head[name][0]
            if watch["rows"] >= watch["due"] and not watch["has_changed"]:
                self._refit(name, self.state)

    def _after_alarm(self, name: Watch, report: Report) -> State:
        watch = self.state.head[name][0]
        finding, state = self.end_concept(name)
        if name == "features":  # The named columns restart, or they would be reported again.
            named = report(finding)
            feature_alarms.restart(state.features.columns, named, finding, int(watch["rows"]))
        elif better := new_ground.explained(watch, self.state.concept, finding):
            return state._replace(concept=better)
        else:
            report(finding)
        return state

    def end_concept(self, name: Watch) -> tuple[Finding, State]:
        """What a watch would report now, and the state that would follow. Nothing is changed."""
        watch, state = self.state.head[name][0], self.state
        if name == "concept":
            finding, model = concept_alarms.end_concept(watch, state.concept)
            return finding, state._replace(concept=model)
        finding, tables = feature_alarms.end_concept(watch, state.features)
        return finding, state._replace(features=tables)

    def _refit(self, name: Watch, state: State) -> None:
        state, options = state._replace(head=state.head.copy()), self.options
        watch = state.head[name][0]
        if name == "concept":
            model = concept.refit(watch, state.concept, options.target, options.season)
            state, total = state._replace(concept=model), model.accounts["total"].sum()
            watch["due"] = model.model["target"]["due"][0]
        else:
            tables = features.refit(watch, state.features, options.season)
            state, kinds = state._replace(features=tables), tables.channels
            total = sum(each["account"]["total"].sum() for each in kinds)
            watch["due"] = min(each["due"].min(initial=2 * watch["rows"]) for each in kinds)
        # Evidence that the replay has brought to light is acted on at the watch's next row.
        watch["total"] = total
        watch["has_changed"] = name == "features" and state.features.columns["overlooked"].any()
        self.swap_in(state)

    def widen(self, n_features: int, are_pools: bool) -> None:
        head, old = self.state.head.copy(), self.state
        tables = old.features._replace(
            history=widened(head["features"][0], old.features.history, n_features)
        )
        model = old.concept._replace(
            history=widened(head["concept"][0], old.concept.history, n_features)
        )
        soon = head["concept"]["rows"] + _ROWS_FOR_NEW_COLUMNS
        for table in (head["concept"], model.model["target"]):
            np.minimum(table["due"], soon, out=table["due"])
        now = int(head["features"]["rows"][0])
        head["features"]["due"] = max(now + 1, schedule.FIRST_FIT)  # With the new values in.
        if are_pools and len(tables.columns):  # They take over from rare features' own columns.
            tables = features.with_fresh_columns(tables, n_features, now)
        self.swap_in(State(head, tables, model))

    def _cover_label_outage(self) -> None:
        """If labels have stopped, the rows that had them are the reference for the features."""
        head, state = self.state.head.copy(), self.state
        labelled = Window.of(head["concept"][0], state.concept.history).rows
        if head["shares_rows"][0] or len(labelled) < schedule.FIRST_FIT:
            return
        if len(labelled) > _MOSTLY_LABELLED * (self.rows - OUTAGE_ROWS - labelled[0, POSITION]):
            watch, history = head["features"][0], state.features.history
            rows = np.concatenate([labelled, Window.of(watch, history).rows[-OUTAGE_ROWS:]])
            watch["rows"], watch["oldest"], watch["dated_rows"] = len(rows), 0, 0
            tables = Features.blank(Window(rows, 0).as_ring(len(history)))
            self._refit("features", State(head, tables, state.concept))

    def expected(self) -> list[float]:
        """By column, or NaN for what is no number. It is empty unless the latest row was bet on."""
        head, columns = self.state.head[0], self.state.features.columns
        took_it = head["features"]["is_on"] and (head["shares_rows"] or head["unlabelled_run"])
        if not took_it or head["features"]["rows"] <= schedule.FIRST_FIT:
            return []
        is_known = (columns["bins"]["kind"] == NUMBERS) & is_number(columns["runs"]["previous"])
        expected: list[float] = np.where(is_known, columns["expected"], np.nan).tolist()
        return expected

    def latest(self, n_rows: int, since: int) -> Array:
        """The last buffered rows of both watches, from the stream's row `since` on."""
        head, state = self.state.head[0], self.state
        windows = [Window.of(head[name], getattr(state, name).history) for name in _WATCHES]
        if windows[0].is_values:
            return windows[0].latest(min(n_rows, self.rows - since)).rows
        rows = np.concatenate([window.latest(n_rows).rows for window in windows])
        positions, firsts = np.unique(rows[:, POSITION], return_index=True)
        latest: Array = rows[firsts[positions >= since][-n_rows:]]
        return latest

    def divergence(self, n_rows: int) -> float:
        head, state, nats = self.state.head[0], self.state, [0.0]
        if len(state.features.columns):
            nats.append(feature_alarms.recent_divergence(head["features"], state.features, n_rows))
        if len(state.concept.model):
            nats.append(concept_alarms.recent_divergence(head["concept"], state.concept, n_rows))
        return max(nats)
