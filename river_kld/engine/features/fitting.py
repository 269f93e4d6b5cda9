"""Fits the test of P(x), or of one number: a channel for each column, pair and direction."""

import numpy as np

from ...numerics.arrays import Array
from ...numerics.bins import OFF
from ...numerics.records import Record, joined, raw
from ...rows.codes import MISSING
from ...rows.counters import are_counters
from ...rows.window import MOST_ROWS, Window
from .. import changes, schedule
from ..fitting import is_dependent
from ..forecast import calendar
from ..forecast.fitting import is_search_due
from ..state import SEEN_BYTES, Features, new_channels
from . import directions, pairs
from .columns import fit_columns

_PAIR_SHARE, _DIRECTION_SHARE = 0.15, 0.12  # Of the budget.
_DIRECTION_TRUST = 0.5  # Its bets are only nearly fair, so they stake this part of their share.
_COUNTER_CHECKS = 512  # Rows between two looks at whether a counter still is one.


def refit(watch: Record, old: Features, options: schedule.Options) -> Features:
    """Fit the channels that are due. The old tables are left as they are."""
    window, history = Window.of(watch, old.history), old.history
    if window.is_values and len(history) < MOST_ROWS and not window.is_bits:
        watch["oldest"], history = window.first, window.as_ring(MOST_ROWS)
    now, n_columns = window.end, len(window.features)
    setting = schedule.Setting.of(watch, window, len(history), options)
    columns = joined(old.columns, new_channels(n_columns - len(old.columns), window.first))
    turn = schedule.Turn(window, columns)
    has_turn = turn.take_columns(columns, _may_be_forecast(columns, window))
    wealth = np.maximum(columns["account"]["total"], old.directions["account"]["total"].sum())
    schedule.put_off(columns, wealth, now, setting.budget)
    if not window.is_values:
        _switch_off_counters(columns, has_turn & (columns["due"] <= now), window)
    is_due, binning = has_turn & (columns["due"] <= now), _binning(columns)
    for index in np.flatnonzero(is_due & changes.are_open(columns, now) & setting.has_memory):
        changes.review(columns[index], now, window.features[index])

    seen = np.zeros((0 if window.is_values else n_columns, SEEN_BYTES), np.uint8)
    seen[: len(old.seen)] = old.seen
    new = old._replace(history=history, columns=columns, seen=seen)
    fresh = window.since(int(watch["dated_rows"]))
    if setting.season == "auto" and setting.has_memory and (fresh.clocks > MISSING).any():
        new, watch["dated_rows"] = (
            new._replace(calendar=calendar.extended(old.calendar, fresh)),
            now,
        )
    for group in schedule.by_concept(columns, is_due):
        raw(columns)[group] = raw(fit_columns(new, group, window, setting))
    if n_columns > 1:
        was_rebinned = (_binning(columns) != binning).any(axis=1)
        was_rebinned |= changes.await_fit(columns) & (columns["due"] <= now)
        paired = pairs.following(new, is_due, was_rebinned, now)
        new = new._replace(pairs=pairs.fit(paired, columns, window, setting, turn))
        new = directions.fit(new, was_rebinned, window, setting, turn)
        _share_out(new.pairs, _PAIR_SHARE, now)
        _share_out(new.directions, _DIRECTION_SHARE * _DIRECTION_TRUST, now)
    has_pairs = (new.pairs["bins"]["kind"] != OFF).any()
    taken = _PAIR_SHARE * has_pairs + _DIRECTION_SHARE * bool(len(new.directions))
    _share_out(columns, 1 - taken, now)
    return new


def _may_be_forecast(columns: Array, window: Window) -> Array:
    """Which fits are likely to be slow. New columns are taken to be like those fitted so far."""
    is_new = changes.await_fit(columns) & (columns["onsets"][:, -1] <= window.first)
    is_new &= is_new.all() or columns["is_ordered"].any()
    is_searched = (columns["onsets"][:, -1] > window.first) & is_search_due(columns, window.end)
    slow: Array = columns["is_ordered"] | is_dependent(columns) | is_new | is_searched
    return slow


def _binning(columns: Array) -> Array:
    return np.concatenate([columns["bins"]["edges"], columns["counts"]], axis=1)


def _share_out(channels: Array, share: float, now: int) -> None:
    """Scale the stakes, and the wealth that they have earned, to equal parts of `share`."""
    accounts, is_on = channels["account"], channels["bins"]["kind"] != OFF
    parts = max(np.count_nonzero(is_on | (channels["due"] <= now)), 1)  # Some await their turn.
    factors = is_on * share / parts / np.maximum(accounts["stakes"].sum(1), 1e-30)
    accounts["stakes"] *= factors[:, None]
    accounts["wealth"] *= factors[:, None]
    accounts["total"] *= factors


def with_fresh_columns(features: Features, n_columns: int, now: int) -> Features:
    """Add channels that begin now, rather than with a past of missing values."""
    fresh = new_channels(n_columns - len(features.columns), now)
    fresh["due"] = now + schedule.FIRST_FIT
    seen = np.pad(features.seen, ((0, n_columns - len(features.seen)), (0, 0)))
    return features._replace(columns=joined(features.columns, fresh), seen=seen)


def _switch_off_counters(columns: Array, among: Array, window: Window) -> bool:
    """If one is watched again, how it has moved so far is on its record, but earns no bet."""
    counters = np.flatnonzero(among)[are_counters(window.columns(np.flatnonzero(among)))]
    if len(counters):
        off = new_channels(len(counters), window.first)
        off["bets_from"] = off["due"] = (window.end // _COUNTER_CHECKS + 1) * _COUNTER_CHECKS
        raw(columns)[counters] = raw(off)
    return bool(len(counters))


def without_new_counters(watch: Record, features: Features) -> Features | None:
    """If a watched column has turned out to be an id or a timestamp, tables in which it is off."""
    window, columns = Window.of(watch, features.history), joined(features.columns)
    is_on = columns["bins"]["kind"] != OFF
    if window.is_values or not _switch_off_counters(columns, is_on, window):
        return None
    return features._replace(columns=columns)
