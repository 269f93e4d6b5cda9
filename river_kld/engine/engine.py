"""Holds the loop's state, and steps in when the loop calls for a fit or an alarm.

Each step builds new tables and swaps them in with one assignment, and the loop goes on calling
until the step is done. So an interrupt at any point leaves a state that can go on.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Literal

import numpy as np

from ..explain.findings import Finding
from ..numerics.arrays import Array
from ..numerics.bins import NUMBERS
from ..rows.codes import MISSING, is_number
from ..rows.window import EXTRAS, POSITION, ROWS_OF_BITS, Window, capacity_for, widened
from . import changes, runs, schedule
from .features import alarms as feature_alarms
from .features import fitting as features
from .labels import alarms as label_alarms
from .labels import extrapolation
from .labels import fitting as labels
from .loop import OUTAGE_ROWS, Loop
from .schedule import Options
from .state import HEAD, NEVER, Concept, Features, State

Watch = Literal["features", "concept"]
Report = Callable[[Finding], list[int]]  # Returns the columns that it has named as changed.

WATCHES: tuple[Watch, Watch] = "features", "concept"
_ROWS_FOR_NEW_COLUMNS = 1024  # Until the label's model takes them up.
_MOSTLY_LABELLED = 0.8  # Of the rows. With fewer labels than this, their absence is no outage.
_FEW_ROWS = 64  # Taking so many one by one is quicker than binding a loop to them.
_RECENT_ROWS = 128  # Of a rebuilt engine, which still earn evidence.


def blank_state(options: Options, n_features: int | None, rows: int = 0) -> State:
    """For rows with `n_features`, or for single values, from the stream's row `rows` on."""
    width, watch = (1, "features") if n_features is None else (n_features + EXTRAS, options.watch)
    head, capacity = np.zeros(1, HEAD), ROWS_OF_BITS if width == 1 else capacity_for(width)
    head["rows"], head["clock"], head["shares_rows"] = rows, MISSING, watch != "auto"
    rings = []
    for name, other in (WATCHES, WATCHES[::-1]):
        # Two watches on the same rows halve the budget. Under "auto" each row goes to only one.
        head[name]["budget"] = options.budget * (2 if watch == "both" else 1)
        head[name]["due"], head[name]["is_on"] = schedule.FIRST_FIT, watch != other
        rings.append(np.zeros((capacity * (watch != other), width)))
    return State(head, Features.blank(rings[0]), Concept.blank(rings[1]))


_empty = functools.lru_cache(maxsize=64)(np.zeros)


def _viewed(table: Array) -> Array:
    """River counts an array's memory twice, and a view's once. Empty tables are shared."""
    return table[:] if len(table) else _empty(table.shape, table.dtype)


def _sum_up(name: Watch, state: State) -> bool:
    """Set a watch's total and its next fit. Returns whether it has a step or too long a run."""
    watch, concept = state.head[name][0], state.concept
    tables = state.features.channels if name == "features" else (concept.model["target"],)
    accounts = [each["account"] for each in tables] if name == "features" else [concept.accounts]
    watch["total"] = sum(each["total"].sum() for each in accounts)
    watch["due"] = min(each["due"].min(initial=NEVER) for each in tables)
    return bool(runs.is_broken(tables[0]).any())


