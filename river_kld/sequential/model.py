"""Places a labelled row: in which cell of the feature space, and with which outcome."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..arrays import Array
from ..rows.buffer import LABEL
from ..rows.codebook import LARGEST
from . import screening
from .bins import Bins
from .linear import Additive
from .tree import BAND, Tree

N_BANDS = 32
BAND_BITS = 5
MOST_CLASSES = 64  # Rarer ones share the outcome of classes not yet seen.
_LEVELS = np.arange(1, N_BANDS) / N_BANDS
_RESIDUAL_LEVELS = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
_ADDITIVE_FEATURES = 48
_TREE_FEATURES = 8


@dataclass(slots=True)
class CellModel:
    """An additive model with a tree on top. The cells are the tree's leaves.

    The band is the quantile of the additive score. With more than two classes, it is that of the
    best class's lead, and each class has a root of its own. The outcome is the class, or for a
    numeric target the quantile bin of the residual. A row's place packs all of these in one int:
    `(cell * n_outcomes + outcome) << BAND_BITS | band`.
    """

    additive: Additive
    band_edges: Array
    tree: Tree
    classes: Array | None
    residual_edges: Array
    n_outcomes: int = field(init=False)
    _bands: list[float] = field(init=False)
    _residuals: list[float] = field(init=False)
    _outcomes: dict[float, int] = field(init=False)
    _one_score: bool = field(init=False)

    def __post_init__(self) -> None:
        self._bands, self._residuals = self.band_edges.tolist(), self.residual_edges.tolist()
        classes = [] if self.classes is None else self.classes.tolist()
        self._outcomes = {code: outcome for outcome, code in enumerate(classes)}
        self.n_outcomes = len(classes or self._residuals) + 1
        self._one_score = len(self.additive.intercept) == 1

    def place(self, values: Sequence[float], label: float) -> int:
        if self._one_score:
            score, root = self.additive.score(values), 0
        else:
            scores = self.additive.scores(values)
            *_, second, best = sorted(scores)
            score, root = best - second, scores.index(best)
        band = bisect_left(self._bands, score)
        if self._outcomes:
            outcome = self._outcomes.get(label, self.n_outcomes - 1)
        else:
            outcome = bisect_left(self._residuals, label - score)
        return (
            self.tree.leaf_of(values, band, root) * self.n_outcomes + outcome
        ) << BAND_BITS | band

    def places(self, columns: Array) -> Array:
        """`place` for buffered rows, given as contiguous columns. Overwrites `columns[BAND]`."""
        scores, roots = _score_and_root(self.additive.scores_of_many(columns))
        columns[BAND] = bands = _bin(self.band_edges, scores)
        outcomes = _outcomes(columns[LABEL], scores, self.classes, self.residual_edges)
        cells = self.tree.leaves_of(columns, roots)
        places: Array = (cells * self.n_outcomes + outcomes) << BAND_BITS | bands
        return places

    @classmethod
    def fit(cls, columns: Array, features: Array, numeric: bool) -> Self:
        """Fit on buffered rows, given as columns, using only those listed in `features`."""
        labels, values = columns[LABEL], columns[features]
        bins = Bins.fit(values, _LEVELS, max_frequent=24)
        codes = bins.codes(values)
        classes, targets, coarse = _numeric_target(labels) if numeric else _class_target(labels)
        order = np.argsort(-screening.relevance(codes, bins.size, coarse), kind="stable")
        features, edges, codes = features[order], bins.edges[order], codes[order]

        top = slice(_ADDITIVE_FEATURES)
        additive = Additive.fit(features[top], Bins(edges[top]), codes[top], targets, not numeric)
        if len(targets) == 2:  # One score tells two classes apart.
            tables, intercept = np.diff(additive.tables), np.diff(additive.intercept)
            additive = Additive(additive.columns, additive.bins, tables, intercept)
        scores, roots = _score_and_root(additive.scores_of_many(columns))
        band_edges = _quantiles(scores, _LEVELS)
        bands = _bin(band_edges, scores)
        residual_edges = _residual_edges(labels - scores) if numeric else np.empty(0)
        outcomes = _outcomes(labels, scores, classes, residual_edges)

        # What the additive model leaves unexplained of the commonest class, or of the residual.
        left_over = outcomes if numeric else outcomes == np.bincount(outcomes).argmax()
        groups = roots * N_BANDS + bands
        means = np.bincount(groups, left_over) / np.maximum(np.bincount(groups), 1)
        pair = screening.hidden_pair(codes, bins.size, left_over - means[groups])
        n_roots = len(additive.intercept)
        n_splitters = min(len(features), _TREE_FEATURES, max(1500 // n_roots**2, 1))
        chosen = list(dict.fromkeys([*(pair[:2] if pair else ()), *range(n_splitters)]))
        n_edges = max(edges.shape[1], N_BANDS)
        tree_edges = np.full((len(chosen) + 1, n_edges), np.inf)
        tree_edges[:-1, : edges.shape[1]], tree_edges[-1, :N_BANDS] = edges[chosen], range(N_BANDS)
        tree = Tree.fit(
            np.append(features[chosen], BAND),
            Bins(tree_edges),
            np.vstack([codes[chosen], bands]),
            outcomes,
            roots,
            n_roots,
            (0, pair[2]) if pair else None,
        )
        return cls(additive, band_edges, tree, classes, residual_edges)

    def importance(self, width: int) -> Array:
        """Roughly how much the model leans on each feature, as shares."""
        tree, additive = self.tree, self.additive
        importance = np.zeros(width + 1)
        np.add.at(importance, tree.column, tree.gain)
        reach = np.ptp(additive.tables, axis=1).sum(axis=1)
        if reach.any():
            through_roots = tree.gain.sum() * (not self._one_score)
            importance[additive.columns] += (
                (importance[BAND] + through_roots + 1) * reach / reach.sum()
            )
        shares: Array = importance[:BAND] / max(importance[:BAND].sum(), 1e-9)
        return shares


def is_numeric(labels: Array) -> bool:
    """Whether labels are quantities. Text, and up to 50 distinct whole numbers, are classes."""
    distinct = np.unique(labels)
    return bool(distinct[-1] <= LARGEST and (len(distinct) > 50 or (distinct % 1).any()))


def _bin(edges: Array, values: Array) -> Array:
    codes: Array = Bins(edges[None]).codes(values[None])[0]
    return codes


def _quantiles(values: Array, levels: Array) -> Array:
    return np.unique(np.sort(values)[(levels * (len(values) - 1)).astype(int)])


def _residual_edges(residuals: Array) -> Array:
    edges = Bins.fit(residuals.clip(-LARGEST, LARGEST)[None], _RESIDUAL_LEVELS, 2).edges[0]
    inner: Array = edges[1:-1]
    return inner if len(inner) else edges[1:]


def _score_and_root(scores: Array) -> tuple[Array, Array]:
    if scores.shape[1] == 1:
        return scores[:, 0], np.zeros(len(scores), np.intp)
    ranked = np.sort(scores, axis=1)
    return ranked[:, -1] - ranked[:, -2], scores.argmax(axis=1)


def _outcomes(labels: Array, scores: Array, classes: Array | None, residual_edges: Array) -> Array:
    if classes is None:
        return _bin(residual_edges, labels - scores).astype(np.intp)
    return _class_of(labels, classes)


def _class_of(labels: Array, classes: Array) -> Array:
    nearest = _bin(classes[:-1], labels).astype(np.intp)
    return np.where(classes.take(nearest) == labels, nearest, len(classes))


def _class_target(labels: Array) -> tuple[Array, Array, Array]:
    """The classes, their one-hot rows, and each row's class."""
    distinct, counts = np.unique(labels, return_counts=True)
    classes = np.sort(distinct[np.argsort(-counts, kind="stable")[:MOST_CLASSES]])
    return classes, labels == classes[:, None], _class_of(labels, classes)


def _numeric_target(labels: Array) -> tuple[None, Array, Array]:
    """No classes, the target without its outliers, and each row's quartile."""
    levels = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
    lowest, low, *quartiles, high, highest = np.sort(labels)[(levels * len(labels)).astype(int)]
    reach = 3 * (high - low) or LARGEST
    clipped = labels.clip(max(lowest, low - reach), min(highest, high + reach))
    return None, clipped[None], _bin(np.array(quartiles), labels).astype(np.intp)
