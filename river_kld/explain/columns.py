"""The comparison of two sets of rows, column by column, which alarms and `diff` share."""

import heapq
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from ..numerics.arrays import Array
from ..numerics.divergence import divergence
from ..report import ColumnChange, feature_text
from ..rows.codes import LARGEST, MISSING, is_number
from .evidence import Evidence, differing
from .histograms import histogram
from .moves import Told, moved
from .wording import number_text, rows_text, shares_text

_EXAMPLES = 3
_SAMPLED_ROWS = 100_000  # Enough to find the commonest value.


class Column(NamedTuple):
    name: Hashable
    category_of: Callable[[float], str | None]
    is_known: bool = False  # To have changed.
    is_rephased: bool = False  # Its earlier values have been moved to the later rows' phases.


def compare(
    before: Array, after: Array, columns: Sequence[Column], width: int, most: int
) -> dict[int, ColumnChange | None]:
    """From (column, row) codes, which are some of a table's `width` columns.

    It has each column that differs, but describes only the `most` that do so most clearly.
    """
    known = np.array([column.is_known for column in columns], bool)
    found = differing(before, after, known, width)
    changes: dict[int, ColumnChange | None] = dict.fromkeys(found)
    for index in heapq.nlargest(most, found, lambda index: found[index].total):
        column, old, new, evidence = columns[index], before[index], after[index], found[index]
        labels, counts = histogram(old, new, column.category_of)
        kind, text = _describe(old, new, column, evidence) or _shape(labels, counts)
        was, now = (dict(zip(labels, (each / each.sum()).tolist())) for each in counts)
        sentence = f"{feature_text(column.name)} {text}"
        changes[index] = ColumnChange(column.name, kind, divergence(*counts), was, now, sentence)
    return changes


def largest_first(changes: Iterable[ColumnChange | None]) -> tuple[ColumnChange, ...]:
    return tuple(sorted(filter(None, changes), key=lambda change: -change.divergence))


def _describe(old: Array, new: Array, column: Column, evidence: Evidence) -> Told | None:
    gaps = [int(np.sum(each == MISSING)) for each in (old, new)]
    is_one_sided = (gaps[0] == len(old)) != (gaps[1] == len(new))
    if is_one_sided or evidence.gaps > evidence.total / 2:
        return "missing", _gaps_text(gaps[0], len(old), gaps[1], len(new))
    if evidence.new > evidence.total / 2:
        return _new_categories(old, new, column)
    if stuck := _stuck(old, new, column):
        return stuck
    numbers = [each[is_number(each)] for each in (old, new)]
    if 2 * len(numbers[0]) < len(old) - gaps[0] or 2 * len(numbers[1]) < len(new) - gaps[1]:
        return None
    if not min(map(len, numbers)):
        return None
    return moved(numbers[0], numbers[1], column.is_rephased, evidence.total)


def _gaps_text(old: int, n_old: int, new: int, n_new: int) -> str:
    if old == n_old:
        return f"is new, with a value in {rows_text(n_new - new, n_new)}"
    verb = "went missing" if new / n_new > old / n_old else "is missing less often:"
    return f"{verb} in {rows_text(new, n_new)} ({old:,} of {n_old:,} before)"


def _new_categories(old: Array, new: Array, column: Column) -> Told:
    codes, counts = np.unique(new[(new > LARGEST) & ~np.isin(new, old)], return_counts=True)
    texts = map(column.category_of, codes[np.argsort(-counts, kind="stable")][:200].tolist())
    examples = [repr(text) for text in texts if text is not None][:_EXAMPLES]
    such_as = f", such as {', '.join(examples)}" if examples else ""
    return "new categories", f"has new categories in {rows_text(counts.sum(), len(new))}{such_as}"


def _stuck(old: Array, new: Array, column: Column) -> Told | None:
    """One value in every row, or in many where it had been one number among many."""
    present = new[new != MISSING]
    if not len(present):
        return None
    values, counts = np.unique(present[:: len(present) // _SAMPLED_ROWS + 1], return_counts=True)
    value = float(values[counts.argmax()])
    count = int(np.count_nonzero(present == value))
    usual, sample = np.mean(old == value), old[-1000:]
    is_varied = len(np.unique(sample)) > len(sample) / 2
    is_all = count >= (3 if is_varied else 6) and count >= 0.95 * len(present) and usual < 0.9
    is_many = value <= LARGEST and count >= 5 and count / len(new) > max(10 * usual, 0.05)
    if not (is_all or (is_many and np.sort(counts)[:-1].max(initial=0) < counts.max() / 3)):
        return None
    category = column.category_of(value) if value > LARGEST else None
    text = number_text(value, min(abs(value) / 1e5, 0.01)) if value <= LARGEST else repr(category)
    at = "one category" if value > LARGEST and category is None else text
    return "stuck", f"is stuck at {at} in {rows_text(count, len(new))}"


def _shape(labels: list[str], counts: Array) -> Told:
    """The bin that has gained most."""
    (before, after), sizes = counts, counts.sum(axis=1)
    best = int(rel_entr(after / sizes[1], (before + 0.5) / sizes[0]).argmax())
    shares = shares_text(before[best], sizes[0], after[best], sizes[1])
    is_range = " " in labels[best] and labels[best][0] not in "('\""
    return "shape", f"has another mix: the share of {'values ' * is_range}{labels[best]} {shares}"
