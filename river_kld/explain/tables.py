"""Two whole tables to the parts of a `Diff`."""

import functools
from collections.abc import Hashable

import numpy as np

from ..engine.expectations import expectation_of
from ..engine.state import EXTRAS, LABEL
from ..numerics.arrays import Array
from ..report import ColumnChange, Region
from ..rows.codebook import Codebook
from ..rows.codes import MISSING
from ..rows.counters import are_counters
from ..rows.tables import VALUE, Table
from .columns import Column, compare, largest_first
from .concepts import Change, lasting_regions

_VALUES_AT_ONCE = 1 << 21
_LABELLED_ROWS = 8192  # Of each table, evenly spread.
_EARLIEST_TIME = 19_700_000  # As a date, which is the smallest form that a time takes.
_FEWEST_LABELS = 16


def compare_tables(
    before: Table, after: Table, target: str
) -> tuple[tuple[ColumnChange, ...], tuple[Region, ...]]:
    if not (shared := [name for name in before.columns if name in after.columns]):
        raise ValueError(
            f"the tables have no column in common: one has {_listed(before)}, "
            f"and the other {_listed(after)}"
        )
    counters = {name for name in shared if name != VALUE and _is_counter(before, after, name)}
    names = [name for name in before.columns | after.columns if name not in counters]
    codebook, changes = before.codebook.with_names_of(after.codebook), []
    step = max(_VALUES_AT_ONCE // (len(before.labels) + len(after.labels)), 1)
    for start in range(0, len(names), step):
        some = names[start : start + step]
        old, new = _stacked(before, some), _stacked(after, some)
        columns = [
            Column(
                name, functools.partial(codebook.category_of, name), _is_in_one(before, after, name)
            )
            for name in some
        ]
        changes += compare(old, new, columns, len(names))
    features = [name for name in shared if name not in counters]
    return largest_first(changes), _regions(before, after, features, codebook, target)


def _listed(table: Table) -> str:
    return ", ".join(map(repr, list(table.columns)[:4])) + ", ..." * (len(table.columns) > 4)


def _stacked(table: Table, names: list[Hashable], rows: Array | slice = slice(None)) -> Array:
    gaps = np.broadcast_to(MISSING, table.labels.shape)
    return np.array([table.columns.get(name, gaps)[rows] for name in names])


def _is_counter(before: Table, after: Table, name: Hashable) -> bool:
    """Ids and timestamps always differ. A table that is merely sorted has no counter."""
    old, new = before.columns[name], after.columns[name]
    if not are_counters(old[None])[0] or (len(new) >= 16 and not are_counters(new[None])[0]):
        return False
    steps, is_time = np.diff(old), old.min() > _EARLIEST_TIME
    is_even = abs(np.median(old) - (old[0] + old[-1]) / 2) < np.ptp(old) / 10
    return bool(is_time or (is_even and steps.all() and not (steps % 1).any()))


def _is_in_one(before: Table, after: Table, name: Hashable) -> bool:
    """Sparse rows' rare keys are in one table by chance, and so need evidence like any other."""
    owners = [table.columns[name] for table in (before, after) if name in table.columns]
    return len(owners) == 1 and bool(np.mean(owners[0] != MISSING) > 0.5)


def _regions(
    before: Table, after: Table, names: list[Hashable], codebook: Codebook, target: str
) -> tuple[Region, ...]:
    parts = []
    for table in (before, after):
        labelled = np.flatnonzero(table.labels != MISSING)
        labelled = labelled[:: len(labelled) // (_LABELLED_ROWS + 1) + 1]
        if len(labelled) < _FEWEST_LABELS or not names:
            return ()
        part = np.zeros((len(labelled), len(names) + EXTRAS))
        part[:, :-EXTRAS] = _stacked(table, names, labelled).T
        part[:, LABEL] = table.labels[labelled]
        parts.append(part)
    fitted, old, new = parts[0][::2], parts[0][1::2], parts[1]
    rows = np.concatenate([old, new])
    change = Change(rows, len(old), names.__getitem__, codebook)
    return lasting_regions(
        change, expectation_of(fitted, rows, target), expectation_of(rows, rows, target)
    )
