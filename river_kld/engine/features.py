"""Fits the test of P(x), or of one number: a channel for each column, and for some pairs."""

import numpy as np

from ..arrays import Array
from ..bets.runs import fit_runs
from ..forecast import calendar
from ..forecast.counters import are_counters
from ..forecast.series import Season
from ..rows.codebook import LARGEST, MISSING
from ..tables import NEVER, OFF, SEEN_BYTES, Record
from . import fitting, pairs, replay, schedule
from .history import MOST_ROWS, ROWS_OF_BITS, Window
from .loop import Features

_PAIR_SHARE = 0.15  # Of the budget.
_COUNTER_CHECKS = 512  # Rows between two looks at whether a counter still is one.
_LONGEST_REFERENCE = 1 << 18  # Rows. Sums are kept as float32.


def refit(watch: Record, old: Features, season: Season) -> Features:
    """Fit the channels that are due. The old tables are left as they are."""
    window, history = Window.of(watch, old.history), old.history
    if window.is_values and len(history) == ROWS_OF_BITS and not window.is_bits:
        watch["oldest"], history = window.first, window.as_ring(MOST_ROWS)
    now, n_columns = window.end, len(window.features)
    setting = schedule.Setting.of(watch, window, len(history), season)
    columns = np.concatenate(
        [old.columns, schedule.new_channels(n_columns - len(old.columns), window.first)]
    )
    schedule.put_off(columns, columns["account"]["total"], now, setting.budget)
    if not window.is_values:
        _switch_off_counters(columns, columns["due"] <= now, window)

    seen = np.zeros((0 if window.is_values else n_columns, SEEN_BYTES), np.uint8)
    seen[: len(old.seen)] = old.seen
    new = Features(history, columns, old.pairs, seen, _calendar(watch, old, window, season))
    is_due = columns["due"] <= now
    for group in schedule.by_concept(columns, is_due):
        columns[group] = _fit_columns(new, group, window, setting)
    paired = _fit_pairs(new, is_due, window, setting)
    _share_out(columns, 1 - _PAIR_SHARE * bool(len(paired)))
    _share_out(paired, _PAIR_SHARE)
    return new._replace(pairs=paired)


def _calendar(watch: Record, old: Features, window: Window, season: Season) -> Array:
    fresh = window.since(int(watch["dated_rows"]))
    if season != "auto" or not len(fresh.rows) or fresh.clocks[-1] == MISSING:
        return old.calendar
    last_clock, watch["dated_rows"], watch["date"] = watch["date"], window.end, fresh.clocks[-1]
    return calendar.extended(old.calendar, last_clock, fresh.features, fresh.clocks)


def values_of(channels: Array, columns: Array, window: Window) -> Array:
    values = window.features[columns]
    return np.where(values == MISSING, channels["fill"][:, None], values)


def _fit_columns(
    features: Features, group: Array, window: Window, setting: schedule.Setting
) -> Array:
    old, channels = features.columns[group], features.columns[group]
    concept = window.since(int(channels["onsets"][0, -1]))
    channels["fill"] = np.where(_are_late_flags(window.features[group]), 0, MISSING)
    values, start = values_of(channels, group, window), concept.first - window.first
    repeats = fitting.repeats_of(values)
    known = slice(values.shape[1] - schedule.held_out(len(concept.rows)))
    calendars = features.calendar[group] if len(features.calendar) > group[-1] else None
    fitting.fit_forecasts(channels, values[:, known], window, setting.season, calendars)

    onsets, budget = channels["onsets"] - window.first, setting.budget * len(features.columns)
    fit_runs(channels["runs"], values[:, known], repeats[:, known], onsets, budget)
    channels["runs"]["previous"] = values[:, -1]
    for column, own in zip(group, values[:, known]) if values.max() > LARGEST else ():
        features.seen[column] = 0
        replay.mark_seen(features.seen[column], own[own > LARGEST])

    channels["bins_repeats"] = fitting.do_repeats_tell(values, start)
    left = fitting.residuals_of(channels, values[:, start:], concept)
    found = fitting.fit_outcomes(channels, left, repeats[:, start:])
    fitting.fit_accounts(channels, found, window.end, channels["forecast"]["is_used"], setting)

    # Where a fit has changed nothing, keep a reference that reaches back beyond the buffer.
    is_kept = (old["reference_from"] < window.first) & (old["account"]["rows"] < _LONGEST_REFERENCE)
    is_kept &= (old["bins"] == channels["bins"]) & (old["fill"] == channels["fill"])
    is_kept &= ~fitting.is_dependent(old) & ~fitting.is_dependent(channels)
    is_kept &= old["account"]["toll"] == 0
    for name in ("account", "weights", "scores", "bins_repeats"):
        channels[name][is_kept] = old[name][is_kept]
    return channels


