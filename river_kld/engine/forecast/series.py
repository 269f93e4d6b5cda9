"""The buffered numbers of one column, across its concepts."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array
from ...rows.codes import LARGEST

_FEWEST_ROWS = 8  # For a concept's roughness.
_UNLIKE = 3.0  # A concept this many times rougher or smoother says nothing of the current one.
_TAIL = 50  # One value in so many, at either end, may be a spike.


class Series(NamedTuple):
    """Numbers, with each one's row, clock and concept. The current concept is 0."""

    values: Array
    rows: Array
    clocks: Array
    concepts: Array

    @classmethod
    def of(cls, values: Array, rows: Array, clocks: Array, onsets: Array) -> "Series":
        concepts = len(onsets) - np.searchsorted(onsets, rows)
        is_kept = (concepts < len(onsets)) & (np.abs(values) < LARGEST)
        return cls(values, rows, clocks, concepts).where(is_kept)

    def where(self, kept: Array) -> "Series":
        if kept.all():
            return self
        return Series(*(each[kept] for each in self))

    def times(self, by_clock: bool) -> Array:
        return self.clocks if by_clock else self.rows

    def less_levels(self, values: Array) -> Array:
        """Values for these rows, less their mean in each concept."""
        sizes = np.maximum(np.bincount(self.concepts), 1)
        centred: Array = values - (np.bincount(self.concepts, values) / sizes)[self.concepts]
        return centred

    def as_one_concept(self) -> "Series":
        concepts = np.zeros_like(self.concepts)
        return self._replace(values=without_spikes(self.values), concepts=concepts)

    def comparable(self) -> "Series":
        """The concepts that are about as rough as the current one, without their spikes."""
        parts = np.split(self.values, np.flatnonzero(np.diff(self.concepts)) + 1)
        parts = [without_spikes(part) for part in parts]
        roughness = np.array(
            [
                np.abs(np.diff(part)).mean() if len(part) >= _FEWEST_ROWS else np.nan
                for part in parts
            ]
        )
        latest = np.append(np.nan, roughness[~np.isnan(roughness)])[-1]
        is_alike = (latest / _UNLIKE <= roughness) & (roughness <= latest * _UNLIKE)
        kept = np.repeat(is_alike, list(map(len, parts))) | (self.concepts == 0)
        return self._replace(values=np.concatenate(parts)).where(kept)


def without_spikes(values: Array) -> Array:
    """Clipped at half the usual range beyond that range."""
    ordered, tail = np.sort(values), len(values) // _TAIL
    low, high = ordered[tail], ordered[-1 - tail]
    return values.clip(low - (high - low) / 2, high + (high - low) / 2)
