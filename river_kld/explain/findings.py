"""What a detector has found, in plain arrays. It is all that an explanation is given."""

from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array

_SLOW = 100  # Rows. A change that took so long to show may be older than its onset says.
_LATE = 0.8  # Of the buffer.
_CLEAR = 2.5  # Standard errors.


class Expectation(NamedTuple):
    """What a model of the label made of some rows."""

    outcomes: Array  # Each row's class, or the fifth that its residual is in.
    shares: Array  # (row, outcome): what was expected.
    classes: Array | None
    reliance: Array  # How much the model leans on each column, as shares.
    evidence: float  # The leading bet's, in nats.

    def errors(self, n_rows: int) -> Array:
        """(row, outcome): what happened in the latest rows, less what was expected."""
        happened = np.eye(self.shares.shape[1])[self.outcomes[-n_rows:]]
        errors: Array = happened - self.shares[-n_rows:]
        return errors


class Finding(NamedTuple):
    rows: Array  # The concept's buffered rows, of which the last `n_after` have changed.
    n_after: int
    age: int  # The rows of the concept, buffered or not.
    divergence: float
    blame: Array  # By column. For a label, only what was won in the features' own regions.
    expectation: Expectation | None = None
    # The rest is known to the test of P(x) alone.
    ages: Array | None = None  # Of each column's own concept, or 0 where it is not watched.
    changed: Array | None = None  # The columns that have changed by themselves.
    baselines: dict[int, Array] | None = None  # For each row, of columns with a cycle.
    is_joint: bool = False  # Whether the change is in how columns go together.
    shift: float = 0.0  # Its sign is that of the move that the leading test has seen.

    @property
    def is_late(self) -> bool:
        """Whether the rows from before the change may all have left the buffer."""
        return self.age > len(self.rows) and self.n_after > _LATE * len(self.rows)

    @property
    def direction(self) -> int:
        """1 if single values have risen since the onset, -1 if they have fallen, and else 0."""
        values, n = self.rows[:, 0], self.n_after
        ordered = np.sort(values)  # For the rank-sum test (Wilcoxon, 1945).
        ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
        excess = (ranks - ranks.mean())[-n:].sum()
        if excess**2 > _CLEAR**2 * ranks.var() * n * (1 - n / len(values)) and not self.is_late:
            return int(np.sign(excess))
        # The earlier rows that are left may have changed too, but the test knows.
        return int(np.sign(self.shift)) if self.age > len(values) and n >= _SLOW else 0
