"""Rebuilds accounts from the rows of their reference, and keeps the lessons of doing so."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..bets.tempering import clustering, replay_tempered
from ..forecast.bins import count_bins
from ..tables import Record
from .findings import Finding
from .schedule import Setting, held_out

_LONGEST_FADE = 1400  # Rows.
_SIGNIFICANT = 3.7  # Standard errors.
_LENIENT = 2.0  # The allowance for past peaks, in nats, where outcomes do not cluster.
_SHORTEST_LESSON = 1024  # Rows.
_HIGHEST_TOLL = 0.45  # Nats a row.
_SLOW_CHANGE = 24  # Rows.
_AFTER_ALARM, _LEAST_AFTER_ALARMS = 0.55, 0.15  # A factor on the powers, and its limit.
_BRIEF_CONCEPT = 400  # Rows.


class Reference(NamedTuple):
    """Each group's (outcome, bet) weights, and its outcomes from the watch's row `first` on."""

    weights: Array
    found: Array
    first: int
    settle: Callable[[int, int], None]  # Settles the accounts on a range of those rows.


class Caution(NamedTuple):
    trust: float = 1.0  # A factor on all powers.
    allowance: float = -2.0  # For past peaks, in nats, where outcomes cluster.
    lift: tuple[float, Array | float] = 1.0, np.inf  # Bounds on how far weights are scaled up.


def rebuild(
    accounts: Array,
    lessons: Array,
    reference: Reference,
    is_wary: Array,
    setting: Setting,
    caution: Caution,
) -> Array:
    """Replay (group, member) accounts whose stakes are set, so that a fit loses no evidence.

    A group is wary if its rows are known to be dependent, and clustered if its outcomes still
    are. Returns which are either.
    """
    weights, found, first, settle = reference
    n = found.shape[1]
    now, known = first + n, n - held_out(n)
    counts = count_bins(found[:, :known], weights.shape[1])
    measured, significance, drifts = clustering(weights, found[:, :known], counts)
    # A few rows can only hint at clustering, but then the caution does not last long either.
    is_found = significance > min(_SIGNIFICANT, 0.5 * math.log(known + 2)) - is_wary
    mark_clustered(lessons, is_found * (now + 4 * known))
    is_clustered = now < lessons["clustered_until"]

    # Powers wear off over as many rows as they were measured on.
    lessons["rows"] = np.maximum(lessons["rows"], max(known, _SHORTEST_LESSON))
    elapsed, lessons["learned_at"] = now - lessons["learned_at"], now
    carried = lessons["powers"] ** (0.5 ** (elapsed / lessons["rows"]))[:, None]
    lessons["toll"] *= 0.5 ** (elapsed / setting.horizon)

    # Stakes fade, or bets that never lose would pile up to an alarm with no evidence at all.
    accounts["fade"] = 1 / min(_LONGEST_FADE, setting.budget / 2 + 1)
    # For the same reason a bet on what has never happened still pays half of its price.
    lift = 2 / (1 + weights.min(axis=1, initial=1)[:, None])
    accounts["lift"] = np.clip(lift, *caution.lift)
    accounts["toll"] += lessons["toll"][:, None]

    def settle_known() -> None:
        accounts["visited_at"] = first
        settle(0, known)

    powers = caution.trust * np.where(is_clustered[:, None], np.minimum(measured, carried), 1)
    allowance = np.select([is_clustered, is_wary], [caution.allowance, _LENIENT], np.inf)
    replay_tempered(accounts, powers, drifts, allowance, known, settle_known)
    settle(known, n)
    say = np.minimum(4 * known / lessons["rows"], 1)[:, None]
    lessons["powers"] = (
        carried ** (1 - say) * np.minimum(accounts["power"][:, 0] / caution.trust, 1) ** say
    )
    either: Array = is_wary | is_clustered
    return either


def mark_clustered(lessons: Record, until: Array | int) -> None:
    lessons["clustered_until"] = np.maximum(lessons["clustered_until"], until)


def learn_from(lessons: Record, finding: Finding, now: int, is_wary: bool) -> None:
    """Where rows are dependent, an alarm may only be a larger swing than any before it.

    It ends the reference that would have shown as much, so its lesson is drawn here.
    """
    if finding.swings:
        mark_clustered(lessons, now + 4 * max(lessons["rows"], 2 * _SHORTEST_LESSON))
    if is_wary or finding.age - finding.n_after < _BRIEF_CONCEPT:
        mark_clustered(lessons, now + 2 * _SHORTEST_LESSON)
    if now < lessons["clustered_until"] and (is_wary or finding.age < _SHORTEST_LESSON):
        powers = lessons["powers"]
        powers[:] = np.maximum(powers * _AFTER_ALARM, np.minimum(powers, _LEAST_AFTER_ALARMS))
    if len(finding.gains) >= _SLOW_CHANGE:
        # A swing of four standard deviations would earn eight times their variance.
        toll = min(finding.gains.mean(), 8 * finding.swings, _HIGHEST_TOLL)
        lessons["toll"] = max(lessons["toll"], toll)
