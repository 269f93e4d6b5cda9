"""The per-row loop, which serves `update` and `update_many` alike."""

import numpy as np

from ..numerics.arrays import Array
from ..numerics.bins import OFF
from ..numerics.compiled import inlined, pasted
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
from .state import LATEST, Concept, Features, State

_LABEL, _CLOCK = -2, -1  # They follow the features of a row that is passed in.
OUTAGE_ROWS = 16  # Unlabelled rows on end, after which the labels may have stopped.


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
def _watch_features(watch: Record, features: Features, row: Array, clock: float) -> None:
    columns, now, total = features.columns, watch.rows, 0.0
    for index in range(len(columns)):
        channel = columns[index]
        if channel.bins.kind == OFF:
            continue
        value = channel.fill if row[index] == MISSING else row[index]
        is_repeat, channel.runs.previous = value == channel.runs.previous, value
        is_new = is_unseen(channel.runs, features.seen, index, value)
        outcome, is_broken = observe(channel, value, is_repeat, is_new, now, clock)
        watch.has_candidate |= is_broken
        channel.score = channel.scores[outcome]
        total += bet_on(channel, outcome, now)
    for index in range(len(features.pairs)):
        channel = features.pairs[index]
        if channel.bins.kind == OFF:
            continue
        first, second = columns[channel.pair[0]].score, columns[channel.pair[1]].score
        outcome = outcome_of(channel, pair_value(first, second, channel.pair_slope), False)
        total += bet_on(channel, outcome, now)
    if len(features.directions):
        for index in range(features.motion.shape[1]):
            features.motion[LATEST, index] = columns[index].score
        centre(features.motion, features.directions[0].account.rows)
    for index in range(len(features.directions)):
        channel = features.directions[index]
        outcome = outcome_of(channel, project(features.motion, index), False)
        total += bet_on(channel, outcome, now)
    watch.total = total
    watch.has_candidate |= total > watch.budget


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
        outcome, is_broken = observe(target, value, is_repeat, False, now, clock)
        watch.has_candidate |= is_broken
        weights = target.weights[outcome]
    for member in range(locate(model, concept.inputs, concept.nodes, model.members[:])):
        watch.total += settle(concept.accounts[model.members[member]], weights, now)
    watch.has_candidate |= watch.total > watch.budget
