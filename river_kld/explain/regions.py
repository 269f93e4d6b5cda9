"""Picks the regions in which the rows before and after an onset differ most."""

from collections.abc import Hashable

import numpy as np
from scipy.special import xlogy

from ..arrays import Array, inner
from ..report import EVERYWHERE, Region
from .conditions import Condition, candidates

_MOST_REGIONS = 3
_NATS_PER_CONDITION = 2.0  # What a longer description has to earn.


def by_outcome(
    conditions: list[list[Condition]], onset: int, outcomes: Array, names: list[Hashable]
) -> tuple[Region, ...]:
    """Where the distribution of `outcomes`, which index `names`, has changed most."""
    texts, members, n_single = candidates(conditions, len(outcomes))
    members = np.vstack([members, np.ones(len(outcomes), bool)])
    lengths = np.append(1 + (np.arange(len(texts)) >= n_single), 0)
    one_hot = (outcomes == np.arange(len(names))[:, None]).astype(np.float32)
    periods = (slice(onset), slice(onset, None))
    counts = np.stack([inner(members[:, rows].astype("f4"), one_hot[:, rows]) for rows in periods])
    return _clearest([*texts, EVERYWHERE], members, lengths, counts, names)


def by_share(conditions: list[list[Condition]], onset: int, n_rows: int) -> tuple[Region, ...]:
    """Where the share of rows has changed most."""
    texts, members, n_single = candidates(conditions, n_rows)
    inside = np.stack([members[:, :onset].sum(axis=1), members[:, onset:].sum(axis=1)])
    counts = np.stack([inside, [[onset], [n_rows - onset]] - inside], axis=2)
    lengths = 1 + (np.arange(len(texts)) >= n_single)
    return _clearest(texts, members, lengths, counts, ["inside", "outside"])


def _clearest(
    texts: list[str], members: Array, lengths: Array, counts: Array, names: list[Hashable]
) -> tuple[Region, ...]:
    """`counts` is (before or after, region, outcome). Later regions barely overlap earlier ones."""
    sizes = counts.sum(axis=2)
    nats = _likelihood(counts).sum(axis=0) - _likelihood(counts.sum(axis=0))
    merit = np.where(sizes.min(axis=0) > 0, nats - _NATS_PER_CONDITION * lengths, -np.inf)
    if names == ["inside", "outside"]:  # A region and its complement tie: prefer the one that grew.
        merit += 0.01 * (counts[1, :, 0] * sizes[0] > counts[0, :, 0] * sizes[1])
    regions: list[Region] = []
    free = np.ones(members.shape[1], bool)
    for best in np.argsort(-merit.round(6), kind="stable")[:40].tolist():
        if merit[best] <= (0 if regions else -np.inf) or len(regions) == _MOST_REGIONS:
            break
        if np.count_nonzero(members[best] & free) >= 0.8 * np.count_nonzero(members[best]):
            free &= ~members[best]
            before, after = (counts[:, best] / sizes[:, best, None]).tolist()
            shares = dict(zip(names, before)), dict(zip(names, after))
            regions.append(Region(texts[best], *shares, *map(int, sizes[:, best])))
    return tuple(regions)


def _likelihood(counts: Array) -> Array:
    sizes = counts.sum(axis=-1)
    nats: Array = xlogy(counts, counts).sum(axis=-1) - xlogy(sizes, sizes)
    return nats
