"""The parts of the feature space on which concept bets are placed."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array
from ..rows.buffer import LABEL
from ..rows.codebook import LARGEST, MISSING
from .bins import frequent_values, just_below
from .model import N_BANDS
from .tree import BAND

CELL = LABEL  # A row's cell takes the place of its label, as its band takes that of its position.
_FIFTHS = [(0, 2), (8, 10), (2, 4), (4, 6), (6, 8)]  # In tenths of the rows. Tails come first.
_HALVES = [(0, 5), (5, 10)]
_FAR_TAILS = [(0, 1), (9, 10)]
_CORNERS_UP_TO = 10  # Features.
_FAR_TAILS_UP_TO = 16
_BAND_RANGES = [
    (start, start + size) for size in (4, 8) for start in range(0, 33 - size, size // 2)
]
_SHARES = {"whole": 0.2, "bands": 0.15, "cells": 0.15, "features": 0.35, "corners": 0.15}


@dataclass(slots=True)
class Regions:
    """Intervals `(low, high]` of one column each, followed by `corners`: pairs of those intervals.

    The first region is the whole space.
    """

    column: Array
    low: Array
    high: Array
    corners: Array
    weights: Array

    @classmethod
    def fit(cls, columns: Array, features: Array, n_cells: int, has_bands: bool) -> Self:
        whole = [(BAND, -1.0, float(N_BANDS))]
        bands = [(BAND, low - 1.0, high - 1.0) for low, high in _BAND_RANGES if has_bands]
        cells = [(CELL, cell - 1.0, float(cell)) for cell in range(n_cells)]
        intervals, tails = whole + bands + cells, []
        spans = _FIFTHS + _HALVES + _FAR_TAILS * (len(features) <= _FAR_TAILS_UP_TO)
        ordered = np.sort(columns[features], axis=1)
        tenths = ordered[:, np.arange(11) * (ordered.shape[1] - 1) // 10].tolist()
        for feature, values, cuts in zip(features.tolist(), ordered, tenths):
            own = _intervals(values, cuts, spans)
            tails.append(range(len(intervals), len(intervals) + min(len(own), 2)))
            intervals += [(feature, low, high) for low, high in own]
        pairs = itertools.combinations(tails if len(tails) <= _CORNERS_UP_TO else [], 2)
        corners = [corner for pair in pairs for corner in itertools.product(*pair)]

        n_features = len(intervals) - 1 - len(bands) - len(cells)
        sizes = np.array([1, len(bands), len(cells), n_features, len(corners)])
        weights = np.repeat(np.array(list(_SHARES.values())) / np.maximum(sizes, 1), sizes)
        column, low, high = (np.array(each) for each in zip(*intervals))
        pairs_of = np.array(corners, np.intp).reshape(-1, 2).T
        return cls(column, low[:, None], high[:, None], pairs_of, weights / weights.sum())

    def members(self, columns: Array) -> Array:
        """1 where a region (first axis) holds a row. `columns` must hold the cells and bands."""
        values = columns.take(self.column, axis=0)
        inside = values > self.low
        inside &= values <= self.high
        if self.corners.size:
            first, second = inside.take(self.corners, axis=0)
            return np.concatenate([inside, first & second], dtype=np.float32)
        members: Array = inside.astype(np.float32)
        return members

    def only(self, region: int) -> Self:
        """One of the regions, as the last of a few."""
        is_corner = region >= len(self.column)
        parts = self.corners[:, region - len(self.column)] if is_corner else [region]
        corners = np.array([[0], [1]])[:, : int(is_corner)]
        return type(self)(
            self.column[parts], self.low[parts], self.high[parts], corners, self.weights
        )


def _intervals(
    ordered: Array, tenths: list[float], spans: list[tuple[int, int]]
) -> list[tuple[float, float]]:
    """One feature's intervals: quantile ranges of its numbers, its categories, and missing."""
    special: list[tuple[float, float]] = []
    if tenths[0] == MISSING or tenths[-1] > LARGEST:
        categories = ordered[ordered > LARGEST]
        frequent = frequent_values(categories, 24) if len(categories) else categories
        special = list(zip(just_below(frequent).tolist(), frequent.tolist()))
        special += [(-np.inf, MISSING)] * (tenths[0] == MISSING)
        ordered = ordered[np.abs(ordered) <= LARGEST]
        if not len(ordered):
            return special
        tenths = ordered[np.arange(11) * (len(ordered) - 1) // 10].tolist()
    cuts = [MISSING, *tenths[1:-1], LARGEST]
    if cuts[8] == tenths[-1]:  # The top value fills the upper tail, so cut just under it.
        below = float(just_below(ordered[-1]))
        cuts = [below if cut == tenths[-1] else cut for cut in cuts]
    ranges = dict.fromkeys((cuts[low], cuts[high]) for low, high in spans if cuts[low] < cuts[high])
    return [*ranges, *special]
