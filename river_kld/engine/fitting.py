"""Fits channels to their buffered values, which are given as (channel, row)."""

import functools

import numpy as np
from scipy.special import rel_entr

from ..bets import outcomes as bets
from ..bets.tempering import clustering
from ..forecast.memory import has_memory
from ..forecast.series import Season, Series, fit_forecast
from ..numerics.arrays import Array
from ..numerics.bins import Sorted, count_bins, fit_bins
from ..rows.codes import MISSING
from ..rows.window import Window
from . import replay, schedule
from .reference import Caution, Reference, do_cluster, lift_of, rebuild
from .state import NUMBERS, OUTCOMES, picked, raw

_RARE_VALUE = 0.03  # Of the rows.
_BRIEF_RUN = 125  # Rows. Longer runs of a constant are concepts.
_RIPE_ROWS = 512  # Bins from so many rows serve for long.
_OUTDATED = 0.03  # Nats a row, between the outcomes now and those that the bins were fitted on.
_LONGEST_REFERENCE = 1 << 17  # Rows. Sums are kept as float32.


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
        if len(turns) > 2 and len(turns) + 2 * len(turns) ** 0.5 < by_chance / 2:
            tells[index] |= np.median(np.diff(turns)) < _BRIEF_RUN
    return tells


def fit_forecasts(
    channels: Array, values: Array, window: Window, season: Season, calendars: Array | None = None
) -> None:
    """`values` are the window's first, and span earlier concepts: a cycle outlives an alarm."""
    channels["forecast"]["is_used"] = False
    # Two values leave nothing to rank.
    wanted = (values != values.min(axis=1)[:, None]) & (values != values.max(axis=1)[:, None])
    wanted = wanted.any(axis=1)
    if wanted.any() and not isinstance(season, int) and calendars is None:
        wanted &= has_memory(values)
    for index in np.flatnonzero(wanted):
        own, onsets = values[index], channels["onsets"][index]
        rows, clocks = window.first + 1 + np.arange(values.shape[1]), window.clocks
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


def fit_outcomes(
    channels: Array, left: Array, repeats: Array, for_numbers: bets.Weigh = bets.for_numbers
) -> Array:
    """Set the bins, the weights and the stakes, and return the outcomes of these residuals."""
    bins = channels["bins"]
    fit_bins(bins, Sorted(left), bets.LEVELS, may_select=False)
    is_number = bins["kind"] == NUMBERS
    bins["edges"][is_number] = bets.with_far_edges(bins["edges"][is_number])
    found = outcomes_of(channels, left, repeats)
    counts, stakes = count_bins(found), channels["account"]["stakes"]
    for own, weigh in ((is_number, for_numbers), (~is_number, bets.for_categories)):
        if own.any():
            made = bets.shared(weigh, counts[own])
            channels["weights"][own], stakes[own], channels["scores"][own] = made
    channels["counts"] = counts
    return found


def fit_bets(
    channels: Array,
    left: Array,
    repeats: Array,
    now: int,
    is_wary: Array,
    setting: schedule.Setting,
) -> None:
    """`fit_outcomes` and `fit_accounts`, except for channels that are best left as they are."""
    is_kept = are_settled(channels, setting) & ~is_wary
    if is_kept.any():
        is_kept &= _are_as_fitted(channels, outcomes_of(channels, left, repeats))
        accounts = channels["account"]
        shrunk = np.minimum(_LONGEST_REFERENCE / (accounts["rows"] + 1), 1)
        accounts["rows"] *= shrunk
        accounts["sums"] *= shrunk[:, None]
        schedule.plan_next_fit(channels, now, is_wary, is_ripe=True, setting=setting)
    if not is_kept.any():
        fit_accounts(channels, fit_outcomes(channels, left, repeats), now, is_wary, setting)
    elif len(rest := np.flatnonzero(~is_kept)):
        own = picked(channels, rest)
        fit_accounts(own, fit_outcomes(own, left[rest], repeats[rest]), now, is_wary[rest], setting)
        raw(channels)[rest] = raw(own)


def are_settled(channels: Array, setting: schedule.Setting) -> Array:
    """Those whose reference may go on growing, beyond the buffer."""
    is_free = ~is_dependent(channels) & (channels["account"]["toll"] == 0)
    settled: Array = is_free & (channels["counts"].sum(axis=1) >= setting.settled_rows)
    return settled


def _are_as_fitted(channels: Array, found: Array) -> Array:
    """Whether the outcomes are still independent, and still fill the bins as they did."""
    before, after, n = channels["counts"] + 0.5, count_bins(found) + 0.5, found.shape[1]
    nats = rel_entr(*(each / each.sum(axis=1, keepdims=True) for each in (after, before)))
    are_alike: Array = nats.sum(axis=1) < _OUTDATED + OUTCOMES / (2 * n)  # That much is chance.
    return are_alike & ~do_cluster(clustering(channels["weights"], found), n)


def fit_accounts(
    channels: Array, found: Array, now: int, is_wary: Array, setting: schedule.Setting
) -> None:
    """Rebuild channels of one concept from their outcomes, which end at the watch's row `now`."""
    start = max(int(channels["reference_from"][0]), now - found.shape[1])
    found = np.ascontiguousarray(found[:, found.shape[1] - (now - start) :])
    channels["account"]["toll"] = channels["forecast"]["error"] * channels["forecast"]["is_used"]
    settle = functools.partial(replay.settle_channels, channels, found, start)
    reference = Reference.of(channels["weights"], found, start)
    accounts, caution = channels["account"][:, None], Caution(lift_of(channels["weights"]))
    is_wary = rebuild(accounts, channels["lessons"], reference, settle, is_wary, setting, caution)
    schedule.plan_next_fit(channels, now, is_wary, now - start >= _RIPE_ROWS, setting)


def is_dependent(channels: Array) -> Array:
    dependent: Array = channels["forecast"]["is_used"] | channels["account"]["is_tempered"]
    return dependent
