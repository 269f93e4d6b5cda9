"""Rebuilds accounts from the rows of their reference, and keeps the lessons of doing so."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..bets.tempering import clustering, powers_and_drifts, replay_tempered
from ..numerics.arrays import Array
from ..numerics.compiled import compiled
from .findings import Finding
from .schedule import Setting, held_out
from .state import BETS, Record

_LONGEST_FADE = 1400  # Rows.
_SIGNIFICANT = 3.7  # Standard errors.
_LENIENT = 2.0  # The allowance for past peaks, in nats, where outcomes do not cluster.
_SHORTEST_LESSON = 1024  # Rows.
_HIGHEST_TOLL = 0.45  # Nats a row.
SLOW_CHANGE = 24  # Rows.
_AFTER_ALARM, _LEAST_AFTER_ALARMS = 0.55, 0.15  # A factor on the powers, and its limit.
BRIEF_CONCEPT = 400  # Rows.


class Reference(NamedTuple):
    """Each group's (outcome, bet) weights, and its outcomes from the watch's row `first` on."""

    weights: Array
    found: Array
    first: int
    known: int  # The rows that are learned from.
    clustering: Array

    @classmethod
    def of(cls, weights: Array, found: Array, first: int) -> "Reference":
        known = found.shape[1] - held_out(found.shape[1])
        return cls(weights, found, first, known, clustering(weights, found[:, :known]))


class Caution(NamedTuple):
    lift: Array  # (group, bet): how far weights may be scaled up.
    trust: float = 1.0  # A factor on all powers.
    allowance: float = -2.0  # For past peaks, in nats, where outcomes cluster.


def rebuild(
    accounts: Array,
    lessons: Array,
    reference: Reference,
    settle: Callable[[Array, int, int], None],
    is_wary: Array,
    setting: Setting,
    caution: Caution,
) -> Array:
    """Replay (group, member) accounts whose stakes are set, so that a fit loses no evidence.

    `settle` does so for some groups, on a range of the rows. A group is wary if its rows are known
    to be dependent, and clustered if its outcomes still are. Returns which are either.
    """
    weights, found, first, known, measured = reference
    now = first + found.shape[1]
    is_found = do_cluster(measured, known, is_wary)
    mark_clustered(lessons, is_found * (now + 4 * known))
    is_clustered = now < lessons["clustered_until"]

    # Powers wear off over as many rows as they were measured on.
    lessons["rows"] = np.maximum(lessons["rows"], max(known, _SHORTEST_LESSON))
    elapsed, lessons["learned_at"] = now - lessons["learned_at"], now
    carried = lessons["powers"] ** (0.5 ** (elapsed / lessons["rows"]))[:, None]
    lessons["toll"] *= 0.5 ** (elapsed / setting.horizon)

    # Stakes fade, or bets that never lose would pile up to an alarm with no evidence at all.
    accounts["fade"] = 1 / min(_LONGEST_FADE, setting.budget / 2 + 1)
    accounts["toll"] += lessons["toll"][:, None]
    accounts["floor"], accounts["lift"] = setting.floor, caution.lift[:, None]

    def replay(groups: Array) -> None:
        for name in ("wealth", "sums", "peak", "rows", "total"):
            accounts[name][groups] = 0
        accounts["visited_at"][groups] = first
        settle(groups, 0, known)

    either: Array = is_wary | is_clustered
    everyone, powers = np.arange(len(accounts)), np.full(carried.shape, caution.trust)
    if either.any():
        unclustered, drifts = powers_and_drifts(weights, found[:, :known], measured)
        powers *= np.where(is_clustered[:, None], np.minimum(unclustered, carried), 1)
        allowance = np.select([is_clustered, is_wary], [caution.allowance, _LENIENT], np.inf)
        replay_tempered(accounts, powers, drifts, allowance, known, replay)
    else:
        accounts["power"], accounts["is_tempered"] = 1, False
        replay(everyone)
    settle(everyone, known, found.shape[1])
    say = np.minimum(4 * known / lessons["rows"], 1)[:, None]
    lessons["powers"] = (
        carried ** (1 - say) * np.minimum(accounts["power"][:, 0] / caution.trust, 1) ** say
    )
    return either


def do_cluster(measured: Array, n_rows: int, is_wary: Array | bool = False) -> Array:
    """A few rows can only hint at it, but then the caution does not last long either."""
    found: Array = measured["significance"] > min(_SIGNIFICANT, math.log(n_rows + 2) / 2) - is_wary
    return found


def lift_of(weights: Array) -> Array:
    """A bet on what has never happened still pays half of its price, or it would never lose."""
    lightest = np.ones((len(weights), BETS), np.float32)
    _lighten(np.ascontiguousarray(weights), lightest)
    lift: Array = 2 / (1 + lightest)
    return lift


@compiled
def _lighten(weights: Array, lightest: Array) -> None:
    """NumPy is 20 times slower at a minimum down such short rows."""
    for group in range(len(weights)):
        for outcome in range(weights.shape[1]):
            for bet in range(BETS):
                lightest[group, bet] = min(lightest[group, bet], weights[group, outcome, bet])


def mark_clustered(lessons: Record, until: Array | int) -> None:
    lessons["clustered_until"] = np.maximum(lessons["clustered_until"], until)


def learn_from(lessons: Record, finding: Finding, now: int, is_wary: bool) -> None:
    """Where rows are dependent, an alarm may only be a larger swing than any before it.

    It ends the reference that would have shown as much, so its lesson is drawn here.
    """
    if finding.swings:
        mark_clustered(lessons, now + 4 * max(lessons["rows"], 2 * _SHORTEST_LESSON))
    if is_wary or finding.age - finding.n_after < BRIEF_CONCEPT:
        mark_clustered(lessons, now + 2 * _SHORTEST_LESSON)
    if now < lessons["clustered_until"] and (is_wary or finding.age < _SHORTEST_LESSON):
        powers = lessons["powers"]
        powers[:] = np.maximum(powers * _AFTER_ALARM, np.minimum(powers, _LEAST_AFTER_ALARMS))
    if len(finding.gains) >= SLOW_CHANGE:
        # A swing of four standard deviations would earn eight times their variance.
        toll = min(finding.gains.mean(), 8 * finding.swings, _HIGHEST_TOLL)
        lessons["toll"] = max(lessons["toll"], toll)
