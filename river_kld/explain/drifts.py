"""Builds the `Drift` for each kind of watch, in the stream's own names, units and labels."""

from collections.abc import Hashable

import numpy as np

from ..numerics.arrays import Array
from ..report import MOST_COLUMNS, ColumnChange, Drift, Kind, Region
from ..rows.codebook import Codebook
from ..rows.codes import LARGEST
from ..rows.counters import are_counters
from ..rows.layout import Layout
from ..rows.tables import VALUE
from ..rows.window import CLOCK, POSITION, Window
from .blame import ranked
from .columns import Column, compare, largest_first
from .concepts import Change, concept_change
from .findings import Finding
from .regions import Search, as_region, tally_of_rows

_ROWS_BEFORE = 1000
_INSIDE_OUTSIDE: list[Hashable] = ["inside", "outside"]


def explain(
    finding: Finding, index: int, layout: Layout, codebook: Codebook
) -> tuple[Drift, list[int]]:
    """The alarm, and the columns that differ across its onset."""
    n_after, is_values = finding.n_after, finding.rows.shape[1] == 1
    rows = _rephased(finding, finding.rows[-n_after - _ROWS_BEFORE :])
    name_of = (lambda _: VALUE) if is_values else layout.name_of
    change = Change(rows, len(rows) - n_after, name_of, codebook)
    kind: Kind = "value" if is_values else "concept" if finding.expectation else "features"
    # With no rows from before the change, all that can be told is who raised the alarm.
    shares: Array | None = finding.blame
    regions: tuple[Region, ...] = ()
    differing = {} if finding.is_late else _columns(finding, change)
    # Pooled columns have one name between them.
    last = {each.name: (place, each) for place, each in differing.items() if each}
    columns = dict(last.values())
    if finding.expectation and not finding.is_late:
        shares, regions = concept_change(change, finding.expectation, finding.blame)
    elif not finding.is_late:
        shares = _with_columns(finding, columns)
        is_pair = finding.is_joint and np.count_nonzero(finding.blame) == 2
        searched = ranked(shares)[: 2 if is_pair else 1 if finding.is_joint else 3]
        regions = _share_regions(change, searched, is_pair)

    changes = largest_first(columns.values())
    if is_values:
        onset = index - n_after + 1
        return Drift(index, kind, onset, finding.divergence, {}, regions, columns=changes), []
    drift = Drift(
        index,
        kind,
        onset=int(rows[change.onset, POSITION]),
        divergence=finding.divergence,
        features={} if shares is None else _by_name(shares, layout),
        regions=regions,
        balance_only=shares is None,
        columns=changes,
        time=codebook.time_of(rows[:, CLOCK]),
        onset_time=codebook.time_of(rows[: change.onset + 1, CLOCK]),
    )
    return drift, [place for place in differing if place < len(layout.names)]


def _rephased(finding: Finding, rows: Array) -> Array:
    """On a cycle or trend, move the earlier values to what was expected of the later rows."""
    rows, onset = rows.copy() if finding.baselines else rows, len(rows) - finding.n_after
    for column, baseline in (finding.baselines or {}).items():
        earlier, later = np.split(baseline[-len(rows) :], [onset])
        values = rows[:onset, column]
        values += (np.resize(later, onset) - earlier) * (np.abs(values) < LARGEST)
    return rows


def _columns(finding: Finding, change: Change) -> dict[int, ColumnChange | None]:
    """A column is compared with its rows since its own last alarm. Bits have their region alone."""
    window = Window(change.rows, 0)
    if window.is_values and window.is_bits:
        return {}
    values = window.features
    ages, known = np.full(len(values), len(change.rows)), np.zeros(len(values), bool)
    if finding.ages is None:
        ages[
            are_counters(values[:, : change.onset]) if change.onset > 16 else are_counters(values)
        ] = 0
    else:
        ages[: len(finding.ages)] = np.minimum(finding.ages, len(change.rows))
        known[finding.changed] = True
    found: dict[int, ColumnChange | None] = {}
    for age in np.unique(ages[ages > change.n_after]).tolist():
        group = np.flatnonzero(ages == age).tolist()
        columns = [
            Column(
                change.name_of(each),
                change.category_of(each),
                known[each],
                each in (finding.baselines or ()),
            )
            for each in group
        ]
        before, after = values[group, -age : change.onset], values[group, change.onset :]
        changes = compare(before, after, columns, len(values), MOST_COLUMNS - len(found))
        found |= {group[index]: each for index, each in changes.items()}
    return found


def _with_columns(finding: Finding, columns: dict[int, ColumnChange]) -> Array:
    """Where single columns raised the alarm, the blame is theirs as `Drift.columns` has it."""
    shares = np.zeros(finding.rows.shape[1])
    shares[list(columns)] = [max(each.divergence, 1e-9) for each in columns.values()]
    if finding.is_joint or not columns:
        shares[: len(finding.blame)] += finding.blame / finding.blame.max() * (1 + shares.max())
    return np.maximum(shares, 0.02 * shares.max() * (shares > 0)) if columns else shares


def _share_regions(change: Change, columns: list[int], is_pair: bool) -> tuple[Region, ...]:
    """One for each column: where its values have gone is where they have left."""
    tally = tally_of_rows(change.onset, len(change.rows))
    search, regions, used = (
        Search(change.conditions(columns), len(change.rows), tally),
        [],
        set[int](),
    )
    for found in [search.best_part(search.whole)] if is_pair else search.best(with_whole=False):
        conditions = sorted(found.conditions, key=lambda each: columns.index(each.column))
        if conditions and used.isdisjoint(each.column for each in conditions):
            used |= {each.column for each in conditions}
            regions.append(
                as_region(found._replace(conditions=tuple(conditions)), tally, _INSIDE_OUTSIDE)
            )
    return tuple(regions)


def _by_name(shares: Array, layout: Layout) -> dict[Hashable, float]:
    columns = ranked(shares)
    features: dict[Hashable, float] = {}
    for column, share in zip(columns, (shares[columns] / shares[columns].sum()).tolist()):
        name = layout.name_of(column)  # Pooled columns have one name between them.
        features[name] = features.get(name, 0) + share
    return dict(sorted(features.items(), key=lambda item: -item[1]))
