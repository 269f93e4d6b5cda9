"""Fits the label's model: a linear part, then a tree on what the loop's own forecast leaves."""

import numpy as np

from ...numerics import dependence
from ...numerics.arrays import Array
from ...numerics.bins import ABSENT, Sorted, count_bins, find_bins, fit_bins
from ...numerics.records import Record, raw
from ...rows.counters import are_counters
from ...rows.window import LABEL, Window
from ..state import ACCOUNT, DERIVED_INPUTS, INPUT, MODEL, MOST_CLASSES, MOST_INPUTS, NODE, Concept
from . import linear, regions, tree
from .replay import Predictions, predict_all

_LEVELS = np.arange(1, ABSENT) / ABSENT
_FEATURES = slice(DERIVED_INPUTS, None)
# Training rows are reused while their optimism is under about so many standard errors.
_REUSABLE_OPTIMISM = 0.8
_ERROR_SPAN, _IN_RUNS = 16, 2.0  # Errors come in runs if a mean of so many varies so much more.
_PRIOR = 0.7  # Rows of each class that a leaf is taken to have had, as expected.


def fit(history: Array, window: Window, is_numeric: bool) -> Concept:
    """A model of these rows. Each account has its region's share as the stake of its first bet."""
    models, rows, n = np.zeros(1, MODEL), window.rows, len(window.rows)
    model, features = models[0], window.columns(np.arange(len(window.features)))
    model["fitted_rows"], model["fitted_until"] = n, window.end
    targets = (_quantity if is_numeric else _classes)(model, rows[:, LABEL])
    inputs, bins = _choose_inputs(features, targets)
    own = inputs[_FEATURES], _some(features, inputs["column"][_FEATURES]), bins[_FEATURES]

    stump, inflation = np.zeros(1, NODE), 1.0
    stump["effects"] = not is_numeric
    for _ in range(2):  # If the errors come in runs, the rows count for fewer than they are.
        terms, intercept, model["noise"], nats = linear.fit(
            *own, targets, not is_numeric, inflation
        )
        model["intercept"] = -1e3  # For the classes not yet seen.
        model["intercept"][: len(intercept)] = intercept
        concept = Concept(history, models, inputs, terms, stump, np.zeros(0, ACCOUNT))
        out = predict_all(concept, rows)
        left = targets - (out.derived[:1] if is_numeric else out.shares.T[:-1])
        variances = left.var(axis=1) + 1e-12
        [by_output] = dependence.of_series(left).inflation(_ERROR_SPAN)
        inflation = float(by_output @ variances / variances.sum())
        if inflation < _IN_RUNS:
            inflation = 1.0
            break

    bins[:DERIVED_INPUTS] = _fit_inputs(inputs[:DERIVED_INPUTS], out.derived)
    if is_numeric:
        scaled = left.T / (left.std() + 1e-9)
        nodes, leaves, more = tree.grow(inputs, bins, scaled, np.full((n, 1), inflation))
        sums, sizes = (np.bincount(leaves, each, len(nodes)) for each in (left[0], None))
        nodes["effects"][:, 0] = sums / (sizes + 1)
        more *= 2  # The tree takes the noise to be even, and so fits more of it where it is loud.
    else:
        nodes, more = _class_tree(inputs, bins, out, inflation)
    if inflation == 1:
        model["reusable_rows"] = min(n, (_REUSABLE_OPTIMISM * n / (nats + more)) ** 2)
    shares = regions.lay_out(model, inputs, nodes, count_bins(bins))
    accounts = np.zeros(len(shares), ACCOUNT)
    accounts["stakes"][:, 0] = shares
    return concept._replace(nodes=nodes, accounts=accounts)


def take_over(new: Concept, old: Concept) -> None:
    """Give a new model what has been learned about the stream."""
    raw(new.model["target"])[:] = raw(old.model["target"])
    for name in ("regions_record", "memory", "has_memory"):
        new.model[name] = old.model[name]


def _quantity(model: Record, labels: Array) -> Array:
    lowest, low, high, highest = Sorted(labels[None]).quantiles(np.array([1, 5, 95, 99]) / 100)[0]
    reach = 3 * (high - low) or highest - lowest
    low, high = max(lowest, low - reach), min(highest, high + reach)
    model["origin"], model["unit"], reach = low, (high - low) or 1e-300, (high - low) / 2
    scaled: Array = (labels[None].clip(low - reach, high + reach) - low) / model["unit"]
    return scaled


def _classes(model: Record, labels: Array) -> Array:
    codes, counts = np.unique(labels, return_counts=True)
    classes = codes[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
    model["n_classes"], model["classes"][: len(classes)] = len(classes), classes
    one_hot: Array = (labels == classes[:, None]).astype(float)
    return one_hot


def _choose_inputs(features: Array, targets: Array) -> tuple[Array, Array]:
    """The inputs and their (input, row) bins. The derived ones are still blank."""
    columns = np.flatnonzero((features != features[:, :1]).any(axis=1) & ~are_counters(features))
    inputs = np.zeros(DERIVED_INPUTS + len(columns), INPUT)
    inputs["column"][_FEATURES], inputs["high"] = columns, 1
    bins = np.zeros((len(inputs), features.shape[1]), np.uint8)
    if len(columns):
        bins[_FEATURES] = _fit_inputs(inputs[_FEATURES], _some(features, columns))
    if len(columns) <= MOST_INPUTS:
        return inputs, bins
    best = np.sort(tree.most_telling(bins[_FEATURES], targets)[:MOST_INPUTS])
    kept = np.r_[:DERIVED_INPUTS, DERIVED_INPUTS + best]
    return inputs[kept], bins[kept]


def _some(features: Array, columns: Array) -> Array:
    return features if len(columns) == len(features) else features[columns]


def _fit_inputs(inputs: Array, values: Array) -> Array:
    ordered = Sorted(values)
    fit_bins(inputs["bins"], ordered, _LEVELS, may_select=True)
    low, high = ordered.quantiles(np.array([0.005, 0.995])).T
    reach = np.where(high > low, (high - low) / 2, np.maximum(np.abs(low), 1))
    inputs["low"], inputs["high"] = low - reach, high + reach
    return find_bins(inputs["bins"], values)


def _class_tree(
    inputs: Array, bins: Array, out: Predictions, inflation: float
) -> tuple[Array, float]:
    shares, width = out.shares, out.shares.shape[1]
    tested = np.arange(width - 1 if width > 3 else 1)  # Two classes are one question.
    # Where labels are reversed the classes' errors cancel, but those of the usual one do not.
    happened = np.column_stack([out.outcomes[:, None] == tested, out.outcomes == shares.argmax(1)])
    expected = np.column_stack([shares[:, tested], shares.max(axis=1)])
    variances = inflation * expected * (1 - expected)
    nodes, leaves, nats = tree.grow(inputs, bins, happened - expected, variances)

    places, size = leaves[:, None] * width + np.arange(width), len(nodes) * width
    expected = np.bincount(places.ravel(), shares.ravel(), size) + _PRIOR * inflation
    observed = np.bincount(leaves * width + out.outcomes, None, size) + _PRIOR * inflation
    nodes["effects"][:, :width] = (observed / expected).reshape(-1, width)
    return nodes, nats