def _are_late_flags(columns: Array) -> Array:
    """A one-hot encoder leaves a category's zeros out until it first sees that category."""
    late: Array = columns[:, 0] == MISSING
    own = columns[late]
    firsts = own[np.arange(len(own)), (own != MISSING).argmax(axis=1)]
    late[late] = (firsts == 1) & ((own == MISSING) | (own == 0) | (own == 1)).all(axis=1)
    return late


def _share_out(channels: Array, share: float) -> None:
    """Scale the stakes, and the wealth that they have earned, to equal parts of `share`."""
    accounts, is_on = channels["account"], channels["bins"]["kind"] != OFF
    factors = is_on * share / max(is_on.sum(), 1) / np.maximum(accounts["stakes"].sum(1), 1e-30)
    accounts["stakes"] *= factors[:, None]
    accounts["wealth"] *= factors[:, None]
    accounts["total"] *= factors


def outcomes_of(columns: Array, wanted: Array, window: Window) -> Array:
    """The outcomes of some columns, as (column, row). They are 0 before a column's concept."""
    found = np.zeros((len(columns), len(window.rows)), np.intp)
    for group in schedule.by_concept(columns, wanted):
        own, concept = columns[group], window.since(int(columns["onsets"][group[0], -1]))
        values, start = values_of(own, group, window), concept.first - window.first
        left = fitting.residuals_of(own, values[:, start:], concept)
        found[group, start:] = fitting.outcomes_of(own, left, fitting.repeats_of(values)[:, start:])
    return found


def scores_of(columns: Array, wanted: Array, window: Window) -> Array:
    return np.take_along_axis(columns["scores"], outcomes_of(columns, wanted, window), axis=1)


def _fit_pairs(
    features: Features, was_fitted: Array, window: Window, setting: schedule.Setting
) -> Array:
    columns, can_pair = features.columns, pairs.candidates(features.columns)
    paired: Array = features.pairs[can_pair[features.pairs["pair"]].all(axis=1)]
    if np.count_nonzero(can_pair) < 2:
        return paired
    if was_fitted[can_pair].all() or not len(paired):
        paired = pairs.choose(
            scores_of(columns, can_pair, window.latest(pairs.ROWS)), can_pair, paired
        )
    parents = columns[["onsets", "reference_from", "lessons"]][paired["pair"]]
    for name in ("onsets", "reference_from"):
        paired[name] = np.maximum(paired[name], parents[name].max(axis=1))
    is_due = was_fitted[paired["pair"]].any(axis=1) | (paired["due"] <= window.end)
    wanted = np.isin(np.arange(len(columns)), paired["pair"][is_due])
    scores = scores_of(columns, wanted, window)

    for group in schedule.by_concept(paired, is_due):
        own, start = paired[group], max(int(paired["onsets"][group[0], -1]) - window.first, 0)
        pairs.inherit(own["lessons"], parents["lessons"][group])
        pairs.fit_slopes(own, scores[:, start:])
        values = pairs.values(own, scores[:, start:])
        found = fitting.fit_outcomes(own, values, np.zeros(values.shape, bool))
        is_wary = fitting.is_dependent(columns)[own["pair"]].any(axis=1)
        fitting.fit_accounts(own, found, window.end, is_wary, setting)
        # A pair is fitted with its columns, unless it has had an alarm of its own since.
        own["due"][own["onsets"][:, -1] == parents["onsets"][group, :, -1].max(axis=1)] = NEVER
        paired[group] = own
    return paired


def with_fresh_columns(features: Features, n_columns: int, now: int) -> Features:
    """Add channels that begin now, rather than with a past of missing values."""
    fresh = schedule.new_channels(n_columns - len(features.columns), now)
    fresh["due"] = now + schedule.FIRST_FIT
    seen = np.pad(features.seen, ((0, n_columns - len(features.seen)), (0, 0)))
    return features._replace(columns=np.concatenate([features.columns, fresh]), seen=seen)


def _switch_off_counters(columns: Array, among: Array, window: Window) -> bool:
    counters = np.flatnonzero(among)[are_counters(window.features[: len(among)][among])]
    columns[counters] = schedule.new_channels(len(counters), window.end)
    columns["due"][counters] = (window.end // _COUNTER_CHECKS + 1) * _COUNTER_CHECKS
    return bool(len(counters))


def without_new_counters(watch: Record, features: Features) -> Features | None:
    """If a watched column has turned out to be an id or a timestamp, tables in which it is off."""
    window, columns = Window.of(watch, features.history), features.columns.copy()
    if window.is_values or not _switch_off_counters(
        columns, columns["bins"]["kind"] != OFF, window
    ):
        return None
    return features._replace(columns=columns)
