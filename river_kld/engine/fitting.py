"""Fits channels to their buffered values, which are given as (channel, row)."""

import functools

import numpy as np

from ..arrays import Array
from ..bets import outcomes as bets
from ..forecast.bins import Sorted, count_bins, fit_bins
from ..forecast.series import Season, Series, fit_forecast, has_memory
from ..rows.codebook import MISSING
from ..tables import NUMBERS
from . import replay, schedule
from .history import Window
from .reference import Caution, Reference, rebuild

_RARE_VALUE = 0.03  # Of the rows.
_BRIEF_RUN = 125  # Rows. Longer runs of a constant are concepts.


def repeats_of(values: Array) -> Array:
    repeats = np.zeros(values.shape, bool)
    repeats[:, 1:] = values[:, 1:] == values[:, :-1]
    return repeats


def do_repeats_tell(values: Array, start: int) -> Array:
    """Where a repeat is an outcome of its own: where all values are rare, or come in runs."""
    repeats = repeats_of(values) & (values != MISSING)
    ordered = np.sort(values[:, start:][:, -512:], axis=1)
    reach = max(int(ordered.shape[1] * _RARE_VALUE), 1)
    is_common = (ordered[:, reach:] == ordered[:, :-reach]) & (ordered[:, reach:] != MISSING)
    tells: Array = ~is_common.any(axis=1)
    for index in np.flatnonzero(repeats.mean(axis=1) > 0.5):
        turns = np.flatnonzero(~repeats[index])
        shares = np.unique(values[index], return_counts=True)[1] / values.shape[1]
        by_chance = (1 - shares @ shares) * values.shape[1]
        is_brief = len(turns) > 2 and np.median(np.diff(turns)) < _BRIEF_RUN
        tells[index] |= is_brief and len(turns) + 2 * len(turns) ** 0.5 < by_chance / 2
    return tells


def fit_forecasts(
    channels: Array, values: Array, window: Window, season: Season, calendars: Array | None = None
) -> None:
    """`values` are the window's first, and span earlier concepts: a cycle outlives an alarm."""
    rows, clocks = window.first + 1 + np.arange(values.shape[1]), window.clocks
    channels["forecast"]["is_used"] = False
    may_cycle = isinstance(season, int) or calendars is not None
    for index in np.flatnonzero(has_memory(values) | may_cycle):
        own, onsets = values[index], channels["onsets"][index]
        if ((own == own.min()) | (own == own.max())).all():  # Two values leave nothing to rank.
            continue
        concepts = len(onsets) - np.searchsorted(onsets, rows)
        series = Series(own, rows, clocks[: len(own)], concepts).where(concepts < len(onsets))
        calendar = None if calendars is None else (calendars[index], clocks[-1])
        may_trend = onsets[-1] > onsets[0]  # A trend is a change until it has been reported.
        fit_forecast(channels["forecast"][index], series, season, may_trend, calendar)


def residuals_of(channels: Array, values: Array, window: Window) -> Array:
    """This also brings each forecast's past up to the window's last row."""
    values = np.ascontiguousarray(values)
    if not channels["forecast"]["is_used"].any():
        return values
    left = np.empty(values.shape)
    replay.residuals(channels, values, window.first, window.clocks, left)
    return left


def outcomes_of(channels: Array, left: Array, repeats: Array) -> Array:
    found = np.empty(left.shape, np.intp)
    replay.outcomes(channels, np.ascontiguousarray(left), np.ascontiguousarray(repeats), found)
    return found


def fit_outcomes(channels: Array, left: Array, repeats: Array) -> Array:
    """Set the bins, the weights and the stakes, and return the outcomes of these residuals."""
    bins = channels["bins"]
    fit_bins(bins, Sorted(left), bets.LEVELS, may_select=False)
    is_number = bins["kind"] == NUMBERS
    bins["edges"][is_number] = bets.with_far_edges(bins["edges"][is_number])
    found = outcomes_of(channels, left, repeats)
    counts, stakes = count_bins(found), channels["account"]["stakes"]
    for own, weigh in ((is_number, bets.for_numbers), (~is_number, bets.for_categories)):
        if own.any():
            channels["weights"][own], stakes[own], channels["scores"][own] = weigh(counts[own])
    return found


def fit_accounts(
    channels: Array, found: Array, now: int, is_wary: Array, setting: schedule.Setting
) -> None:
    """Rebuild channels of one concept from their outcomes, which end at the watch's row `now`."""
    start = max(int(channels["reference_from"][0]), now - found.shape[1])
    found = np.ascontiguousarray(found[:, found.shape[1] - (now - start) :])
    channels["account"]["toll"] = channels["forecast"]["error"] * channels["forecast"]["is_used"]
    settle = functools.partial(replay.settle_channels, channels, found, start)
    reference = Reference(channels["weights"], found, start, settle)
    accounts = channels["account"][:, None]
    is_wary = rebuild(accounts, channels["lessons"], reference, is_wary, setting, Caution())
    schedule.plan_next_fit(channels, now, is_wary, setting)


def is_dependent(channels: Array) -> Array:
    dependent: Array = channels["forecast"]["is_used"] | channels["account"]["is_tempered"]
    return dependent
