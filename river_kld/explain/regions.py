"""Searches for the regions in which the rows before and after an onset differ most."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from ..arrays import Array, inner
from ..report import EVERYWHERE, Region
from .conditions import Condition

_MOST_REGIONS = 3
_BEAM = 3  # How many of the best single conditions are tried with a second.
_NATS_PER_CONDITION = 4.5  # About the log of the number of candidates: what the best gets by luck.

# Takes (region, row) members, and returns (before or after, region, outcome) counts.
Tally = Callable[[Array], Array]


class Found(NamedTuple):
    """The rows that meet all of `conditions`, and their evidence of change less its price."""

    conditions: tuple[Condition, ...]
    rows: Array
    merit: float


def tally_of(outcomes: Array, onset: int) -> Tally:
    """Counts the outcomes inside a region."""
    one_hot = (outcomes == np.arange(outcomes.max() + 1)[:, None]).astype(np.float32)

    def tally(members: Array) -> Array:
        inside, periods = members.astype(np.float32), (slice(onset), slice(onset, None))
        return np.stack([inner(inside[:, rows], one_hot[:, rows]) for rows in periods])

    return tally


def tally_of_rows(onset: int) -> Tally:
    """Counts the rows inside and outside a region."""

    def tally(members: Array) -> Array:
        inside = np.stack([members[:, :onset].sum(axis=1), members[:, onset:].sum(axis=1)])
        return np.stack([inside, [[onset], [members.shape[1] - onset]] - inside], axis=2)

    return tally


class Search:
    """Conjunctions of conditions, judged by whichever tally shows the most change."""

    def __init__(self, conditions: list[Condition], n_rows: int, *tallies: Tally) -> None:
        self._conditions, self._tallies = conditions, tallies
        self._members = np.array([each.rows for each in conditions], bool).reshape(-1, n_rows)
        self.whole = self.judged((), np.ones(n_rows, bool))

    def judged(self, conditions: tuple[Condition, ...], rows: Array) -> Found:
        return Found(conditions, rows, float(self._merits(rows[None], len(conditions))[0]))

    def _merits(self, members: Array, length: int) -> Array:
        nats = np.max([_nats(tally(members)) for tally in self._tallies], axis=0)
        merits: Array = nats.round(6) - _NATS_PER_CONDITION * length
        return merits

    def narrowed(self, found: Found, count: int) -> list[Found]:
        """The best regions with one more condition, on a feature that has none yet."""
        members = self._members & found.rows
        merits = self._merits(members, len(found.conditions) + 1)
        used = {each.column for each in found.conditions}
        merits[[each.column in used for each in self._conditions]] = -np.inf
        return [
            Found((*found.conditions, self._conditions[i]), members[i], float(merits[i]))
            for i in np.argsort(-merits, kind="stable")[:count].tolist()
            if merits[i] > -np.inf
        ]

    def best(self, with_whole: bool) -> list[Found]:
        """Up to three regions of at most two conditions. Later ones barely overlap earlier ones."""
        singles = self.narrowed(self.whole, 12)
        pairs = [pair for single in singles[:_BEAM] for pair in self.narrowed(single, 3)]
        chosen: list[Found] = []
        free = self.whole.rows.copy()
        for found in sorted([self.whole] * with_whole + singles + pairs, key=lambda f: -f.merit):
            is_apart = np.count_nonzero(found.rows & free) >= 0.8 * np.count_nonzero(found.rows)
            if not chosen or (is_apart and found.merit > _NATS_PER_CONDITION):
                chosen.append(found)
                free &= ~found.rows
        return chosen[:_MOST_REGIONS]

    def best_part(self, found: Found) -> Found:
        """The best of a region and its parts with up to two more conditions."""
        start = self.judged(found.conditions, found.rows)
        firsts = self.narrowed(start, _BEAM)
        # Neither half of a checkerboard shows anything until it is cut again.
        halves = [each for each in self._conditions if abs(each.rows.mean() - 0.5) < 0.05][:4]
        firsts += [self.judged((half,), half.rows) for half in halves if not found.conditions]
        seconds = [second for first in firsts for second in self.narrowed(first, 1)]
        parts = [part for part in firsts + seconds if part.merit > -np.inf]
        # "Everywhere" is no answer where the shares of the whole space show little.
        return max(parts + [start] * (bool(found.conditions) or not parts), key=lambda f: f.merit)


def as_region(found: Found, tally: Tally, names: list[Hashable]) -> Region:
    counts = tally(found.rows[None])[:, 0]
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
