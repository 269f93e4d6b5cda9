"""A few bins that a person can read, which show both sets of one column's values."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from ..numerics.arrays import Array
from ..rows.codes import LARGEST, MISSING
from .wording import number_text, roundest

_MOST_BINS = 8
_LEVELS = np.arange(1, _MOST_BINS) / _MOST_BINS
_SAMPLED = (np.arange(512) + 0.5) / 512  # Of each set, so that the smaller has as much say.
_COMMON = 0.1


def histogram(
    before: Array, after: Array, category_of: Callable[[float], str | None]
) -> tuple[list[str], Array]:
    """The bins' labels, and their counts as (set, bin)."""
    parts = [_split(np.sort(each)) for each in (before, after)]
    gaps, numbers, categories = zip(*parts)
    bins = _of_numbers(numbers) | _of_categories(categories, category_of)
    bins["(missing)"] = [len(each) for each in gaps]
    bins = {label: counts for label, counts in bins.items() if sum(counts)}
    return list(bins), np.array(list(bins.values())).T


def _split(ordered: Array) -> tuple[Array, Array, Array]:
    first, last = ordered.searchsorted([MISSING, LARGEST], "right")
    return ordered[:first], ordered[first:last], ordered[last:]


def _of_numbers(sets: tuple[Array, ...]) -> dict[str, list[int]]:
    """A common value is a bin, and so is each of a few. The other numbers are cut into ranges."""
    values, times = np.unique(_sample(sets), return_counts=True)
    if not len(values):
        return {}
    counts = np.array(
        [each.searchsorted(values, "right") - each.searchsorted(values) for each in sets]
    )
    are_few = len(values) <= _MOST_BINS and counts.sum() == sum(map(len, sets))
    is_own = ((times >= _COMMON * times.sum()) & (counts.max(axis=0) >= 3)) | are_few
    grain = np.diff(values).min(initial=np.abs(values).max() / 1e3 or 1) / 10
    own = zip(values[is_own].tolist(), counts.T[is_own].tolist())
    bins = [(value, number_text(value, grain), count) for value, count in own]

    rest = tuple(each[~np.isin(each, values[is_own])] for each in sets) if bins else sets
    if len(sample := _sample(rest)):
        cuts = _cuts(sample)
        texts = [number_text(cut) for cut in cuts]
        middle = [f"{low} to {high}" for low, high in itertools.pairwise(texts)]
        labels = [f"up to {texts[0]}", *middle, f"over {texts[-1]}"]
        sizes = [np.diff([0, *each.searchsorted(cuts, "right"), len(each)]) for each in rest]
        bins += zip([-math.inf, *cuts], labels, np.transpose(sizes).tolist())
    merged: dict[str, list[int]] = {}
    for _, label, count in sorted(bins):  # Values that differ in their 16th digit read alike.
        merged[label] = np.add(merged.get(label, 0), count).tolist()
    return merged


def _sample(sets: tuple[Array, ...]) -> Array:
    parts = [each[(_SAMPLED * len(each)).astype(np.intp)] for each in sets if len(each)]
    return np.sort(np.concatenate([np.zeros(0), *parts]))


def _cuts(sample: Array) -> list[float]:
    ranks, reach = (_LEVELS * len(sample)).astype(np.intp), len(sample) // 80
    low = sample[ranks - reach]
    # Past any ties, so that there is room for a round number.
    high = sample.take(np.maximum(ranks + reach, sample.searchsorted(low, "right")), mode="clip")
    return sorted(set(map(roundest, low.tolist(), high.tolist())))


def _of_categories(
    sets: tuple[Array, ...], category_of: Callable[[float], str | None]
) -> dict[str, list[int]]:
    if not any(map(len, sets)):
        return {}
    codes = np.unique(np.concatenate(sets))
    counts = np.array([np.diff(each.searchsorted(codes, "right"), prepend=0) for each in sets])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # The commonest, and those that have moved most.
    interest = shares.max(axis=0) + 4 * np.abs(shares[1] - shares[0])
    shown = np.argsort(-interest, kind="stable")[:_MOST_BINS].tolist()
    named = {at: text for at in shown if (text := category_of(float(codes[at]))) is not None}
    bins = {repr(text): counts[:, at].tolist() for at, text in named.items()}
    rest = np.ones(len(codes), bool)
    rest[list(named)] = False
    bins["(other)"] = counts[:, rest & (counts[0] > 0)].sum(axis=1).tolist()
    bins["(other new)"] = counts[:, rest & (counts[0] == 0)].sum(axis=1).tolist()
    return bins
