"""The times of single values that came with an index. The loop buffers no clock for them."""

from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array

_MOST_ROWS = 8192


class Stamps(NamedTuple):
    """The clocks of consecutive rows, from the stream's row `first` on."""

    first: int
    clocks: Array

    def until(self, row: int) -> Array:
        """Those up to a row and with it, or none if it has no time."""
        count = row - self.first + 1
        return self.clocks[: count if 0 < count <= len(self.clocks) else 0]

    def followed_by(self, row: int, clocks: Array) -> "Stamps":
        """The latest before `row`, and then these."""
        kept = self.until(row - 1)[-_MOST_ROWS:]
        return Stamps(row - len(kept), np.concatenate([kept, clocks]))
