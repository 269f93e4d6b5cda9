"""KLD's ring buffer of recent rows, and stretches of it."""

from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ..numerics.records import Record
from .codes import MISSING

# A buffered row is its features and then these. A single value is buffered alone.
LABEL, CLOCK, POSITION = -3, -2, -1
EXTRAS = 3

MOST_ROWS = 8192
ROWS_OF_BITS = 512  # Forests hold hundreds of detectors, and bits have no cycle to find.
_FEWEST_ROWS = 512
_MOST_VALUES = 1 << 20
_CACHED_ROWS = 1024  # Turning rows into columns is several times faster within the cache.


class Window(NamedTuple):
    """Buffered rows in order, from the watch's row `first` to its latest."""

    rows: Array
    first: int

    @classmethod
    def of(cls, watch: Record, history: Array, since: int = 0) -> "Window":
        """It may share the ring's memory, and so holds only until the next row."""
        end = int(watch["rows"])
        first = max(end - len(history), int(watch["oldest"]), since)
        start = first % max(len(history), 1)
        rows = history[start : start + end - first]
        wrapped = history[: end - first - len(rows)]
        return cls(np.concatenate([rows, wrapped]) if len(wrapped) else rows, first)

    @property
    def end(self) -> int:
        return self.first + len(self.rows)

    @property
    def is_values(self) -> bool:
        return bool(self.rows.shape[1] == 1)

    @property
    def is_bits(self) -> bool:
        return bool(((self.rows == 0) | (self.rows == 1)).all())

    @property
    def features(self) -> Array:
        """As (column, row)."""
        return self.rows.T if self.is_values else self.rows.T[:-EXTRAS]

    def columns(self, chosen: Array) -> Array:
        """A copy of some features, as (column, row)."""
        values = np.empty((len(chosen), len(self.rows)))
        for start in range(0, len(self.rows), _CACHED_ROWS):
            part = slice(start, start + _CACHED_ROWS)
            values[:, part] = self.rows[part].T[chosen]
        return values

    @property
    def clocks(self) -> Array:
        return np.full(len(self.rows), MISSING) if self.is_values else self.rows[:, CLOCK].copy()

    def since(self, row: int) -> "Window":
        row = max(row, self.first)
        return Window(self.rows[row - self.first :], row)

    def latest(self, count: int) -> "Window":
        return self.since(self.end - count)

    def as_ring(self, capacity: int) -> Array:
        ring, kept = np.zeros((capacity, self.rows.shape[1])), self.latest(capacity)
        ring[np.arange(kept.first, kept.end) % max(capacity, 1)] = kept.rows
        return ring


def capacity_for(width: int) -> int:
    """A power of two, which is smaller for very wide rows."""
    return min(max(1 << (_MOST_VALUES // width).bit_length() - 1, _FEWEST_ROWS), MOST_ROWS)


def widened(watch: Record, history: Array, n_features: int) -> Array:
    """The ring with more feature columns, which its rows are missing."""
    window, known = Window.of(watch, history), history.shape[1] - EXTRAS
    rows = np.insert(window.rows, [known] * (n_features - known), MISSING, axis=1)
    return Window(rows, window.first).as_ring(min(capacity_for(rows.shape[1]), len(history)))
