"""The loop's steps for a label, over buffered rows."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array
from ...numerics.compiled import compiled
from ...rows.window import LABEL
from ..evalues import count, settle
from ..state import BETS, DERIVED_INPUTS, MOST_CORNERED, Concept
from .alternatives import weigh_class
from .prediction import class_of, left_of, predict
from .regions import locate


class Predictions(NamedTuple):
    derived: Array  # (DERIVED_INPUTS, row)
    cells: Array
    outcomes: Array
    shares: Array  # (row, class) by the features alone, or for a numeric target the residual.
    weights: Array  # (row, bet)
    members: Array  # Each row's regions, padded with -1.


def predict_all(concept: Concept, rows: Array, with_bets: bool = False) -> Predictions:
    """This also brings the model's surprises up to the last of these rows."""
    n, n_inputs = len(rows), len(concept.inputs)
    most_regions = 4 + np.count_nonzero(concept.inputs["regions"].max(axis=1) >= 0)
    most_regions += MOST_CORNERED**2 // 2 * (n_inputs <= MOST_CORNERED + DERIVED_INPUTS)
    out = Predictions(
        np.empty((DERIVED_INPUTS, n)),
        np.empty(n, np.intp),
        np.zeros(n, np.intp),
        np.empty((n, concept.model["n_classes"][0] + 1)),
        np.empty((n * with_bets, BETS), np.float32),
        np.full((n * with_bets, most_regions), -1, np.int16),
    )
    concept.model["surprises"] = concept.model["relabelling"] = 0
    _fill_in(concept.model, concept.inputs, concept.terms, concept.nodes, rows, out)
    return out


@compiled
def _fill_in(
    models: Array, inputs: Array, terms: Array, nodes: Array, rows: Array, out: Predictions
) -> None:
    model = models[0]
    for row in range(len(rows)):
        expected = predict(model, inputs, terms, nodes, rows[row])
        out.derived[0, row], out.derived[1, row] = model.score, model.confidence
        out.cells[row] = model.leaf
        if model.n_classes:
            k = class_of(model, rows[row, LABEL])
            out.outcomes[row] = k
            for j in range(model.n_classes + 1):
                out.shares[row, j] = model.shares[0, j]
            if len(out.weights):
                weigh_class(model, k)
                for bet in range(BETS):
                    out.weights[row, bet] = model.weights[bet]
        else:
            out.shares[row, 0] = left_of(model, rows[row, LABEL], expected)
        if len(out.members):
            locate(model, inputs, nodes, out.members[row])


@compiled
def settle_regions(
    accounts: Array, weights: Array, members: Array, first: int, bets_from: int
) -> None:
    """Settle (row, bet) weights in each row's regions, from the watch's row `first` on."""
    for row in range(len(weights)):
        for member in range(members.shape[1]):
            if members[row, member] < 0:
                break
            if first + row < bets_from:
                count(accounts[members[row, member]], weights[row], first + row + 1)
            else:
                settle(accounts[members[row, member]], weights[row], first + row + 1)
