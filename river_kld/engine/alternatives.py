"""The changes to one channel that are bet on, as a weight for each outcome and bet."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ..numerics.arrays import Array
from ..numerics.bins import ABSENT, OTHER, OUTCOMES, REPEAT, STILL_ABSENT
from .state import BETS

LEVELS = ndtr(np.linspace(-3, 3, 25))  # The quantiles at which a number is cut.
MEDIAN = 1 + len(LEVELS) // 2  # Its place among the edges, after the far one.
_BINS = STILL_ABSENT
_FAR = len(LEVELS) + 2  # The bin above the far edge. Bin 0 is below the other.
WILD = 0, _FAR
_HEAVIEST = 60.0  # So that no single row raises an alarm.
_HEAVIEST_TAIL = 10.0  # The most that one step between a tail's quantiles counts over the last.
_LONG_GAP = 24  # Rows. The end of a shorter one is no change.

# Of the normal scores: a shift in standard deviations, a factor on their spread, and the stake.
_MOVES = np.array(
    [(side * shift, 1, 3) for shift in (0.14, 0.27, 0.5, 0.95, 1.7, 3) for side in (1, -1)]
    + [(0, spread**side, 1.5) for spread in (1.17, 1.45, 2.1, 4) for side in (1, -1)]
)
_PUSHES = np.geomspace(0.08, 1.6, BETS)  # Along a direction, in standard deviations.
_WILD_WEIGHT = 12  # In a bet that costs next to nothing until they come.
_SINGLED_OUT = 13  # Categories.
_IS = np.eye(OUTCOMES, dtype=bool)  # `_IS[outcome]` is the set of that outcome alone.


class Bets(NamedTuple):
    weights: Array  # (channel, outcome, bet)
    stakes: Array  # (channel, bet)
    scores: Array  # (channel, outcome): normal scores.


Weigh = Callable[[Array], Bets]


def shared(weigh: Weigh, counts: Array) -> Bets:
    """`weigh(counts)`, once for equal counts: quantiles fill any continuous column's bins alike."""
    kinds: dict[bytes, int] = {}
    kind = [kinds.setdefault(each.tobytes(), len(kinds)) for each in counts]
    made = (_remembered if len(kinds) == 1 else _weighed)(weigh, b"".join(kinds))
    return Bets(*(part[kind] for part in made))


def _weighed(weigh: Weigh, packed: bytes) -> list[Array]:
    counts = np.frombuffer(packed, np.intp).reshape(-1, OUTCOMES).copy()
    # In a sparse column a gap starts after each value, which would count that value twice.
    is_sparse = (counts.argmax(axis=1) == STILL_ABSENT) & (counts[:, STILL_ABSENT] > _LONG_GAP)
    counts[is_sparse, ABSENT] += counts[is_sparse, STILL_ABSENT]
    counts[is_sparse, STILL_ABSENT] = 0
    made = weigh(counts)
    made.weights[is_sparse, STILL_ABSENT] = made.weights[is_sparse, ABSENT]
    return [part.astype(np.float32) for part in made]


_remembered = functools.lru_cache(maxsize=256)(_weighed)


def with_far_edges(edges: Array) -> Array:
    """Add an edge on either side of those at `LEVELS`, to set wild values apart from the tails."""
    inner, edges = edges[:, : len(LEVELS)], edges.copy()
    # From the quantiles at 0.75, 1.5 and 2.25 standard deviations on either side.
    lower, upper = inner[:, [9, 6, 3]], inner[:, [-10, -7, -4]]
    span = upper[:, 2] - lower[:, 2]
    edges[:, 0] = np.minimum(lower[:, 2] - span * _heaviness(lower), inner[:, 0])
    edges[:, 1 : _FAR - 1] = inner
    edges[:, _FAR - 1] = np.maximum(upper[:, 2] + span * _heaviness(upper), inner[:, -1])
    return edges


def _heaviness(quantiles: Array) -> Array:
    """1 for a normal tail, and more for one whose quantiles lie ever further apart."""
    inner, outer = np.abs(np.diff(quantiles)).T
    growth = np.divide(np.minimum(outer, _HEAVIEST_TAIL * inner), inner, where=inner > 0, out=inner)
    factors: Array = np.maximum(growth, 1) ** 3
    return factors


