"""Builds the `Drift` for each kind of watch, in the stream's own names, units and labels."""

import functools
import itertools
from collections.abc import Hashable

import numpy as np

from ..arrays import Array
from ..report import Drift, Kind
from ..rows.buffer import LABEL, POSITION
from ..rows.codebook import Codebook
from ..rows.layout import Layout
from ..sequential.concept_watch import ConceptWatch
from ..sequential.feature_watch import FeatureWatch
from ..sequential.watch import Watch
from . import blame, regions
from .conditions import Condition, number_text, on_feature, round_cuts

_ROWS_BEFORE = 1000
_LEAST_SHARE = 0.01


def explain(watch: Watch, index: int, layout: Layout, codebook: Codebook) -> Drift:
    n_after = watch.history.size - watch.onset()
    rows = watch.history.last(n_after + _ROWS_BEFORE)
    onset, divergence = len(rows) - n_after, watch.divergence(n_after)
    before, after = rows[:onset], rows[onset:]
    kind: Kind
    if isinstance(watch, ConceptWatch) and watch.bets:
        kind, shares = "concept", blame.for_concept(watch.bets, before, after)
    elif isinstance(watch, FeatureWatch):
        kind, shares = "features", blame.for_features(watch, before, after)
    else:
        found = regions.by_share([on_feature("value", rows[:, 0], onset, str)], onset, len(rows))
        return Drift(index, "value", index - n_after + 1, divergence, {}, found[:1])

    blamed = {} if shares is None else _ranked(shares)
    conditions = [_conditions(rows, onset, each, layout, codebook) for each in list(blamed)[:3]]
    if isinstance(watch, ConceptWatch) and watch.bets:
        is_numeric = watch.bets.model.classes is None
        outcomes = _ranges(rows[:, LABEL]) if is_numeric else _classes(rows[:, LABEL], codebook)
        found = regions.by_outcome(conditions, onset, *outcomes)
    else:
        found = regions.by_share(conditions, onset, len(rows))
    features: dict[Hashable, float] = {}
    for column, share in blamed.items():  # Pooled columns share one name.
        features[layout.name_of(column)] = features.get(layout.name_of(column), 0) + share
    features = dict(sorted(features.items(), key=lambda item: -item[1]))
    first = int(rows[onset, POSITION])
    return Drift(index, kind, first, divergence, features, found, balance_only=shares is None)


def _ranked(shares: Array) -> dict[int, float]:
    kept = np.flatnonzero((shares >= _LEAST_SHARE * shares.max(initial=0)) & (shares > 0))
    kept = kept[np.argsort(-shares[kept], kind="stable")]
    return dict(zip(kept.tolist(), (shares[kept] / shares[kept].sum()).tolist()))


def _conditions(
    rows: Array, onset: int, column: int, layout: Layout, codebook: Codebook
) -> list[Condition]:
    name = layout.name_of(column)
    text = name if isinstance(name, str) else f"x[{name!r}]"
    return on_feature(
        text, rows[:, column].copy(), onset, functools.partial(codebook.category_of, name)
    )


def _classes(labels: Array, codebook: Codebook) -> tuple[Array, list[Hashable]]:
    codes, outcomes = np.unique(labels, return_inverse=True)
    return outcomes, [codebook.label_of(code) for code in codes.tolist()]


def _ranges(targets: Array) -> tuple[Array, list[Hashable]]:
    cuts = sorted(round_cuts(np.sort(targets), np.array([0.25, 0.5, 0.75])))
    texts = [number_text(cut) for cut in cuts]
    middle = [f"{low} < y <= {high}" for low, high in itertools.pairwise(texts)]
    return np.searchsorted(cuts, targets), [f"y <= {texts[0]}", *middle, f"y > {texts[-1]}"]
