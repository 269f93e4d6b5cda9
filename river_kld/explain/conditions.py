"""Conditions that a person can read, such as `amount > 212`, with the rows that meet them."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..rows.codebook import LARGEST, MISSING, is_number

_LEVELS = np.array([0.2, 0.5, 0.8, 0.1, 0.9, 0.3, 0.7, 0.4, 0.6, 0.05, 0.95, 0.02, 0.98])
_MOST_VALUES = 24
_INTERVAL_ENDS = 5  # Only the first few cuts are combined into intervals.


class Condition(NamedTuple):
    text: str
    rows: Array
    column: int


def number_text(value: float) -> str:
    return f"{math.copysign(math.inf, value) if abs(value) == LARGEST else value:.15g}"


def round_cuts(numbers: Array, levels: Array) -> list[float]:
    """Quantiles of sorted numbers, with no more digits than tell them from their neighbours."""
    ranks, reach = (levels * (len(numbers) - 1)).astype(int), max(len(numbers) // 100, 1)
    near = numbers.take(ranks + reach, mode="clip") - numbers.take(ranks - reach, mode="clip")
    cuts = [
        round(cut, -math.floor(math.log10(gap))) + 0.0 if 0 < gap < LARGEST / 2 else cut
        for cut, gap in zip(numbers[ranks].tolist(), near.tolist())
    ]
    return list(dict.fromkeys(cuts))


def _frequent_values(values: Array) -> Array:
    distinct, counts = np.unique(values, return_counts=True)
    least = np.where(distinct > LARGEST, 3, max(3, len(values) // 50))
    counts[(counts < least) | (distinct == MISSING)] = 0
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_VALUES, np.count_nonzero(counts))]
    frequent: Array = distinct[commonest]
    return frequent


def on_feature(
    name: str, rows: Array, column: int, onset: int, category_of: Callable[[float], str | None]
) -> list[Condition]:
    """The candidates on one feature of `rows`, which are changed from `onset` on."""
    values, conditions = rows[:, column].copy(), {}
    periods = values[onset:], values[:onset]
    frequent = dict.fromkeys(v for period in periods for v in _frequent_values(period).tolist())
    for value in frequent:
        category = None if value <= LARGEST else category_of(value)
        if value <= LARGEST or category is not None:
            text = number_text(value) if category is None else repr(category)
            conditions[f"{name} = {text}"] = values == value
    named = np.any([np.zeros(len(values), bool), *conditions.values()], axis=0)
    conditions[f"{name} is missing"] = values == MISSING
    conditions[f"{name} is a rare or new category"] = (values > LARGEST) & ~named

    numeric = is_number(values)
    cuts = round_cuts(np.sort(values[numeric]), _LEVELS) if numeric.any() else []
    above = {cut: numeric & (values > cut) for cut in cuts}
    for cut in cuts:
        conditions[f"{name} > {number_text(cut)}"] = above[cut]
        conditions[f"{name} <= {number_text(cut)}"] = numeric & ~above[cut]
    for low, high in itertools.combinations(sorted(cuts[:_INTERVAL_ENDS]), 2):
        conditions[f"{number_text(low)} < {name} <= {number_text(high)}"] = (
            above[low] & ~above[high]
        )
    met = np.array(list(conditions.values()))
    # Of a condition and its opposite, which tie, the one that has grown makes the better sentence.
    order = np.argsort(met[:, onset:].mean(axis=1) <= met[:, :onset].mean(axis=1), kind="stable")
    texts, occurs = list(conditions), met.sum(axis=1)
    return [Condition(texts[i], met[i], column) for i in order.tolist() if occurs[i]]