def for_numbers(counts: Array) -> Bets:
    """From (channel, outcome) counts."""
    shares = _shares(counts)
    numbers = shares[:, :_BINS] / shares[:, :_BINS].sum(axis=1, keepdims=True)
    bounds = np.zeros((len(shares), _BINS + 1))
    bounds[:, 1:], bounds[:, -1] = numbers.cumsum(axis=1), 1
    z, scores = ndtri(bounds.clip(0, 1)), np.zeros(shares.shape)
    scores[:, :_BINS] = -np.diff(np.exp(-(z**2) / 2)) / np.sqrt(2 * np.pi) / numbers
    moves = np.ones((len(shares), OUTCOMES, len(_MOVES)))
    moved = ndtr((z[..., None] - _MOVES[:, 0]) / _MOVES[:, 1])
    moves[:, :_BINS] = np.diff(moved, axis=1) / numbers[..., None]

    fifths, far = np.full(shares.shape, -1), _IS[0] | _IS[_FAR]
    fifths[:, :_BINS] = 2.5 * (bounds[:, 1:] + bounds[:, :-1])
    sets = [(fifths == 1, 0.25), (fifths == 2, 0.25), (fifths == 3, 0.25), (far, 0.1)]
    sets += [(_IS[REPEAT], 0.04), (_IS[REPEAT], 0.4), (_IS[OTHER], 0.1), *_common_sets(shares)]
    wild = np.broadcast_to(np.where(far, _WILD_WEIGHT, 1)[:, None], (*shares.shape, 1))
    weights = np.concatenate([moves, wild, _takeovers(shares, sets)], axis=2)
    return _bets(weights, counts, np.append(_MOVES[:, 2], [0.5] * (1 + len(sets))), scores)


def for_directions(counts: Array) -> Bets:
    """That rows keep going the same way. These are fair whenever either way is as likely.

    How far rows go varies with the direction if the columns are correlated, so that is no sign.
    """
    scores = for_numbers(counts).scores
    return _bets(1 + (scores[..., None] * _PUSHES).clip(-0.9, 0.9), counts, np.ones(BETS), scores)


def for_categories(counts: Array) -> Bets:
    """Each common category gains much or little. The rarer ones share their bets."""
    shares, is_known = _shares(counts), (counts > 0) & (np.arange(OUTCOMES) < _BINS)
    ranks = np.argsort(np.argsort(-counts * is_known, axis=1, kind="stable"), axis=1)
    groups = [is_known & (ranks % _SINGLED_OUT == group) for group in range(_SINGLED_OUT)]
    sets = [(group, taken) for taken in (0.3, 0.05) for group in groups]
    sets += [(_IS[OTHER], 0.4), (_IS[OTHER], 0.03), *_common_sets(shares)]
    weights = _takeovers(shares, sets)
    # With few categories the spare bets are that one of them all but vanishes.
    spare = np.arange(_SINGLED_OUT) - is_known.sum(axis=1)[:, None, None]
    weights[..., :_SINGLED_OUT] *= np.where(
        is_known[..., None] & (ranks[..., None] == spare), 0.1, 1
    )
    return _bets(weights, counts, np.ones(BETS), np.zeros(shares.shape))


def _shares(counts: Array) -> Array:
    """An outcome that has not occurred is taken for a small part of a row."""
    shares: Array = np.where(counts > _IS[STILL_ABSENT] * _LONG_GAP, counts, 0.02)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def _common_sets(shares: Array) -> list[tuple[Array, float]]:
    """Gaps come more often or cease, or the fullest outcome vanishes."""
    fullest = _IS[shares.argmax(axis=1)]
    return [(_IS[ABSENT], 0.02), (_IS[ABSENT], 0.25), (~_IS[ABSENT], 0.8), (~fullest, 0.8)]


def _takeovers(shares: Array, sets: list[tuple[Array, float]]) -> Array:
    """The weights of bets that a set of outcomes takes a given share of all rows."""
    members = np.empty((*shares.shape, len(sets)))
    for bet, (outcomes, _) in enumerate(sets):
        members[..., bet] = outcomes
    taken = np.array([each for _, each in sets])
    weights: Array = 1 - taken + taken * members / np.maximum(shares[:, None] @ members, 1e-12)
    return weights


def _bets(weights: Array, counts: Array, stakes: Array, scores: Array) -> Bets:
    weights = (weights / (_shares(counts)[:, None] @ weights)).clip(0.01, _HEAVIEST)
    # A bet whose weights hardly differ has nothing to win.
    stakes = stakes * ((weights.max(axis=1) > 1.1 * weights.min(axis=1)) + 1e-6)
    is_brief = counts[:, STILL_ABSENT] <= _LONG_GAP
    weights[is_brief, STILL_ABSENT] = 1
    weights[is_brief & (counts[:, STILL_ABSENT] > counts.sum(axis=1) / 2)] = 1
    return Bets(weights, stakes / stakes.sum(axis=1, keepdims=True), scores)
