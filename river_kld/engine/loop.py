"""The per-row loop, which serves `update` and `update_many` alike."""

import functools
import struct
import weakref
from collections.abc import Callable, Iterator

import numpy as np

from ..numerics.arrays import Array
from ..numerics.bins import OFF
from ..numerics.compiled import compiled, inlined, pasted
from ..numerics.records import Record
from ..rows.codes import MISSING
from ..rows.window import CLOCK, POSITION
from .channels import bet_on, observe, outcome_of
from .evalues import settle
from .features.directions import centre, project
from .features.pairs import pair_value
from .labels.alternatives import weigh_class
from .labels.prediction import class_of, left_of, predict
from .labels.regions import locate
from .runs import is_unseen
from .state import LATEST, State

Tables = tuple[Array, ...]

_LABEL, _CLOCK = -2, -1  # They follow the features of a row that is passed in.
OUTAGE_ROWS = 16  # Unlabelled rows on end, after which the labels may have stopped.


class Loop:
    """The loop, bound to a state and to C-ordered rows.

    Each row is its features, label and clock, or else a single value. `run()` takes the
    rows up to the first that calls for an alarm or a fit, and says whether one did.
    """

    __slots__ = "__weakref__", "close", "pack", "row", "rows", "run", "state"

    def __init__(self, state: State, rows: Array) -> None:
        self.state, self.rows = state, rows
        features, concept, is_values = state.features, state.concept, rows.shape[1] == 1
        # Numba leaves out the code for a table that is None, so a stream compiles only its own.
        columns = (features.columns, features.seen) if is_values or len(features.columns) else None
        joint = (features.pairs, features.directions, features.motion)
        model = tuple(concept[1:])
        is_needed = np.ones(1, bool)
        runs = _runs(
            is_needed,
            state.head,
            rows,
            features.history,
            concept.history,
            columns,
            joint if columns and not is_values else None,
            model if concept.model["n_classes"].any() else None,
            model if not concept.model["n_classes"].all() else None,
        )
        # Held weakly, or River would count all that a generator can reach as the memory in use.
        self.run: Callable[[], bool] = functools.partial(next, weakref.proxy(runs))
        self.close = weakref.finalize(self, _finish, runs, is_needed)
        self.close.atexit = False  # Other threads may still be updating then.
        # Two quick ways to write to the first row: one value, or all of them.
        self.row = rows[0].data
        if not is_values:
            self.pack = functools.partial(_packer(rows.shape[1]), self.row, 0)


def _finish(runs: Iterator[bool], is_needed: Array) -> None:
    """A compiled generator lets go of its arrays only when it comes to its end."""
    is_needed[0] = False
    next(runs, None)


@functools.lru_cache(maxsize=64)
def _packer(width: int) -> Callable[..., None]:
    return struct.Struct(f"{width}d").pack_into


@compiled
def _runs(
    is_needed: Array,
    heads: Array,
    rows: Array,
    feature_history: Array,
    label_history: Array,
    columns: Tables | None,
    joint: Tables | None,
    classifier: Tables | None,
    regressor: Tables | None,
) -> Iterator[bool]:
    """A generator keeps its arguments. Passing them for each row would cost more than the row."""
    while is_needed[0]:
        head, has_stopped = heads[0], False
        features, concept = head.features, head.concept
        for index in range(len(rows)):
            row = rows[index]
            is_labelled = len(row) > 1 and row[_LABEL] != MISSING
            if len(row) > 1 and row[_CLOCK] != MISSING:
                head.clock = row[_CLOCK]
            head.rows += 1
            head.unlabelled_run = 0 if is_labelled else head.unlabelled_run + 1
            if concept.is_on and is_labelled:
                _buffer(head, concept, label_history, row)
                if classifier is not None:
                    _watch_class(concept, classifier, row)
                if regressor is not None:
                    _watch_quantity(concept, regressor, row, head.clock)
            if features.is_on and (head.shares_rows or not is_labelled):
                _buffer(head, features, feature_history, row)
                if columns is not None:
                    _watch_columns(features, columns, row, head.clock)
                    if joint is not None:
                        _watch_jointly(features, columns[0], joint)
                    features.has_candidate |= features.total > features.budget
            is_outage = head.unlabelled_run == OUTAGE_ROWS and concept.rows > 0
            if is_outage or _needs_attention(features) or _needs_attention(concept):
                has_stopped = True
                break
        yield has_stopped


@inlined
def _needs_attention(watch: Record) -> bool:
    return bool(watch.has_candidate or watch.rows >= watch.due)


@inlined
def _buffer(head: Record, watch: Record, history: Array, row: Array) -> None:
    kept = history[np.uint64(watch.rows) % np.uint64(len(history))]
    watch.rows += 1
    for column in range(len(row)):
        kept[column] = row[column]
    if len(row) > 1:
        kept[CLOCK], kept[POSITION] = head.clock, head.rows - 1


@pasted
def _watch_columns(watch: Record, tables: Tables, row: Array, clock: float) -> None:
    (columns, seen), now, total = tables, watch.rows, 0.0
    for index in range(len(columns)):
        channel = columns[index]
        if channel.bins.kind == OFF:
            continue
        value = channel.stand_in if row[index] == MISSING else row[index]
        is_repeat, channel.runs.previous = value == channel.runs.previous, value
        is_new = is_unseen(channel.runs, seen, index, value)
        outcome, is_broken = observe(channel, value, is_repeat, is_new, now, clock)
        watch.has_candidate |= is_broken
        channel.score = channel.scores[outcome]
        total += bet_on(channel, outcome, now)
    watch.total = total


@pasted
def _watch_jointly(watch: Record, columns: Array, tables: Tables) -> None:
    (pairs, directions, motion), now, total = tables, watch.rows, 0.0
    for index in range(len(pairs)):
        channel = pairs[index]
        if channel.bins.kind == OFF:
            continue
        first, second = columns[channel.pair[0]].score, columns[channel.pair[1]].score
        outcome = outcome_of(channel, pair_value(first, second, channel.pair_slope), False)
        total += bet_on(channel, outcome, now)
    if len(directions):
        for index in range(motion.shape[1]):
            motion[LATEST, index] = columns[index].score
        centre(motion, directions[0].account.rows)
    for index in range(len(directions)):
        channel = directions[index]
        total += bet_on(channel, outcome_of(channel, project(motion, index), False), now)
    watch.total += total


@pasted
def _watch_class(watch: Record, tables: Tables, row: Array) -> None:
    models, inputs, terms, nodes, accounts = tables
    model = models[0]
    predict(model, inputs, terms, nodes, row)
    weigh_class(model, class_of(model, row[_LABEL]))
    _bet_in_regions(watch, model, inputs, nodes, accounts, model.weights)


@pasted
def _watch_quantity(watch: Record, tables: Tables, row: Array, clock: float) -> None:
    models, inputs, terms, nodes, accounts = tables
    model, label = models[0], row[_LABEL]
    value = left_of(model, label, predict(model, inputs, terms, nodes, row))
    is_repeat, model.label = label == model.label, label
    outcome, is_broken = observe(model.target, value, is_repeat, False, watch.rows, clock)
    watch.has_candidate |= is_broken
    _bet_in_regions(watch, model, inputs, nodes, accounts, model.target.weights[outcome])


@pasted
def _bet_in_regions(
    watch: Record, model: Record, inputs: Array, nodes: Array, accounts: Array, weights: Array
) -> None:
    for member in range(locate(model, inputs, nodes, model.members[:])):
        watch.total += settle(accounts[model.members[member]], weights[:], watch.rows)
    watch.has_candidate |= watch.total > watch.budget
