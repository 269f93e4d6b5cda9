"""Conditions that a person can read, such as `amount > 212`, with the rows that meet them."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ..rows.codes import LARGEST, MISSING, is_number
from .wording import number_text, roundest

_LEVELS = np.array([0.2, 0.5, 0.8, 0.1, 0.9, 0.3, 0.7, 0.4, 0.6, 0.05, 0.95, 0.02, 0.98])
_MOST_VALUES = 24
_INTERVAL_ENDS = 5  # Only the first few cuts are combined into intervals.


class Condition(NamedTuple):
    text: str
    rows: Array
    column: int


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


def _is_apart(after: Array, before: Array) -> bool:
    is_numbers = is_number(after).all() and is_number(before).all()
    return bool(is_numbers and (after.min() > before.max() or after.max() < before.min()))


def on_feature(
    name: str, rows: Array, column: int, onset: int, category_of: Callable[[float], str | None]
) -> list[Condition]:
    """The candidates on one feature of `rows`, which are changed from `onset` on."""
    values, conditions = rows[:, column].copy(), {}
    periods = values[onset:], values[:onset]
    numeric = is_number(values)
    numbers = np.sort(values[numeric])
    steps = np.diff(numbers)
    # Enough digits to tell any two values apart, but none that are a float's own rounding.
    grain = steps[steps > 0].min() / 10 if steps.any() else abs(numbers.sum()) / 1e7 / len(values)
    frequent = dict.fromkeys(v for period in periods for v in _frequent_values(period).tolist())
    for value in frequent:
        category = None if value <= LARGEST else category_of(value)
        if value <= LARGEST or category is not None:
            text = number_text(value, grain) if category is None else repr(category)
            conditions[f"{name} = {text}"] = values == value
    named = np.any([np.zeros(len(values), bool), *conditions.values()], axis=0)
    conditions[f"{name} is missing"] = values == MISSING
    conditions[f"{name} is a rare or new category"] = (values > LARGEST) & ~named

    cuts = round_cuts(numbers, _LEVELS) if len(numbers) else []
    if _is_apart(*periods):  # No quantile need fall between the old values and the new.
        low, high = min(each.max() for each in periods), max(each.min() for each in periods)
        cuts = list(dict.fromkeys([roundest(float(low), float(high)), *cuts]))
    above = {cut: numeric & (values > cut) for cut in cuts}
    for cut in cuts:
        conditions[f"{name} > {number_text(cut, grain)}"] = above[cut]
        conditions[f"{name} <= {number_text(cut, grain)}"] = numeric & ~above[cut]
    for low, high in itertools.combinations(sorted(cuts[:_INTERVAL_ENDS]), 2):
        conditions[f"{number_text(low, grain)} < {name} <= {number_text(high, grain)}"] = (
            above[low] & ~above[high]
        )
    met = np.array(list(conditions.values()))
    # Of a condition and its opposite, which tie, the one that has grown makes the better sentence.
    order = np.argsort(met[:, onset:].mean(axis=1) <= met[:, :onset].mean(axis=1), kind="stable")
    texts, occurs = list(conditions), met.sum(axis=1)
    return [Condition(texts[i], met[i], column) for i in order.tolist() if occurs[i]]