class Engine:
    live: Loop  # It takes one row at a time.

    def __init__(self, options: Options, state: State) -> None:
        self.options = options
        self.swap_in(state)

    def swap_in(self, state: State) -> None:
        width = max(state.features.history.shape[1] - 1, 1)  # The loop adds the position.
        views = (map(_viewed, watch) for watch in (state.features, state.concept))
        state = State(_viewed(state.head), Features(*next(views)), Concept(*next(views)))
        old, self.live = getattr(self, "live", None), Loop(state, np.full((1, width), MISSING))
        if old:  # Python would ignore a Ctrl-C that came while it did this by itself.
            old.close()

    @property
    def state(self) -> State:
        return self.live.state

    @property
    def rows(self) -> int:
        return int(self.state.head["rows"][0])

    @property
    def age(self) -> int:
        """Of a single value's concept, once it has been fitted."""
        onset = self.state.features.columns["onsets"][0, -1]
        return int(self.state.head["features"]["rows"][0] - onset)

    @property
    def n_features(self) -> int:
        return int(self.live.rows.shape[1]) - 2

    def add_many(self, rows: Array) -> bool:
        """Take the leading rows of a C-ordered array, up to one that calls for `attend`."""
        width = self.live.rows.shape[1]
        if rows.shape[1] != width:  # The loop checks no bounds.
            raise ValueError(f"rows of {rows.shape[1]} values, where {width} are expected")
        if len(rows) <= _FEW_ROWS:
            live = self.live
            for row in rows:
                live.rows[0] = row
                if live.run():
                    return True
            return False
        with contextlib.closing(Loop(self.state, rows)) as loop:
            return loop.run()

    def wealth(self) -> float:
        """Of the richer watch, in units of the whole budget."""
        head = self.state.head[0]
        share = max(head[name]["total"] / head[name]["budget"] for name in WATCHES)
        return max(float(share), 0.0) * self.options.budget

    def is_warning(self) -> bool:
        return bool(self.wealth() > self.options.budget**schedule.WARNING_LEVEL)

    def rebuild(self, state: State, columns: Array, target: Array) -> None:
        """Fit all tables to a state's buffers, and to channels that know only their summaries."""
        width = len(Window(state.features.history, 0).features)
        state = state._replace(features=state.features._replace(columns=columns[:width]))
        for name, channels in zip(WATCHES, (columns, target)):
            watch = state.head[name][0]
            now = int(watch["rows"])
            channels["reference_from"] = channels["alarms"][:, -1]
            # Only a change that began lately can raise an alarm. Any older one is old news.
            channels["bets_from"] = np.maximum(channels["reference_from"], now - _RECENT_ROWS)
            channels["forecast"]["is_used"] = channels["forecast"]["cycle"]["slots"] > 0
            channels["record"]["aged_at"] = now
            is_unfitted = channels["alarms"][:, -1] == channels["onsets"][:, -1]
            channels["due"] = np.where(
                is_unfitted, channels["onsets"][:, -1] + schedule.FIRST_FIT, 0
            )
        self.swap_in(state)
        if len(target):
            self._refit("concept", state, target)
        self._fit_all()
        # What would raise an alarm at once is older than the upgrade, and is let pass.
        for name, channels in zip(WATCHES, self.state.channels):
            watch, channels["steps"]["scale"] = self.state.head[name][0], 0
            if watch["total"] > watch["budget"] ** schedule.WARNING_LEVEL:
                changes.restart_tests(channels, int(watch["rows"]))
                watch["due"] = watch["rows"]
        self._fit_all()

    def _fit_all(self) -> None:
        while due := self._due():
            self._refit(due[0], self.state)

    def _due(self) -> list[Watch]:
        head = self.state.head[0]
        return [
            name
            for name in WATCHES
            if head[name]["rows"] >= head[name]["due"] and not head[name]["has_candidate"]
        ]

    def attend(self, report: Report) -> None:
        """Do what the loop has stopped for. A second change on the same row waits for the next."""
        if self.state.head["unlabelled_run"][0] == OUTAGE_ROWS:
            self._cover_label_outage()
        watch = self.state.head["features"][0]
        if watch["has_candidate"] and (
            rest := features.without_new_counters(watch, self.state.features)
        ):
            self._refit("features", self.state._replace(features=rest))
        for name in WATCHES:
            if self.state.head[name]["has_candidate"][0] and self._does_candidate_stand(name):
                self._refit(name, self._after_alarm(name, report))
                break
        for name in self._due():
            self._refit(name, self.state)

    def _does_candidate_stand(self, name: Watch) -> bool:
        check = feature_alarms.checked if name == "features" else label_alarms.checked
        tables = check(self.state.head[name][0], getattr(self.state, name), self.options)
        state = self.state.having(tables)
        watch, is_broken = state.head[name][0], _sum_up(name, state)
        watch["has_candidate"] = is_broken or watch["total"] > watch["budget"]
        self.swap_in(state)
        return bool(watch["has_candidate"])

    def _after_alarm(self, name: Watch, report: Report) -> State:
        watch = self.state.head[name][0]
        finding, state = self.end_concept(name)
        if name == "features":  # The named columns restart, or they would be reported again.
            named, now = report(finding), int(watch["rows"])
            feature_alarms.restart(state.features.columns, named, finding.n_after, now)
        elif self.options.memory and (
            pooled := extrapolation.explained(watch, self.state.concept, finding)
        ):
            return state._replace(concept=pooled)
        else:
            report(finding)
        return state

    def end_concept(self, name: Watch) -> tuple[Finding, State]:
        """What a watch would report now, and the state that would follow. Nothing is changed."""
        end = feature_alarms.end_concept if name == "features" else label_alarms.end_concept
        finding, tables = end(self.state.head[name][0], getattr(self.state, name), self.options)
        return finding, self.state.having(tables)

    def _refit(self, name: Watch, state: State, first_target: Array | None = None) -> None:
        head = state.head.copy()
        if name == "features":
            tables = features.refit(head[name][0], state.features, self.options)
            state = State(head, tables, state.concept)
        else:
            model = labels.refit(head[name][0], state.concept, self.options, first_target)
            state = State(head, state.features, model)
        # What the fit has brought to light is acted on at the watch's next row.
        head[name]["has_candidate"] = False
        _sum_up(name, state)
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
        windows = [Window.of(head[name], getattr(state, name).history) for name in WATCHES]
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
            nats.append(label_alarms.recent_divergence(head["concept"], state.concept, n_rows))
        return max(nats)
