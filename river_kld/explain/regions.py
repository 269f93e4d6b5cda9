"""Searches for the regions in which the rows before and after an onset differ most."""

import copy
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from ..numerics.arrays import Array, inner
from ..report import EVERYWHERE, Region
from .conditions import Condition

_MOST_REGIONS = 3
_BEAM = 3  # How many of the best single conditions are tried with a second.
_NATS_PER_CONDITION = 4.5  # About the log of the number of candidates: what the best gets by luck.

# Takes (region, row) members and the rows to look among, and returns counts by period (before or
# after), region and outcome.
Tally = Callable[[Array, Array], Array]


class Found(NamedTuple):
    """The rows that meet all of `conditions`, and their evidence of change less its price."""

    conditions: tuple[Condition, ...]
    rows: Array
    merit: float

    @property
    def nats(self) -> float:
        return self.merit + _NATS_PER_CONDITION * len(self.conditions)


def tally_of(outcomes: Array, onset: int) -> Tally:
    """Counts the outcomes inside a region."""
    one_hot = (outcomes == np.arange(outcomes.max() + 1)[:, None]).astype(np.float32)

    def tally(members: Array, among: Array) -> Array:
        counted, periods = one_hot * among, (slice(onset), slice(onset, None))
        return np.stack([inner(members[:, rows], counted[:, rows]) for rows in periods])

    return tally


def tally_of_rows(onset: int, n_rows: int) -> Tally:
    """Counts the rows inside and outside a region."""
    tally_inside = tally_of(np.zeros(n_rows, int), onset)

    def tally(members: Array, among: Array) -> Array:
        inside = tally_inside(members, among)
        return np.concatenate([inside, [[[onset]], [[n_rows - onset]]] - inside], axis=2)

    return tally


class Search:
    """Conjunctions of conditions, judged by whichever tally shows the most change."""

    def __init__(self, conditions: list[Condition], n_rows: int, *tallies: Tally) -> None:
        self._conditions, self._tallies = conditions, tallies
        self._members = np.array([each.rows for each in conditions], "f4").reshape(-1, n_rows)
        self._columns = np.array([each.column for each in conditions])
        self.whole = self.judged((), np.ones(n_rows, bool))

    def judging_by(self, *tallies: Tally) -> "Search":
        other = copy.copy(self)
        other._tallies = tallies
        other.whole = other.judged((), self.whole.rows)
        return other

    def judged(self, conditions: tuple[Condition, ...], rows: Array) -> Found:
        return Found(conditions, rows, float(self._merits(rows[None], rows, len(conditions))[0]))

    def _merits(self, members: Array, among: Array, length: int) -> Array:
        nats = np.max([_nats(tally(members, among)) for tally in self._tallies], axis=0)
        merits: Array = nats.round(6) - _NATS_PER_CONDITION * length
        return merits

    def narrowed(self, found: Found, count: int, column: int | None = None) -> list[Found]:
        """The best regions with one more condition, on `column` or a feature that has none yet."""
        merits = self._merits(self._members, found.rows, len(found.conditions) + 1)
        if column is not None:
            merits[self._columns != column] = -np.inf
        for used in found.conditions:
            merits[self._columns == used.column] = -np.inf
        best = np.argsort(-merits, kind="stable")[:count].tolist()
        added = [(self._conditions[i], float(merits[i])) for i in best if merits[i] > -np.inf]
        return [Found((*found.conditions, new), found.rows & new.rows, m) for new, m in added]

    def best(self, with_whole: bool, column: int | None = None) -> list[Found]:
        """Up to three regions of at most two conditions. Later ones barely overlap earlier ones.

        With a `column`, each opens with a condition on it.
        """
        singles = self.narrowed(self.whole, 12, column)
        pairs = [pair for single in singles[:_BEAM] for pair in self.narrowed(single, 3)]
        chosen: list[Found] = []
        free = self.whole.rows.copy()
        for found in sorted([self.whole] * with_whole + singles + pairs, key=lambda f: -f.merit):
            is_apart = np.count_nonzero(found.rows & free) >= 0.8 * np.count_nonzero(found.rows)
            # What one region gains, its complement loses.
            is_apart &= all(np.mean(found.rows == other.rows) > 0.1 for other in chosen)
            if not chosen or (is_apart and found.merit > _NATS_PER_CONDITION):
                chosen.append(found)
                free &= ~found.rows
        return chosen[:_MOST_REGIONS]

    def best_part(self, found: Found) -> Found:
        """The best of a region and its parts with up to two more conditions."""
        start = self.judged(found.conditions, found.rows)
        firsts = self.narrowed(start, _BEAM)
        # Neither half of a checkerboard shows anything until it is cut again.
        is_half = np.abs(self._members.mean(axis=1) - 0.5) < 0.05
        halves = [self._conditions[i] for i in np.flatnonzero(is_half)[:2].tolist()]
        firsts += [self.judged((half,), half.rows) for half in halves if not found.conditions]
        seconds = [second for first in firsts for second in self.narrowed(first, 1)]
        parts = [part for part in firsts + seconds if part.merit > -np.inf]
        # "Everywhere" is no answer where the shares of the whole space show little.
        return max(parts + [start] * (bool(found.conditions) or not parts), key=lambda f: f.merit)


def as_region(found: Found, tally: Tally, names: list[Hashable]) -> Region:
    counts = tally(found.rows[None], found.rows)[:, 0]
    before, after = (dict(zip(names, (each / each.sum()).tolist())) for each in counts)
    where = " and ".join(each.text for each in found.conditions) or EVERYWHERE
    return Region(where, before, after, *map(int, counts.sum(axis=1)))


def _nats(counts: Array) -> Array:
    """The log-likelihood ratio of two distributions against one, less its mean without a change."""
    pooled = counts.sum(axis=0)
    nats = _likelihood(counts).sum(axis=0) - _likelihood(pooled)
    by_chance = (np.count_nonzero(pooled, axis=1) - 1) / 2
    return np.where(counts.sum(axis=2).min(axis=0) > 0, nats - by_chance, -np.inf)


def _likelihood(counts: Array) -> Array:
    sizes = counts.sum(axis=-1)
    nats: Array = xlogy(counts, counts).sum(axis=-1) - xlogy(sizes, sizes)
    return nats
