"""Conditions that a person can read, such as `amount > 212`, with the rows that meet them."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..rows.codebook import LARGEST, MISSING, is_number
from ..sequential.bins import frequent_values

_LEVELS = np.array([0.2, 0.5, 0.8, 0.1, 0.9, 0.3, 0.7, 0.4, 0.6, 0.02, 0.98])
_PAIRED_CUTS = 3  # Only the first few cuts are combined with another feature's.
_PAIRED_VALUES = 12


class Condition(NamedTuple):
    text: str
    rows: Array
    pairs_well: bool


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


def on_feature(
    name: str, values: Array, onset: int, category_of: Callable[[float], str | None]
) -> list[Condition]:
    """The candidates on one feature, whose values from `onset` on are the changed ones."""
    conditions = []
    periods = (np.sort(period) for period in (values[onset:], values[:onset]))
    frequent = dict.fromkeys(v for period in periods for v in frequent_values(period, 24).tolist())
    for rank, value in enumerate(frequent):
        if value <= LARGEST:
            text = f"{name} = {number_text(value)}"
        elif (category := category_of(value)) is not None:
            text = f"{name} = {category!r}"
        else:
            text = f"{name} is an unnamed category"
        conditions.append(Condition(text, values == value, rank < _PAIRED_VALUES))
    if (missing := values == MISSING).any():
        conditions.append(Condition(f"{name} is missing", missing, True))
    if (other := (values > LARGEST) & ~np.isin(values, list(frequent))).any():
        conditions.append(Condition(f"{name} is a rare category", other, False))

    numeric = is_number(values)
    cuts = round_cuts(np.sort(values[numeric]), _LEVELS) if numeric.any() else []
    above = [numeric & (values > cut) for cut in cuts]
    for rank, (cut, rows) in enumerate(zip(map(number_text, cuts), above)):
        conditions.append(Condition(f"{name} > {cut}", rows, rank < _PAIRED_CUTS))
        conditions.append(Condition(f"{name} <= {cut}", numeric & ~rows, rank < _PAIRED_CUTS))
    for low, high in itertools.combinations(sorted(range(len(cuts))[:5], key=cuts.__getitem__), 2):
        text = f"{number_text(cuts[low])} < {name} <= {number_text(cuts[high])}"
        conditions.append(Condition(text, above[low] & ~above[high], False))
    return conditions


def candidates(by_feature: list[list[Condition]], n_rows: int) -> tuple[list[str], Array, int]:
    """Texts and members of the single conditions, then of the pairs, and how many are single."""
    singles = [condition for conditions in by_feature for condition in conditions]
    texts = [condition.text for condition in singles]
    members = [np.array([condition.rows for condition in singles], bool).reshape(-1, n_rows)]
    paired = [[each for each in conditions if each.pairs_well] for conditions in by_feature]
    for firsts, seconds in itertools.combinations(filter(None, paired), 2):
        texts += [f"{a.text} and {b.text}" for a in firsts for b in seconds]
        a, b = (np.array([each.rows for each in side]) for side in (firsts, seconds))
        members.append((a[:, None] & b).reshape(-1, n_rows))
    return texts, np.concatenate(members), len(singles)
