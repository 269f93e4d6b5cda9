"""The per-row loop, which serves `update` and `update_many` alike."""

from typing import NamedTuple

import numpy as np

from ..bets.outcomes import MEDIAN
from ..numerics.arrays import Array
from ..numerics.compiled import inlined, pasted
from ..rows.codes import MISSING
from . import state as tables
from .accounts import settle
from .channels import extend_runs, is_unseen, outcome_of, pair_value, residual
from .labels import class_of, left_of, locate, predict, weigh_class
from .motion import centre, project
from .state import CLOCK, LATEST, OFF, POSITION, Record

_LABEL, _CLOCK = -2, -1  # They follow the features of a row that is passed in.
OUTAGE_ROWS = 16  # Unlabelled rows on end, after which the labels may have stopped.


class Features(NamedTuple):
    """The test of P(x), or of one number."""

    history: Array  # (capacity, width): row `i` of the watch is at `i % capacity`.
    columns: Array  # Channels. There are none before the first fit.
    pairs: Array  # Channels.
    directions: Array  # Channels: one for each of `DIRECTION_RATES`, or none.
    motion: Array  # What the directions are worked out from, with a column for each column.
    seen: Array  # (column, byte)
    calendar: Array  # (column, 2, hour), where rows have a clock.

    @classmethod
    def blank(cls, history: Array) -> "Features":
        channels, seen = np.zeros(0, tables.CHANNEL), np.zeros((0, tables.SEEN_BYTES), np.uint8)
        motion, calendar = np.zeros((0, 0), np.float32), np.zeros((0, 2, tables.HOURS))
        return cls(history, channels, channels, channels, motion, seen, calendar)

    @property
    def channels(self) -> tuple[Array, Array, Array]:
        return self.columns, self.pairs, self.directions


class Concept(NamedTuple):
    """The test of P(y given x)."""

    history: Array
    model: Array  # One record, or none before the first fit.
    inputs: Array
    terms: Array
    nodes: Array
    accounts: Array  # One for each region.

    @classmethod
    def blank(cls, history: Array) -> "Concept":
        kinds = tables.MODEL, tables.INPUT, tables.TERM, tables.NODE, tables.ACCOUNT
        return cls(history, *(np.zeros(0, kind) for kind in kinds))

    def copy(self) -> "Concept":
        """With its own copy of the tables that a prediction writes to."""
        return self._replace(model=tables.joined(self.model), inputs=tables.joined(self.inputs))


class State(NamedTuple):
    head: Array  # One record.
    features: Features
    concept: Concept


@pasted
def run(state: State, rows: Array) -> bool:
    """Take rows up to the first that calls for an alarm or a fit, and say whether one did.

    Each row is its features, label and clock, or else a single value.
    """
    head = state.head[0]
    features, concept = head.features, head.concept
    for index in range(len(rows)):
        row = rows[index]
        is_labelled = len(row) > 1 and row[_LABEL] != MISSING
        if len(row) > 1 and row[_CLOCK] != MISSING:
            head.clock = row[_CLOCK]
        head.rows += 1
        head.unlabelled_run = 0 if is_labelled else head.unlabelled_run + 1
        if concept.is_on and is_labelled:
            _buffer(head, concept, state.concept.history, row)
            _watch_label(concept, state.concept, row, head.clock)
        if features.is_on and (head.shares_rows or not is_labelled):
            _buffer(head, features, state.features.history, row)
            _watch_features(features, state.features, row, head.clock)
        if _needs_attention(features) or _needs_attention(concept):
            return True
        if head.unlabelled_run == OUTAGE_ROWS and concept.rows:
            return True
    return False


@inlined
def _needs_attention(watch: Record) -> bool:
    return bool(watch.has_changed or watch.rows >= watch.due)


@inlined
def _buffer(head: Record, watch: Record, history: Array, row: Array) -> None:
    kept = history[np.uint64(watch.rows) % np.uint64(len(history))]
    watch.rows += 1
    for column in range(len(row)):
        kept[column] = row[column]
    if len(row) > 1:
        kept[CLOCK], kept[POSITION] = head.clock, head.rows - 1


@pasted
def _watch_features(watch: Record, features: Features, row: Array, clock: float) -> None:
    columns, now, total = features.columns, watch.rows, 0.0
    for index in range(len(columns)):
        channel = columns[index]
        if channel.bins.kind == OFF:
            continue
        value = channel.fill if row[index] == MISSING else row[index]
        is_repeat = value == channel.runs.previous
        if extend_runs(channel.runs, value, is_repeat, is_unseen(features.seen, index, value)):
            total += 2 * watch.budget
        left = residual(channel.forecast, value, now, clock)
        channel.expected = value - left + channel.bins.edges[MEDIAN]
        outcome = outcome_of(channel, left, is_repeat)
        channel.score = channel.scores[outcome]
        settle(channel.account, channel.weights[outcome], now)
        total += channel.account.total
    for index in range(len(features.pairs)):
        channel = features.pairs[index]
        if channel.bins.kind == OFF:
            continue
        first, second = columns[channel.pair[0]].score, columns[channel.pair[1]].score
        outcome = outcome_of(channel, pair_value(first, second, channel.pair_slope), False)
        settle(channel.account, channel.weights[outcome], now)
        total += channel.account.total
    if len(features.directions):
        for index in range(features.motion.shape[1]):
            features.motion[LATEST, index] = columns[index].score
        centre(features.motion, features.directions[0].account.rows)
    for index in range(len(features.directions)):
        channel = features.directions[index]
        outcome = outcome_of(channel, project(features.motion, index), False)
        settle(channel.account, channel.weights[outcome], now)
        total += channel.account.total
    watch.total = total
    watch.has_changed |= total > watch.budget


@pasted
def _watch_label(watch: Record, concept: Concept, row: Array, clock: float) -> None:
    if not len(concept.model):
        return
    model, label, now = concept.model[0], row[_LABEL], watch.rows
    expected = predict(model, concept.inputs, concept.terms, concept.nodes, row)
    if model.n_classes:
        weigh_class(model, class_of(model, label))
        weights = model.weights[:]
    else:
        target, value = model.target, left_of(model, label, expected)
        is_repeat, model.label = label == model.label, label
        if extend_runs(target.runs, value, is_repeat, False):
            watch.total += 2 * watch.budget
        outcome = outcome_of(target, residual(target.forecast, value, now, clock), is_repeat)
        weights = target.weights[outcome]
    for member in range(locate(model, concept.inputs, concept.nodes, model.members[:])):
        watch.total += settle(concept.accounts[model.members[member]], weights, now)
    watch.has_changed |= watch.total > watch.budget
