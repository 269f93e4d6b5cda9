"""What the label's model makes of some rows, in plain arrays."""

import numpy as np

from ...explain.findings import Expectation
from ...numerics.arrays import Array
from ...rows.window import EXTRAS, LABEL, Window
from ..state import DERIVED_INPUTS, Concept
from . import model as models
from .fitting import is_numeric
from .replay import Predictions, predict_all


def expectation_of(fitted: Array, rows: Array, target: str) -> Expectation:
    """By a new model of the `fitted` rows, as the watch would fit it."""
    numeric = is_numeric(rows[:, LABEL], target)
    concept = models.fit(rows[:0], Window(np.ascontiguousarray(fitted), 0), numeric)
    out = predict_all(concept, rows)
    if numeric:
        left = out.shares[:, 0]
        fifths = np.searchsorted(np.quantile(left, np.arange(1, 5) / 5), left)
        shares = np.bincount(fifths, minlength=5) / len(rows)
        out = out._replace(outcomes=fifths, shares=np.tile(shares, (len(rows), 1)))
    return summary(concept, out, rows.shape[1] - EXTRAS, evidence=0.0)


def summary(concept: Concept, out: Predictions, width: int, evidence: float) -> Expectation:
    model = concept.model[0]
    classes = model["classes"][: model["n_classes"]].copy() if model["n_classes"] else None
    return Expectation(out.outcomes, out.shares, classes, _reliance(concept, width), evidence)


def _reliance(concept: Concept, width: int) -> Array:
    n_classes, columns = concept.model["n_classes"][0], concept.inputs["column"]
    effects = concept.terms["effects"][:, : n_classes or 2]
    linear = np.bincount(columns[concept.terms["input"]], np.ptp(effects, axis=1), width)
    splits = concept.nodes["input"][concept.nodes["input"] >= DERIVED_INPUTS]
    by_tree = np.bincount(columns[splits], 1 / (1 + np.arange(len(splits))), width)
    reliance: Array = linear / (linear.sum() or 1) + by_tree
    return reliance / (reliance.sum() or 1)
