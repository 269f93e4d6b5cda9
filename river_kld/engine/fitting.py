"""Fits channels to their buffered values, which are given as (channel, row).

The channels of one call share their concept and their reference.
"""

import numpy as np

from ..numerics.arrays import Array
from ..numerics.bins import NUMBERS, OUTCOMES, Sorted, count_bins, fit_bins
from ..numerics.records import picked, raw
from ..rows.codes import MISSING
from ..rows.window import Window
from . import alternatives, look_back, record, runs, schedule, steps
from .channels import outcomes_of, repeats_of, settle_all
from .evalues import caps_for, open_accounts
from .forecast import fitting as forecasts
from .forecast import residuals
from .forecast.cycles import HOUR
from .schedule import Setting
from .state import SKIPPED_CODE, WEEK_HOURS

_RARE_VALUE, _LATEST_ROWS = 0.03, 512  # A value is rare below this share of so many rows.
_BRIEF_RUN = 125  # Rows. Longer runs of a constant are concepts.
_CONVERGED_ROWS = 512  # Bins from so many rows serve for long,
_SETTLED_ROWS = 2000  # and from so many, for as long as the rows stay independent.
_LONGEST_REFERENCE = 1 << 17  # Rows. Sums are kept as float32.


def fit_series(
    channels: Array,
    values: Array,
    repeats: Array,
    window: Window,
    setting: Setting,
    budget: float,
    calendars: Array | None = None,
) -> Array:
    """Fit forecasts, steps and runs, each channel with this `budget`. Returns the residuals.

    `values` span the whole window, and the residuals only the current concept.
    """
    start = max(int(channels["onsets"][0, -1]) - window.first, 0)
    n_known = values.shape[1] - schedule.held_out(channels, window.end)
    record.age(channels["record"], window.end)
    record.forget_swings(
        channels["record"], forecasts.fit(channels, values[:, :n_known], window, setting, calendars)
    )
    adjusted, left = residuals.replay(channels, values, window, start)

    # Once independent rows have a reference, the bets are sharper than the step test. And the
    # median of two distinct values says no more than their shares do.
    is_on = is_dependent(channels) | channels["is_ordered"] | has_interruption(channels)
    is_on = (is_on | (left.shape[1] < _CONVERGED_ROWS)) & setting.has_memory
    if is_on.any():
        is_on &= forecasts.have_ranks(values)
    if is_on.any():
        steps.fit(channels, adjusted, window.first, n_known, budget)
        if schedule.FIRST_FIT <= left.shape[1] == window.end <= schedule.YOUNG_ROWS:
            look_back.find_steps(channels, adjusted, budget)
    channels["steps"]["is_on"] = is_on
    channels["steps"]["scale"][~is_on] = 0

    known = slice(None), slice(n_known)
    off_schedule = _off_schedule(channels, adjusted, window)[known]
    values = values if adjusted is values else np.where(adjusted == SKIPPED_CODE, adjusted, values)
    runs.fit(channels, values[known], repeats[known], off_schedule, window.first, budget, setting)
    return left


