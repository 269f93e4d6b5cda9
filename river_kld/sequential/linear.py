"""An additive model of the target: one table of scores for each feature's bins."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ..arrays import Array, inner
from ..rows.codebook import LARGEST
from .bins import Bins, count_bins

_MOST_TERMS = 64


@dataclass(slots=True)
class Additive:
    """`tables[j, b]` holds the scores that bin `b` of feature `columns[j]` adds, one per output.

    They are multiples of a power of two, so that their sum does not depend on its order.
    """

    columns: Array
    bins: Bins
    tables: Array
    intercept: Array
    _terms: list[tuple[int, list[float], list[Any]]] = field(init=False)
    _start: Any = field(init=False)

    def __post_init__(self) -> None:
        one_output = len(self.intercept) == 1
        tables = self.tables[..., 0] if one_output else self.tables
        self._terms = list(zip(self.columns.tolist(), self.bins.edges.tolist(), tables.tolist()))
        self._start = float(self.intercept[0]) if one_output else self.intercept.tolist()

    @classmethod
    def fit(cls, columns: Array, bins: Bins, codes: Array, targets: Array, classes: bool) -> Self:
        """Least squares on (output, row) `targets`, or for classes, Fisher's discriminant."""
        owners, basis = _basis(bins, codes)
        design = np.take(basis, codes[owners] + np.arange(len(basis))[:, None] * bins.size)
        means = targets.mean(axis=1)
        scale = 1.0 if classes else float(np.abs(targets - means).max()) or 1.0
        centred = ((targets - means[:, None]) / scale).astype(np.float32)
        kept, gram, cross = _significant_terms(design, centred)
        if classes:
            centres = cross / means
            within = gram - cross @ centres.T + 0.01 * np.eye(len(kept))
            weights = np.linalg.solve(within, centres)
            intercept = np.log(means) - (centres * weights).sum(axis=0) / 2
        else:
            weights, intercept = np.linalg.solve(gram, cross) * scale, means

        used, owner_of = np.unique(owners[kept], return_inverse=True)
        tables = np.zeros((len(used), bins.size, len(targets)))
        np.add.at(tables, owner_of, basis[kept][:, :, None] * weights[:, None, :])
        quantum = 2.0 ** max(np.floor(np.log2(scale)) - 16, -1000)
        tables, intercept = (np.rint(each / quantum) * quantum for each in (tables, intercept))
        return cls(columns[used], Bins(bins.edges[used]), tables, intercept)

    def score(self, values: Sequence[float]) -> float:
        """The only output for one row."""
        total: float = self._start
        for column, edges, table in self._terms:
            total += table[bisect_left(edges, values[column])]
        return total

    def scores(self, values: Sequence[float]) -> list[float]:
        """Several outputs for one row."""
        terms = [table[bisect_left(edges, values[column])] for column, edges, table in self._terms]
        return list(map(sum, zip(self._start, *terms)))

    def scores_of_many(self, columns: Array) -> Array:
        """The outputs for many rows, as (rows, outputs)."""
        total = np.tile(self.intercept, (columns.shape[1], 1))
        for table, codes in zip(self.tables, self.bins.codes(columns[self.columns])):
            total += table.take(codes, axis=0)
        return total


def _basis(bins: Bins, codes: Array) -> tuple[Array, Array]:
    """Standardised functions of one feature's bin, and which feature each belongs to.

    They are the value, its square, and an indicator of each category and of being missing.
    """
    counts, (lower, upper), ordered = count_bins(codes, bins.size), bins.bounds(), bins.ordered()
    # The outer bins have no finite middle, so they sit at the outermost cuts.
    cuts = np.abs(bins.edges) < LARGEST
    lowest = np.where(cuts, bins.edges, np.inf).min(axis=1, keepdims=True)
    highest = np.where(cuts, bins.edges, -np.inf).max(axis=1, keepdims=True)
    lowest, highest = (np.where(np.isfinite(each), each, 0) for each in (lowest, highest))
    middles = (lower.clip(lowest, highest) + upper.clip(lowest, highest)) / 2
    values = (middles - lowest) / np.where(highest > lowest, highest - lowest, 1)
    numbers = counts * ordered
    centre = (values * numbers).sum(axis=1) / np.maximum(numbers.sum(axis=1), 1)
    values = (values - centre[:, None]) * ordered

    features = np.arange(len(codes))
    owners, frequent = np.nonzero(~ordered & (counts >= 5))
    owners = np.concatenate([features, features, owners])
    basis = np.vstack([values, values**2, np.eye(bins.size)[frequent]])
    shares = counts[owners] / codes.shape[1]
    basis -= (basis * shares).sum(axis=1, keepdims=True)
    spread = np.sqrt((basis**2 * shares).sum(axis=1))
    varies = spread > 1e-6
    return owners[varies], (basis[varies] / spread[varies, None]).astype(np.float32)


def _significant_terms(design: Array, targets: Array) -> tuple[Array, Array, Array]:
    """The terms that earn their place, with their Gram matrix and covariance with the targets."""
    n = design.shape[1]
    cross = inner(design, targets) / n
    variance = np.square(targets).mean(axis=1) + 1e-12
    strength = (cross**2 / variance).sum(axis=1)
    kept = np.sort(np.argsort(-strength, kind="stable")[: min(_MOST_TERMS, n // 4)])
    design, cross = design[kept], cross[kept]
    gram = inner(design, design) / n + np.eye(len(kept)) * 2 / n

    # Drop in rounds: a term can look useless only because its twin is still there.
    freedom = max(len(targets) - 1, 1)
    while len(kept):
        inverse = np.linalg.inv(gram)
        weights = inverse @ cross
        noise = np.maximum(variance - (weights * cross).sum(axis=0), 1e-4 * variance)
        chi_square = n * (weights**2 / noise).mean(axis=1) * freedom / inverse.diagonal()
        n_weak = np.count_nonzero(chi_square < freedom + 4 * np.sqrt(2 * freedom))
        if not n_weak:
            break
        stay = np.sort(np.argsort(chi_square, kind="stable")[(2 * n_weak + 2) // 3 :])
        kept, gram, cross = kept[stay], gram[stay][:, stay], cross[stay]
    return kept, gram, cross
