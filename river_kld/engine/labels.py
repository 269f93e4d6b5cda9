"""One labelled row through the model: what label to expect, and which regions hold the row."""

import math

import numpy as np

from ..bets.classes import (
    BLURRED,
    GOES_WRONG,
    LESS_NOISE,
    MEMBERS,
    MORE_ODDS,
    MOST_GROUPS,
    NO_NOISE,
    RELABELLED,
    TAKEN,
)
from ..forecast.linear import scaled, term_value
from ..numerics.arrays import Array
from ..numerics.bins import bin_of
from ..numerics.compiled import inlined, pasted
from ..rows.codes import LARGEST
from .state import BETS, CONFIDENCE, DERIVED_INPUTS, LEAN, MOST_CLASSES, SURPRISE_RATES, Record

# A model may be overconfident, so one bet only asks whether it is right: this much less often.
_STILL_RIGHT, _MOST_CONFIDENT = 0.1, 0.75
_GRAIN = 1e-4  # Of a numeric target's range. Smaller residuals are the model's own rounding.
_NEW_CLASS = 0.05  # Its share of a relabelling, against 1 for a known class that is not expected.
_ONE = np.float32(1)
_HEAVIEST = np.float32(200)  # So that no single row can raise an alarm.


@inlined
def predict(model: Record, inputs: Array, terms: Array, nodes: Array, row: Array) -> float:
    """Fill in `model.shares[0]`. For a numeric target, return the expected label instead."""
    for index in range(DERIVED_INPUTS, len(inputs)):
        _read(inputs[index], row[inputs[index].column])
    shares, width = model.shares[0], model.n_classes + 1
    for k in range(width):
        shares[k] = model.intercept[k]
    for index in range(len(terms)):
        term = terms[index]
        source = inputs[term.input]
        value = term_value(term, source.bin, source.value)
        for k in range(width):
            shares[k] += value * term.effects[k]

    usual, lean, confidence = 0, shares[0], 0.0
    if model.n_classes:
        usual = _softmax(shares, width)
        confidence = shares[usual]
        lean = usual + confidence
        for k in range(model.n_classes):
            shares[k] += model.noise * (1 / model.n_classes - shares[k])
    model.lean, model.confidence = lean, confidence
    _read(inputs[LEAN], lean)
    _read(inputs[CONFIDENCE], confidence)

    leaf = 0
    while nodes[leaf].left:
        node = nodes[leaf]
        leaf = node.left + 1 - (node.left_bins >> inputs[node.input].bin & 1)
    model.leaf, model.usual, effects = leaf, usual, nodes[leaf].effects
    if not model.n_classes:
        expected: float = model.origin + model.unit * (lean + effects[0])
        return expected
    for k in range(width):
        shares[k] = (shares[k] + 1e-4) * effects[k]
    _normalise(shares, width)
    return 0.0


@inlined
def _read(source: Record, value: float) -> None:
    source.bin = bin_of(source.bins, value)
    source.value = scaled(source, value)


@inlined
def left_of(model: Record, label: float, expected: float) -> float:
    """A numeric target's residual. Text stays as it is."""
    if abs(label - expected) < _GRAIN * model.unit:
        return 0.0
    return label if label > LARGEST else min(max(label - expected, -LARGEST), LARGEST)


@inlined
def class_of(model: Record, label: float) -> int:
    k = 0
    while k < model.n_classes and model.classes[k] != label:
        k += 1
    return k


