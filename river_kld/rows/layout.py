"""Which column each feature goes to."""

import itertools
import math
import operator
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..numerics.arrays import Array, first_true
from .buffer import Row
from .codes import LARGEST, MISSING, hash_of, plain
from .embeddings import name_and_place

SPARE_COLUMNS = 256  # Only a growing vocabulary runs out of them.
POOLS = 64
POOLED = "(pooled rare keys)"


def _order(name: Hashable) -> tuple[int, Any]:
    return (0, name) if isinstance(name, int) else (1, name_and_place(str(name)))


@dataclass(slots=True)
class Layout:
    """Gives a feature a column when it first has a value, so that its past is all missing.

    Once the spare columns are used up, new features share `POOLS` columns by a hash of their name.
    """

    STORED = "names most_at_once pooling"

    names: list[Hashable] = field(default_factory=list)
    most_at_once: int = 0
    pooling: bool = False
    columns: dict[Hashable, int] = field(init=False)
    width: int = field(init=False)
    values_of: Callable[[Any], tuple[Any, ...]] = field(init=False)

    def __post_init__(self) -> None:
        self.columns = {name: column for column, name in enumerate(self.names)}
        self.width = len(self.names) + POOLS * self.pooling
        # An itemgetter of one name returns a bare value.
        self.values_of = operator.itemgetter(*self.names) if self.width > 1 else self._only_value

    def _only_value(self, x: Any) -> tuple[Any, ...]:
        return tuple(x[name] for name in self.names)

    def name_of(self, column: int) -> Hashable:
        return self.names[column] if column < len(self.names) else POOLED

    def place(self, codes: dict[Hashable, float]) -> Row:
        """A row with one value for each column."""
        if not self.pooling:
            return tuple(map(codes.get, self.names, itertools.repeat(MISSING)))
        values = [MISSING] * self.width
        pooled: dict[int, list[float]] = {}
        for name, code in codes.items():
            if name in self.columns:
                values[self.columns[name]] = code
            elif code:
                pool = len(self.names) + hash_of(str(name)) % POOLS
                pooled.setdefault(pool, []).append(code if abs(code) < LARGEST else 1.0)
        for pool, members in pooled.items():
            values[pool] = max(-LARGEST, min(math.fsum(members), LARGEST))
        return tuple(values)

    def admitting(self, codes: dict[Hashable, float]) -> "Layout":
        """This layout, or a wider one if the row has new features."""
        if self.pooling or codes.keys() <= self.columns.keys():
            return self
        new = sorted((plain(name) for name in codes if name not in self.columns), key=_order)
        most_at_once = max(self.most_at_once, len(new))
        # Wide rows with gaps bring their features over several rows.
        is_full = len(self.names) + len(new) > SPARE_COLUMNS + 4 * most_at_once
        return Layout(self.names + new * (not is_full), most_at_once, pooling=is_full)

    def place_many(self, names: list[Hashable], codes: Array) -> Array:
        """The leading rows, up to the first with a feature that has no column of its own."""
        if names == self.names and not self.pooling:
            return codes
        is_placed = np.array([name in self.columns for name in names], bool)
        codes = codes[: first_true((codes[:, ~is_placed] != MISSING).any(axis=1))]
        placed = np.full((len(codes), self.width), MISSING)
        columns = [self.columns[name] for name in names if name in self.columns]
        placed[:, columns] = codes[:, is_placed]
        return placed
