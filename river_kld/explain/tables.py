"""Two whole tables to the parts of a `Diff`."""

import functools
from collections.abc import Callable, Hashable

import numpy as np

from ..numerics.arrays import Array
from ..report import ColumnChange, Region
from ..rows.codebook import Codebook
from ..rows.codes import MISSING
from ..rows.counters import is_counter_in_both
from ..rows.tables import VALUE, Table
from ..rows.window import EXTRAS, LABEL
from .columns import Column, compare, largest_first
from .concepts import Change, lasting_regions
from .findings import Expectation

# Fits a model of the label to the first rows, and says what it makes of the second.
Expect = Callable[[Array, Array], Expectation]

_VALUES_AT_ONCE = 1 << 21
_LABELLED_ROWS = 8192  # Of each table, evenly spread.
_FEWEST_LABELS = 16


def compare_tables(
    before: Table, after: Table, expect: Expect
) -> tuple[tuple[ColumnChange, ...], tuple[Region, ...]]:
    if not (shared := [name for name in before.columns if name in after.columns]):
        raise ValueError(
            f"the tables have no column in common: one has {_listed(before)}, "
            f"and the other {_listed(after)}"
        )
    counters = {
        name
        for name in shared
        if name != VALUE and is_counter_in_both(before.columns[name], after.columns[name])
    }
    names = [name for name in before.columns | after.columns if name not in counters]
    codebook = before.codebook.with_names_of(after.codebook)
    changes: list[ColumnChange | None] = []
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
        changes += compare(old, new, columns, len(names), most=len(some)).values()
    features = [name for name in shared if name not in counters]
    return largest_first(changes), _regions(before, after, features, codebook, expect)


def _listed(table: Table) -> str:
    return ", ".join(map(repr, list(table.columns)[:4])) + ", ..." * (len(table.columns) > 4)


def _stacked(table: Table, names: list[Hashable], rows: Array | slice = slice(None)) -> Array:
    gaps = np.broadcast_to(MISSING, table.labels.shape)
    return np.array([table.columns.get(name, gaps)[rows] for name in names])


def _is_in_one(before: Table, after: Table, name: Hashable) -> bool:
    """Sparse rows' rare keys are in one table by chance, and so need evidence like any other."""
    owners = [table.columns[name] for table in (before, after) if name in table.columns]
    return len(owners) == 1 and bool(np.mean(owners[0] != MISSING) > 0.5)


def _regions(
    before: Table, after: Table, names: list[Hashable], codebook: Codebook, expect: Expect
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
    return lasting_regions(change, expect(fitted, rows), expect(rows, rows))