def _off_schedule(channels: Array, adjusted: Array, window: Window) -> Array:
    found = np.zeros(adjusted.shape, bool)
    if (has_schedule := channels["forecast"]["has_schedule"]).any():
        hours = (window.clocks // HOUR % WEEK_HOURS).astype(np.intp)
        is_fixed = channels["forecast"]["schedule"][has_schedule][:, hours] < np.inf
        found[has_schedule] = is_fixed & (adjusted[has_schedule] != SKIPPED_CODE)
    return found


def do_repeats_tell(values: Array, start: int) -> Array:
    """A repeat is an outcome of its own where all values are rare, or where they come in runs."""
    repeats = repeats_of(values) & (values != MISSING)
    ordered = np.sort(values[:, start:][:, -_LATEST_ROWS:], axis=1)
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


def fit_outcomes(
    channels: Array,
    left: Array,
    repeats: Array | None = None,
    for_numbers: alternatives.Weigh = alternatives.for_numbers,
) -> Array:
    """Set the bins, the weights and the stakes, and return the outcomes of these residuals."""
    bins = channels["bins"]
    fit_bins(bins, Sorted(left), alternatives.LEVELS, may_select=False)
    is_number = bins["kind"] == NUMBERS
    bins["edges"][is_number] = alternatives.with_far_edges(bins["edges"][is_number])
    outcomes = outcomes_of(channels, left, repeats)
    counts = count_bins(outcomes, OUTCOMES + 1)[:, :OUTCOMES]
    for own, weigh in ((is_number, for_numbers), (~is_number, alternatives.for_categories)):
        if own.any():
            bets = alternatives.shared(weigh, counts[own])
            channels["weights"][own, :OUTCOMES] = bets.weights
            channels["scores"][own, :OUTCOMES] = bets.scores
            channels["account"]["stakes"][own] = bets.stakes
    channels["counts"] = counts
    return outcomes


def is_dependent(channels: Array) -> Array:
    dependent: Array = channels["forecast"]["is_used"] | channels["record"]["is_dependent"]
    return dependent


def has_interruption(channels: Array) -> Array:
    """Which references hold a change that was taken off again."""
    found: Array = channels["reference_from"] < channels["bets_from"]
    return found


def are_settled(channels: Array, setting: Setting) -> Array:
    """Such channels keep their bins, so that their reference can grow beyond the buffer."""
    is_full = channels["counts"].sum(axis=1) >= min(setting.capacity, _SETTLED_ROWS)
    settled: Array = is_full & ~is_dependent(channels) & ~channels["is_ordered"]
    return settled


def fit_bets(channels: Array, left: Array, repeats: Array, now: int, setting: Setting) -> None:
    """`fit_outcomes` and `fit_accounts`, except for the channels that have settled."""
    is_settled = are_settled(channels, setting)
    if not is_settled.any():
        return fit_accounts(channels, fit_outcomes(channels, left, repeats), now, setting)
    accounts = channels["account"]
    shrunk = np.minimum(_LONGEST_REFERENCE / (accounts["rows"] + 1), 1)
    accounts["rows"] *= shrunk
    accounts["sums"] *= shrunk[:, None]
    schedule.plan_next_fit(channels, now, ~is_settled, has_converged=True, setting=setting)
    if len(rest := np.flatnonzero(~is_settled)):
        own = picked(channels, rest)
        fit_accounts(own, fit_outcomes(own, left[rest], repeats[rest]), now, setting)
        raw(channels)[rest] = raw(own)


def fit_accounts(channels: Array, outcomes: Array, now: int, setting: Setting) -> None:
    """Bring the record up to date, and replay the bets on outcomes that end at the row `now`."""
    outcomes = reference_of(channels, outcomes, now)
    n_known, records = outcomes.shape[1] - schedule.held_out(channels, now), channels["record"]
    # Independent channels are measured only when they would raise an alarm.
    measured = (channels["forecast"]["is_used"] | has_interruption(channels)) & setting.has_memory
    if measured.any():
        own, weights = records[measured], channels["weights"][measured]
        record.measure_bets(own, weights, outcomes[measured, :n_known], record.FOR_COLUMNS)
        records[measured] = own
    replay_accounts(channels, outcomes, now, setting)
    has_converged = outcomes.shape[1] >= _CONVERGED_ROWS or not setting.has_memory
    schedule.plan_next_fit(channels, now, is_dependent(channels), has_converged, setting)


def reference_of(channels: Array, outcomes: Array, now: int) -> Array:
    """Those of the latest outcomes that belong to the reference."""
    n_rows = min(now - int(channels["reference_from"][0]), outcomes.shape[1])
    return np.ascontiguousarray(outcomes[:, outcomes.shape[1] - n_rows :])


def replay_accounts(channels: Array, outcomes: Array, now: int, setting: Setting) -> None:
    """Settle the reference afresh, so that a fit loses no evidence."""
    first, accounts, records = now - outcomes.shape[1], channels["account"], channels["record"]
    exponents = np.ones(records["exponents"].shape)
    if setting.has_memory:
        is_ordered = channels["is_ordered"] | records["is_dependent"]
        exponents = record.exponents_of(records, channels["onsets"], is_ordered, now)
    open_accounts(accounts, exponents, first, setting.budget, setting.floor)
    forecast = channels["forecast"]
    accounts["floor"] += np.where(forecast["uses_cycle"], forecast["cycle"]["error"], 0)
    accounts["caps"] = caps_for(channels["weights"])
    settle_all(channels, outcomes, first)
