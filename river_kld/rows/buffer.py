"""Recent encoded rows, packed so that adding one costs no NumPy call."""

import functools
import struct
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..numerics.arrays import Array
from .codes import MISSING

Row = tuple[float, ...]

# A row of features ends with its label and its position in the stream.
FEATURES, LABEL, POSITION = slice(-2), -2, -1


@functools.lru_cache(maxsize=64)
def _format(width: int) -> struct.Struct:
    return struct.Struct(f"<{width}d")


def with_labels(codes: Array, labels: Array, first_position: int) -> Array:
    rows = np.empty((len(codes), codes.shape[1] + 2))
    rows[:, FEATURES] = codes
    rows[:, LABEL] = labels
    rows[:, POSITION] = np.arange(first_position, first_position + len(codes))
    return rows


@dataclass(slots=True)
class Buffer:
    """Rows of `width` little-endian doubles. Add one with `data += pack(*row)`."""

    STORED = "width data"

    width: int
    data: bytearray = field(default_factory=bytearray)
    pack: Callable[..., bytes] = field(init=False)

    def __post_init__(self) -> None:
        self.pack = _format(self.width).pack

    @property
    def size(self) -> int:
        return len(self.data) // (8 * self.width)

    def extend(self, rows: Array) -> None:
        self.data += rows.astype("<f8", copy=False).tobytes()

    def last(self, count: int) -> Array:
        """A copy of the newest rows."""
        start = max(len(self.data) - 8 * self.width * count, 0)
        return np.frombuffer(self.data[start:], "<f8").reshape(-1, self.width)

    def keep_last(self, count: int) -> None:
        del self.data[: max(len(self.data) - 8 * self.width * count, 0)]

    def widen(self, n_features: int) -> None:
        """Add feature columns, which the buffered rows are missing."""
        rows, added = self.last(self.size), n_features + 2 - self.width
        self.width, self.data = n_features + 2, bytearray()
        self.extend(np.insert(rows, [rows.shape[1] - 2] * added, MISSING, axis=1))
        self.__post_init__()
