"""The linear part of the label's model: least squares, or for classes, Fisher's discriminant."""

import math

import numpy as np

from ...numerics.arrays import Array, inner
from ...numerics.bins import ABSENT, CATEGORIES, OUTCOMES, REPEAT, count_bins
from ...numerics.compiled import compiled, inlined
from ...numerics.records import Record
from ...numerics.selection import forward_selection, optimism
from ..state import DERIVED_INPUTS, MOST_TERMS, TERM

_SHARPNESS = np.array([0.3, 0.55, 0.8, 1, 1.4, 2, 3, 5, 9])  # Factors on the discriminant.
_NOISE = np.array([0, 0.01, 0.04, 0.1, 0.2, 0.35])  # Shares of labels that are drawn at random.
_CALIBRATION_ROWS = 1024

_Line = tuple[int, int, int]  # The edge at which it bends, and its slopes below and above.
_LINES: list[_Line] = [(REPEAT // 2, 1, 1), (REPEAT // 2, -1, 1)]
# A quantity's errors grow without bound where a curve leaves its line, and features linger there.
_TAILS: list[_Line] = [(1, -1, 0), (REPEAT - 2, 0, 1)]


def fit(
    inputs: Array, values: Array, bins: Array, targets: Array, are_classes: bool, inflation: float
) -> tuple[Array, Array, float, float]:
    """The terms, intercept, label noise and optimism, from (input, row) and (output, row) arrays.

    `inputs`, `values` and `bins` are those of the features alone.
    """
    n, means = targets.shape[1], targets.mean(axis=1)
    centred = (targets - means[:, None]).astype(np.float32)
    terms = _candidates(inputs, bins, _LINES if are_classes else _LINES + _TAILS)
    design = np.empty((len(terms), n), np.float32)
    _evaluate(terms, inputs, values, bins, design)
    centres = design.mean(axis=1)
    design -= centres[:, None]
    spreads = np.sqrt(np.einsum("tn,tn->t", design, design) / n) + 1e-6
    design /= spreads[:, None]

    standard = centred / (centred.std(axis=1, keepdims=True) + 1e-9)
    standard = standard[: 1 if len(targets) == 2 else None]  # Two classes are one target.
    strength = np.square(inner(design, standard)).sum(axis=1)
    strongest = np.argsort(-strength, kind="stable")[: min(MOST_TERMS, n // 4)]
    both = np.vstack([design[strongest], standard])
    gram = inner(both, both)
    price = inflation * (1.5 * len(standard) + 2 * math.log(len(terms) + 1))
    gains = forward_selection(gram, len(standard), n, price, price)
    picked = list(gains)
    chosen, gram = strongest[picked], gram[np.ix_(picked, picked)] / n
    design, cross = design[chosen], inner(design[chosen], centred) / n

    noise = 0.0
    if are_classes:
        class_means = cross / means
        within = gram - cross @ class_means.T + (0.01 + 2 / n) * np.eye(len(chosen))
        effects = np.linalg.solve(within, class_means)
        intercept = np.log(means) - (class_means * effects).sum(axis=0) / 2
        sample = slice(-_CALIBRATION_ROWS, None)
        scores = inner(effects.T, design[:, sample].T) + intercept[:, None]
        sharpness, noise = _calibration(scores, targets[:, sample], n) if picked else (1.0, 0.0)
        effects, intercept = sharpness * effects, sharpness * intercept
    else:
        effects, intercept = np.linalg.solve(gram + 1e-6 * np.eye(len(chosen)), cross), means

    effects = effects / spreads[chosen, None]
    terms = terms[chosen]
    terms["effects"][:, : len(targets)] = effects
    terms["input"] += DERIVED_INPUTS
    nats = len(standard) + sum(optimism(gain, price, len(standard)) for gain in gains.values())
    return terms, intercept - centres[chosen] @ effects, noise, nats


def _candidates(inputs: Array, bins: Array, lines: list[_Line]) -> Array:
    """These lines of each number, and each category or gap that occurs."""
    is_category = inputs["bins"]["kind"] == CATEGORIES
    numbers = np.flatnonzero(~is_category)
    is_flag = is_category[:, None] | (np.arange(OUTCOMES) >= ABSENT)
    owners, flagged = np.nonzero(is_flag & (count_bins(bins) >= 4))
    terms = np.zeros(len(lines) * len(numbers) + len(owners), TERM)
    terms["input"] = np.concatenate([*[numbers] * len(lines), owners])
    *parts, flags = np.split(terms, len(numbers) * np.arange(1, len(lines) + 1))

    own = inputs[numbers]
    for part, (edge, below, above) in zip(parts, lines):
        knot = own["bins"]["edges"][:, edge].clip(own["low"], own["high"])
        knot = ((knot - own["low"]) / (own["high"] - own["low"]))[:, None]
        slopes = np.where(np.arange(ABSENT) <= edge, below, above)
        part["slope"][:, :ABSENT], part["offset"][:, :ABSENT] = slopes, -knot * slopes
    flags["offset"][np.arange(len(flags)), flagged] = 1
    return terms


@compiled
def _evaluate(terms: Array, inputs: Array, values: Array, bins: Array, out: Array) -> None:
    """`out` is (term, row)."""
    for index in range(len(terms)):
        term = terms[index]
        own, places, source = values[term.input], bins[term.input], inputs[term.input]
        for row in range(len(own)):
            out[index, row] = term_value(term, places[row], scaled(source, own[row]))


@inlined
def scaled(source: Record, value: float) -> float:
    """From 0 at the input's `low` to 1 at its `high`."""
    low, high = float(source.low), float(source.high)
    return (min(max(value, low), high) - low) / (high - low)


@inlined
def term_value(term: Record, place: int, value: float) -> float:
    return float(term.offset[place] + term.slope[place] * value)


def _calibration(scores: Array, targets: Array, n_rows: int) -> tuple[float, float]:
    """The likeliest sharpness and noise. A sharp boundary under label noise needs both."""
    odds = np.exp(
        _SHARPNESS[:, None, None].astype("f4") * (scores - scores.max(0)).clip(-9).astype("f4")
    )
    right = np.einsum("skn,kn->sn", odds, targets.astype("f4")) / odds.sum(axis=1)
    noise = np.maximum(_NOISE, 2 / n_rows).astype("f4")[:, None, None]
    likelihood = np.log((1 - noise) * right + noise / len(scores)).sum(axis=2)
    best = np.unravel_index(likelihood.argmax(), likelihood.shape)
    return float(_SHARPNESS[best[1]]), float(noise[best[0], 0, 0])
