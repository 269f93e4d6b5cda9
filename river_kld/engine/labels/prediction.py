"""One labelled row through the model: what label to expect."""

import math

from ...numerics.arrays import Array
from ...numerics.bins import bin_of
from ...numerics.compiled import inlined
from ...numerics.records import Record
from ...rows.codes import LARGEST
from ..state import CONFIDENCE, DERIVED_INPUTS, SCORE
from .linear import scaled, term_value

_GRAIN = 1e-4  # Of a numeric target's range. Smaller residuals are the model's own rounding.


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

    usual, score, confidence = 0, shares[0], 0.0
    if model.n_classes:
        usual = softmax(shares, width)
        confidence = shares[usual]
        score = usual + confidence
        for k in range(model.n_classes):
            shares[k] += model.noise * (1 / model.n_classes - shares[k])
    model.score, model.confidence = score, confidence
    _read(inputs[SCORE], score)
    _read(inputs[CONFIDENCE], confidence)

    leaf = 0
    while nodes[leaf].left:
        node = nodes[leaf]
        leaf = node.left + 1 - (node.left_bins >> inputs[node.input].bin & 1)
    model.leaf, model.usual, effects = leaf, usual, nodes[leaf].effects
    if not model.n_classes:
        expected: float = model.origin + model.unit * (score + effects[0])
        return expected
    for k in range(width):
        shares[k] = (shares[k] + 1e-4) * effects[k]
    normalise(shares, width)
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
def softmax(scores: Array, width: int) -> int:
    """In place. Returns the position of the largest."""
    best = 0
    for k in range(width):
        best = k if scores[k] > scores[best] else best
    highest = scores[best]
    for k in range(width):
        scores[k] = math.exp(max(scores[k] - highest, -30))
    normalise(scores, width)
    return best


@inlined
def normalise(shares: Array, width: int) -> None:
    total = 0.0
    for k in range(width):
        total += shares[k]
    for k in range(width):
        shares[k] /= total
