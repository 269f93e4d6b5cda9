"""How one table differs from another."""

import functools
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw

from .common import parameters
from .evaluate.table import as_html, as_text
from .report import ColumnChange, Region, as_json, feature_text
from .rows.codebook import Codebook
from .rows.tables import Table, read_tables


@dataclass(frozen=True, repr=False)
class Diff:
    """What differs between two tables. It is true if anything does, and prints as a table.

    Attributes
    ----------
    columns
        Each column that differs, largest first.
    regions
        Where P(y given x) differs, clearest first, if both tables have labels.
    """

    columns: tuple[ColumnChange, ...] = ()
    regions: tuple[Region, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.columns or self.regions)

    def to_dict(self) -> dict[str, Any]:
        """Plain data for `json.dumps`. Names and labels become strings."""
        plain: dict[str, Any] = as_json(self)
        return plain

    def to_frame(self, backend: Any = "pandas") -> Any:
        """A line for each column and region, as a pandas, polars or pyarrow table."""
        schema = {
            "name": nw.String(),
            "kind": nw.String(),
            "divergence": nw.Float64(),
            "change": nw.String(),
        }
        columns = {key: [line[key] for line in self._lines()] for key in schema}
        return nw.from_dict(columns, schema, backend=backend).to_native()

    def _lines(self) -> list[dict[str, Any]]:
        lines = [
            (str(each.name), each.kind, each.divergence, _predicate(each)) for each in self.columns
        ]
        labels = [("(label)", "concept", None, region.label_text()) for region in self.regions]
        return [
            dict(zip(("name", "kind", "divergence", "change"), line)) for line in lines + labels
        ]

    def __repr__(self) -> str:
        return as_text(self._lines()) if self else "No difference."

    def _repr_html_(self) -> str:
        return as_html(self._lines()) if self else "<p>No difference.</p>"


def _predicate(column: ColumnChange) -> str:
    return str(column).removeprefix(f"{feature_text(column.name)} ")


def diff(
    before: Any,
    after: Any,
    y_before: Any = None,
    y_after: Any = None,
    ignore: Iterable[Hashable] | None = None,
) -> Diff:
    """Compare two tables, in any container that `KLD.update_many` takes.

    Like tables differ by chance less than 5% of the time, however wide they are. Rows that are in
    time order may resemble their neighbours, so leave them in that order.

    Parameters
    ----------
    before, after
        The tables, such as the training data and today's rows.
    y_before, y_after
        Their labels, to compare P(y given x) as well.
    ignore
        Columns to leave out.

    Examples
    --------
    >>> import numpy as np
    >>> before, after = np.random.default_rng(0).uniform(1, 9, size=(2, 500, 3))
    >>> after[:, 2] *= 100
    >>> [change] = diff(before, after).columns
    >>> print(change)
    x[2] is about 100 times larger over 500 rows
    """
    if (y_before is None) != (y_after is None):
        raise ValueError("pass both y_before and y_after, or neither")
    codebook = Codebook("auto", parameters.feature_names("ignore", ignore) or [])
    tables = read_tables({"before": (before, y_before), "after": (after, y_after)}, codebook)
    tables[0].codebook.warn_of_unmet("either table")
    return diff_of(*tables)


def diff_of(before: Table, after: Table) -> Diff:
    from .engine.labels.expectations import expectation_of  # These need Numba.
    from .explain.tables import compare_tables

    expect = functools.partial(expectation_of, target=before.codebook.label_kind)
    return Diff(*compare_tables(before, after, expect))
