"""Looks back over a young concept for a step that the bets have let through.

Bets need more rows before a change than after it. And a step that has joined the reference
passes for memory or clustering, which would hide it for good.
"""

import math

import numpy as np

from ..bets.tempering import clustering, powers_and_drifts
from ..forecast.memory import has_memory
from ..forecast.series import less_levels
from ..numerics.arrays import Array
from ..rows.window import Window
from . import fitting, replay, schedule
from .columns import values_of
from .findings import best_stretch
from .reference import BRIEF_CONCEPT, lift_of
from .state import LAGS, OFF, Record, picked

_FEWEST_ROWS = 24  # On either side. Fewer cannot show that they are independent.
_ONE_LOOK = (
    4  # Wealth is above a level at one row some 12 times less often than it ever gets there.
)
_PLAIN_MEMORY = 0.6  # A step that looked like this much would have been found at once.


def review(columns: Array, among: Array, window: Window, setting: schedule.Setting) -> None:
    """Mark the columns that are two stretches of independent rows, which clearly differ."""
    accounts, starts = columns["account"], columns["reference_from"]
    is_young = (starts >= window.first) & (starts <= window.end - 2 * _FEWEST_ROWS)
    if not (among & is_young).any():
        return
    was_rich = schedule.is_rich(accounts["peak"].sum(axis=1), accounts["rows"], setting.budget)
    wanted = among & is_young & (was_rich | fitting.is_dependent(columns))
    wanted &= (columns["bins"]["kind"] != OFF) & (accounts["toll"] == 0)
    lasted = np.diff(columns["onsets"][:, -2:])[:, 0]  # The concept before, or 0.
    wanted &= (lasted == 0) | (lasted >= BRIEF_CONCEPT)  # Steps in quick succession are swings.
    lags = columns["forecast"]["coefficients"][:, :LAGS].sum(axis=1)
    wanted &= ~columns["forecast"]["is_used"] | (lags < _PLAIN_MEMORY)
    threshold = setting.budget / _ONE_LOOK
    for group in schedule.by_concept(columns, wanted):
        own, rows = picked(columns, group), window.since(int(starts[group[0]]))
        found = _without_forecast(own, values_of(own, group, rows))
        for step in (1, -1):  # Backwards, the earliest rows are the change.
            outcomes = np.ascontiguousarray(found[:, ::step])
            for name in ("wealth", "sums", "rows", "total", "visited_at", "is_tempered"):
                own["account"][name] = 0
            replay.settle_channels(own, outcomes, 0, np.arange(len(own)), 0, outcomes.shape[1])
            for index in np.flatnonzero(own["account"]["total"] > threshold):
                bet, length = _step(own[index], outcomes[index], threshold)
                onset = rows.end - length if step == 1 else rows.first + length
                one = slice(index, index + 1)
                if length and _is_independent(own[one], group[one], window, onset, bet):
                    columns["overlooked"][group[index]] = onset


def _without_forecast(channels: Array, values: Array) -> Array:
    """Fit bets to the values themselves, on the same share of the budget. Returns the outcomes."""
    accounts, channels["bins_repeats"] = channels["account"], False
    shares = accounts["stakes"].sum(axis=1, keepdims=True)
    found = fitting.fit_outcomes(channels, values, fitting.repeats_of(values))
    accounts["stakes"] *= shares
    accounts["lift"] = lift_of(channels["weights"])
    return found


def _step(channel: Record, found: Array, threshold: float) -> tuple[int, int]:
    """The leading bet, and how many of the last outcomes differ: 0 if they may merely cluster."""
    bet, gains = best_stretch(channel["weights"][found], channel["account"])
    split = len(found) - len(gains)
    if min(split, len(gains)) < _FEWEST_ROWS:
        return bet, 0
    parts = [part[None] for part in np.split(found, [split])]
    weights = channel["weights"][None]
    powers = [powers_and_drifts(weights, p, clustering(weights, p))[0][0, bet] for p in parts]
    nats = math.log(channel["account"]["total"]) + (min(powers) - 1) * gains.sum()
    return bet, len(gains) * (nats > math.log(threshold))


def _is_independent(own: Array, column: Array, window: Window, onset: int, bet: int) -> bool:
    """Whether a column has no memory but for its steps, in its earlier concepts too."""
    values = values_of(own, column, window)
    [found] = fitting.outcomes_of(own, values, fitting.repeats_of(values))
    onsets = np.append(own["onsets"][0], onset)
    concepts = np.searchsorted(onsets, np.arange(window.first, window.end), "right")
    series = own["scores"][0, found], np.log(own["weights"][0, found, bet])
    return not has_memory(np.array([less_levels(each, concepts) for each in series])).any()
