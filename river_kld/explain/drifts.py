"""Builds the `Drift` for each kind of watch, in the stream's own names, units and labels."""

import functools
import itertools
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..engine.findings import Expectation, Finding
from ..report import Drift, Kind, Region, feature_text
from ..rows.codebook import Codebook
from ..rows.layout import Layout
from ..tables import LABEL, POSITION
from . import blame
from .conditions import Condition, number_text, on_feature, round_cuts
from .regions import Found, Search, as_region, tally_of, tally_of_rows

_ROWS_BEFORE = 1000
_LEAST_SHARE = 0.01
_SEARCHED_FEATURES = 5
_INSIDE_OUTSIDE: list[Hashable] = ["inside", "outside"]


class _Change(NamedTuple):
    """Buffered rows, which are changed from `onset` on, and the means to name what they hold."""

    rows: Array
    onset: int
    layout: Layout
    codebook: Codebook

    @property
    def periods(self) -> list[Array]:
        return np.split(self.rows, [self.onset])

    def conditions(self, columns: list[int]) -> list[Condition]:
        conditions = []
        for column in dict.fromkeys(columns):
            name = self.layout.name_of(column)
            category_of = functools.partial(self.codebook.category_of, name)
            conditions += on_feature(feature_text(name), self.rows, column, self.onset, category_of)
        return conditions


def explain(finding: Finding, index: int, layout: Layout, codebook: Codebook) -> Drift:
    n_after, divergence = finding.n_after, finding.divergence
    rows = finding.rows[-n_after - _ROWS_BEFORE :]
    change = _Change(rows, len(rows) - n_after, layout, codebook)
    if rows.shape[1] == 1:
        regions = _share_regions(change, on_feature("value", rows, 0, change.onset, str))
        return Drift(index, "value", index - n_after + 1, divergence, {}, regions[:1])
    kind: Kind
    if finding.expectation:
        kind, (shares, regions) = "concept", _concept_change(finding, finding.expectation, change)
    else:
        kind, shares = "features", finding.blame
        regions = _share_regions(change, change.conditions(_ranked(shares)[:3]))
    features = {} if shares is None else _by_name(shares, layout)
    onset = int(rows[change.onset, POSITION])
    return Drift(index, kind, onset, divergence, features, regions, balance_only=shares is None)


def direction(finding: Finding) -> int:
    """1 if single values have risen since the onset, -1 if they have fallen, and else 0."""
    values = finding.rows[:, 0]
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    excess, n = (ranks - ranks.mean())[-finding.n_after :].sum(), finding.n_after
    return (
        int(np.sign(excess)) if excess**2 > 2.5**2 * ranks.var() * n * (1 - n / len(values)) else 0
    )


def _share_regions(change: _Change, conditions: list[Condition]) -> tuple[Region, ...]:
    tally = tally_of_rows(change.onset, len(change.rows))
    found = Search(conditions, len(change.rows), tally).best(with_whole=False)
    return tuple(as_region(each, tally, _INSIDE_OUTSIDE) for each in found)


def _concept_change(
    finding: Finding, model: Expectation, change: _Change
) -> tuple[Array | None, tuple[Region, ...]]:
    """Each column's share of the blame, or None if only the balance moved, and the regions."""
    rows, onset, classes = change.rows, change.onset, model.classes
    labels = rows[:, LABEL]
    outcomes, names = _ranges(labels) if classes is None else _classes(labels, change.codebook)
    plain = tally_of(outcomes, onset)
    shares = blame.shares(finding, model)

    # Labels that flip both ways leave a region's class shares as they were, but not its surprises.
    surprises, usual_classes = model.outcomes[-len(rows) :], []
    if classes is not None:
        usual = model.shares[-len(rows) :, :-1].argmax(axis=1)
        surprises = (surprises != usual).astype(int)
        for each in np.unique(usual).tolist():
            label = change.codebook.label_of(float(classes[each]))
            usual_classes.append(Condition(f"the usual class is {label}", usual == each, LABEL))
    relied_on = _ranked(model.reliance)[:2]
    conditions = change.conditions(relied_on + _ranked(shares, 0)[:_SEARCHED_FEATURES])
    search = Search(conditions, len(rows), plain, tally_of(surprises, onset))
    found = search.best(with_whole=True)
    places = np.array([each.rows for each in conditions] + [found[0].rows])
    if classes is not None and blame.fits_balance(model, finding.n_after, places):
        return None, (as_region(search.whole, plain, names),)

    by_features, by_class = (Search(each, len(rows), plain) for each in (conditions, usual_classes))
    visible = [_made_visible(each, by_features, by_class) for each in found]
    # A region that shows the change better than the whole space does says where it is.
    clearest = max(found[0], visible[0], key=lambda each: each.merit)
    if where := [each.column for each in clearest.conditions if each.column != LABEL]:
        shares = shares / 3
        shares[where] += 0.4 - 0.05 * np.arange(len(where))
    return shares, tuple(as_region(each, plain, names) for each in visible)


def _made_visible(found: Found, by_features: Search, by_class: Search) -> Found:
    """The region, or the part of it in which the class shares themselves show the change."""
    if by_features.judged(found.conditions, found.rows).merit >= found.merit - 1:
        return found
    part = by_features.best_part(found)
    # The user's own features make the better description, unless they miss most of the change.
    usual = [each for each in by_class.narrowed(found, 1) if each.merit > 2 * part.merit + 4]
    return usual[0] if usual else part


def _ranked(shares: Array, least: float = _LEAST_SHARE) -> list[int]:
    """The columns with more than `least` of the largest share, largest first."""
    kept = np.flatnonzero(shares > least * shares.max(initial=0))
    columns: list[int] = kept[np.argsort(-shares[kept], kind="stable")].tolist()
    return columns


def _by_name(shares: Array, layout: Layout) -> dict[Hashable, float]:
    columns = _ranked(shares)
    features: dict[Hashable, float] = {}
    for column, share in zip(columns, (shares[columns] / shares[columns].sum()).tolist()):
        name = layout.name_of(column)  # Pooled columns have one name between them.
        features[name] = features.get(name, 0) + share
    return dict(sorted(features.items(), key=lambda item: -item[1]))


def _classes(labels: Array, codebook: Codebook) -> tuple[Array, list[Hashable]]:
    codes, outcomes = np.unique(labels, return_inverse=True)
    return outcomes, [codebook.label_of(code) for code in codes.tolist()]


def _ranges(targets: Array) -> tuple[Array, list[Hashable]]:
    cuts = sorted(round_cuts(np.sort(targets), np.array([0.25, 0.5, 0.75])))
    texts = [number_text(cut) for cut in cuts]
    middle = [f"{low} < y <= {high}" for low, high in itertools.pairwise(texts)]
    return np.searchsorted(cuts, targets), [f"y <= {texts[0]}", *middle, f"y > {texts[-1]}"]