@inlined
def weigh_class(model: Record, k: int) -> None:
    """Fill in `model.weights`: for each bet, how much likelier class `k` is after its change."""
    n_classes, width = model.n_classes, model.n_classes + 1
    relabelled = model.shares[1]
    for j in range(n_classes):
        relabelled[j] = 1 - model.shares[0, j]
    relabelled[n_classes] = _NEW_CLASS
    _normalise(relabelled, width)
    confidence = min(model.shares[0, model.usual], _MOST_CONFIDENT)
    goes_wrong = (_STILL_RIGHT if k == model.usual else 1) / (1 - (1 - _STILL_RIGHT) * confidence)
    if model.has_memory:
        _remember(model, k)

    shares, weights, grouped = model.shares[0], model.weights, model.grouped
    groups = min(n_classes, MOST_GROUPS)
    members, odds, taken = MEMBERS[groups], MORE_ODDS[groups], TAKEN[groups]
    for bet in range(BETS):
        grouped[bet] = 1e-30
    for j in range(n_classes):
        share, own = np.float32(shares[j]), members[j]
        for bet in range(BETS):
            grouped[bet] += share * own[bet]
    inside = members[k if k < n_classes else MOST_CLASSES]
    for bet in range(BETS):
        tilted = (_ONE + odds[bet] * inside[bet]) / (_ONE + odds[bet] * grouped[bet])
        weights[bet] = tilted + taken[bet] * (inside[bet] / grouped[bet] - tilted)

    squares = roots = 0.0
    for j in range(width):
        squares += shares[j] ** 2
        roots += math.sqrt(shares[j])
    for bet in range(len(RELABELLED)):
        weights[bet] = 1 + RELABELLED[bet] * (relabelled[k] / shares[k] - 1)
    weights[GOES_WRONG] = goes_wrong
    weights[NO_NOISE] = shares[k] / squares
    weights[LESS_NOISE] = (1 + shares[k] / squares) / 2
    weights[BLURRED] = 1 / (math.sqrt(shares[k]) * roots)
    for bet in range(BETS):
        weights[bet] = min(max(weights[bet], _ONE / _HEAVIEST), _HEAVIEST)


@pasted
def _remember(model: Record, k: int) -> None:
    """The relabelling keeps its own surprises, as if it were right.

    Until it has evidence of having begun, those are the mirror of the forecast's.
    """
    fresh, surprises = 1 / (1 + model.relabelling), model.surprises
    for index in range(len(SURPRISE_RATES)):
        for j in range(model.n_classes + 1):
            mirrored = -surprises[0, index, j] / max(model.n_classes - 1, 1)
            surprises[1, index, j] += fresh * (mirrored - surprises[1, index, j])
    for side in range(2):
        _follow_surprises(model, side, k)
    model.relabelling = min(
        (model.relabelling + 0.1) * model.shares[1, k] / model.shares[0, k], 1e6
    )


@inlined
def _follow_surprises(model: Record, side: int, k: int) -> None:
    """Move a forecast towards the classes that have lately surprised it, and then add class `k`."""
    shares, surprises = model.shares[side], model.surprises[side]
    width = model.n_classes + 1
    for j in range(width):
        score = math.log(shares[j])
        usual = surprises[-1, j]
        surprises[-1, j] += SURPRISE_RATES[-1] * (score - usual)
        score = model.memory[0] * score + model.memory[-1] * usual
        for index, rate in enumerate(SURPRISE_RATES):
            score += model.memory[1 + index] * surprises[index, j]
            surprises[index, j] += rate * ((j == k) - shares[j] - surprises[index, j])
        shares[j] = score
    _softmax(shares, width)


@inlined
def _softmax(scores: Array, width: int) -> int:
    """In place. Returns the position of the largest."""
    best = 0
    for k in range(width):
        best = k if scores[k] > scores[best] else best
    highest = scores[best]
    for k in range(width):
        scores[k] = math.exp(max(scores[k] - highest, -30))
    _normalise(scores, width)
    return best


@inlined
def _normalise(shares: Array, width: int) -> None:
    total = 0.0
    for k in range(width):
        total += shares[k]
    for k in range(width):
        shares[k] /= total


@inlined
def locate(model: Record, inputs: Array, nodes: Array, members: Array) -> int:
    """List the regions that hold the predicted row, and return their number."""
    members[0] = 0  # Everywhere.
    count = _add(members, 1, nodes[model.leaf].region)
    count = _add(members, count, model.class_regions[model.usual])
    for index in range(len(inputs)):
        source = inputs[index]
        for level in range(3):
            count = _add(members, count, source.regions[source.bin, level])
        tail = source.tail[source.bin]
        for earlier in range(index if tail >= 0 else 0):
            other = inputs[earlier].tail[inputs[earlier].bin]
            count = _add(members, count, model.corners[other, tail] if other >= 0 else -1)
    members[count] = -1
    return count


@inlined
def _add(members: Array, count: int, region: int) -> int:
    members[count] = region
    return count + (region >= 0)
