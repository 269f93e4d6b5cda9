"""What a watch has found, in plain arrays, for `explain` to put into words."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from ..forecast.series import less_levels
from ..numerics.arrays import Array
from .state import Record

_SLOW = 100  # Rows.
_LATE = 0.9  # Of the buffer.


class Expectation(NamedTuple):
    """What the label's model made of a finding's rows."""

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
    gains: Array  # The leading bet's evidence from each changed row that it was placed on.
    swings: float
    expectation: Expectation | None = None
    # The rest is known to the test of P(x) alone.
    ages: Array | None = None  # Of each column's own concept, or 0 where it is not watched.
    changed: Array | None = None  # The columns that have changed by themselves.
    baselines: dict[int, Array] | None = None  # For each row, of columns with a cycle or trend.
    is_joint: bool = False  # Whether the change is in how columns go together.
    lean: float = 0.0  # The shift that the leading bet expects, in normal scores.

    @property
    def is_late(self) -> bool:
        """Whether the rows from before the change may all have left the buffer."""
        return self.age > len(self.rows) and self.n_after > _LATE * len(self.rows)


def direction(finding: Finding) -> int:
    """1 if single values have risen since the onset, -1 if they have fallen, and else 0."""
    values, n = finding.rows[:, 0], finding.n_after
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    excess, variance = (ranks - ranks.mean())[-n:].sum(), ranks.var() * n * (1 - n / len(values))
    if excess**2 > 2.5**2 * variance and not finding.is_late:
        return int(np.sign(excess))
    # After a slow change the earlier rows that are left may have changed too, but the bet knows.
    return int(np.sign(finding.lean)) if finding.age > len(values) and n >= _SLOW else 0


def best_stretch(weights: Array, account: Record, gaps: Array | int = 1) -> tuple[int, Array]:
    """The rich bet that gained most on a stretch of the latest rows, and its gain on each of them.

    `weights` is (row, bet), and `gaps` the rows of the watch that passed with each.
    """
    bets = np.flatnonzero(account["wealth"] >= account["wealth"].max() / 100)
    own, n = weights[:, bets].T.astype(float), len(weights)
    # The reference may reach back beyond these rows, all of which may have changed.
    earlier = max(account["rows"] - n, 0)
    sums = np.maximum(account["sums"][bets] - own.sum(axis=1), 0)[:, None] * (earlier > 0)
    lift = (earlier + np.arange(1, n + 1)) / (sums + own.cumsum(axis=1))
    lift = np.minimum(lift, account["lift"][bets, None])
    gains = np.log(own * lift)
    if n < 2:
        return int(bets[0]), gains[0]
    net = gains - account["toll"] - gaps * (account["fade"] + account["floor"])
    # A bet that costs little drifts, so a longer stretch has to hold somewhat more.
    evidence = net[:, :0:-1].cumsum(axis=1) - np.log(np.arange(1, n)) / 2
    best, length = divmod(int(evidence.argmax()), n - 1)
    return int(bets[best]), gains[best, -1 - length :]


def swings_of(weights: Array, onsets: Array) -> float:
    """The share of a bet's variance that is surely slow, beyond what these changes account for."""
    concepts = np.searchsorted(onsets, np.arange(len(weights)), "right")
    series, shares = less_levels(weights, concepts), [0.0]
    for size in (4, 16, 64):
        if len(series) >= 12 * size:
            blocks = series[len(series) % size :].reshape(-1, size).mean(axis=1)
            products = blocks[1:] * blocks[:-1]
            surely = products.mean() - 3 * products.std() / len(products) ** 0.5
            shares.append(surely / (series.var() + 1e-9))
    return max(shares)


def divergence(outcomes: Array, n_after: int, cells: Array | int = 0) -> float:
    """KL(after ‖ before) of the outcomes within cells, in nats a row, less its mean by chance."""
    if not 0 < n_after < len(outcomes):
        return 0.0
    width = int(outcomes.max()) + 1
    places, size = cells * width + outcomes, (int(np.max(cells)) + 1) * width
    parts = np.split(places, [-n_after])
    before, after = (np.bincount(part, minlength=size).reshape(-1, width) for part in parts)
    usual = (before + 0.5 * (before + after > 0)) / (before.sum(axis=1, keepdims=True) + 0.5)
    shares = after / np.maximum(after.sum(axis=1, keepdims=True), 1)
    nats = (xlogy(after, shares) - xlogy(after, usual)).sum()
    by_chance = (np.count_nonzero(after) - np.count_nonzero(after.sum(axis=1))) / 2
    return max(float(nats - by_chance) / n_after, 0.0)


def broken_runs(channels: Array) -> Array:
    """For each channel, the length of a run that has reached its limit, or 0."""
    lengths, limits = channels["runs"]["lengths"], channels["runs"]["limits"]
    longest: Array = (lengths * (lengths >= limits)).max(axis=1)
    return longest
