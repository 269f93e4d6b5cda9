"""Fits each number's forecast: a level for the concept, a cycle, and lags."""

import numpy as np

from ...numerics import dependence
from ...numerics.arrays import Array
from ...numerics.bins import Sorted
from ...numerics.records import Record
from ...rows.codes import MISSING, is_number
from ...rows.window import Window
from .. import record
from ..schedule import Setting
from . import calendar, seasonality
from .lags import fit_lags
from .series import Series

_FEWEST_ROWS = 24
_WORTH_A_FIT = 3.3  # Standard errors of an autocorrelation.
_SAMPLED_ROWS, _CLIPPING = 128, np.array([0.02, 0.5, 0.98])  # For that test, spikes are clipped.
_REFIT_ROWS = 128  # With fewer comparable rows, the lags stay as they were.
# A cycle is searched for when the stream has grown by this share, or by the second after an alarm,
_SEARCH_SHARES = 1, 1 / 4
_SEARCH_GAPS = 48, 4096  # and by between these numbers of rows.
_JAGGED_AGES = 1000, 16_384  # Between these, a single series is searched though it shows no memory.
_LONGER = 1.5  # A period that has grown by this factor is another cycle: a week's for a day's.
# A curve has no noise if this share of its latest steps go on as the last did,
_SMOOTH_SHARE, _SMOOTH_ROWS = 0.9, 256
_STRAIGHT, _SMOOTH = 1e-7, 0.2  # and differ from it by between these shares of their size.
_LEAP = 4.0  # Of those steps.
_MISFIT = 1.5  # A cycle is not used if it makes the concept's numbers vary this many times more.
_SLIGHT = 0.1  # Of its own size. A cycle may add this much to any concept.
_REACH = 2.0  # Times the residuals' 98th percentile. Larger ones are spikes, and soon forgotten.
_GRAIN = 0.002  # Of the spread. Ranks would find a change in the mere rounding of an exact cycle.


def fit(
    channels: Array, values: Array, window: Window, setting: Setting, calendars: Array | None
) -> Array:
    """`values` are the window's first, as (channel, row). A cycle and memory outlive an alarm.

    Returns which channels have a new cycle.
    """
    forecasts, onsets = channels["forecast"], channels["onsets"]
    cycles, n_rows = forecasts["cycle"], values.shape[1]
    now, periods = window.first + n_rows, np.where(cycles["slots"], cycles["period"], 0)
    has_memory = forecasts["is_used"] & setting.has_memory
    may_have_cycle = np.full(len(channels), isinstance(setting.season, int))
    if setting.has_memory:
        start = max(int(onsets[0, -1]) - window.first, 0)
        has_memory[~has_memory] = _have_memory(values[~has_memory, start:])
        # A cycle may be too slow to show within a concept, or too jagged to show as memory.
        may_have_cycle |= has_memory | (onsets[:, -2] > window.first) | (calendars is not None)
        may_have_cycle |= window.is_values and _JAGGED_AGES[0] <= now <= _JAGGED_AGES[1]
    is_searched = may_have_cycle & is_search_due(channels, now) & (setting.season is not None)
    wanted = has_memory | is_searched | forecasts["is_used"]

    forecasts["is_used"] = forecasts["uses_cycle"] = forecasts["is_smooth"] = False
    if wanted.any():
        rows, clocks = window.first + 1 + np.arange(n_rows), window.clocks[:n_rows]
    for index in np.flatnonzero(wanted):
        forecast, hours = forecasts[index], None
        series = Series.of(values[index], rows, clocks, onsets[index])
        if is_searched[index] and calendars is not None and clocks[-1] > MISSING:
            calendar.fit_schedule(forecast, calendars[index], clocks[-1])
            hours = calendar.Hours.of(calendars[index], clocks[-1])
        if not _can_be_forecast(series):
            continue
        if setting.has_memory and (step := _step_if_smooth(series.values)):
            _follow_closely(forecast, step)
            continue
        if is_searched[index]:
            seasonality.search(forecast["cycle"], series, setting.season, hours)
        has_lags = has_memory[index] or (setting.has_memory and cycles["slots"][index] > 0)
        _fit_level_and_lags(forecast, _less_cycle(forecast, series), has_lags)
    forecasts["is_used"] |= forecasts["has_schedule"]
    forecasts["searched_at"][is_searched] = now
    is_longer = cycles["by_clock"] & (cycles["period"] > _LONGER * periods)
    is_new: Array = (cycles["slots"] > 0) & ((periods == 0) | is_longer)
    return is_new


def is_search_due(channels: Array, now: int) -> Array:
    last = channels["forecast"]["searched_at"]
    share = np.where(channels["bets_from"] > last, _SEARCH_SHARES[1], _SEARCH_SHARES[0])
    is_due: Array = now >= last + np.floor(last * share).clip(*_SEARCH_GAPS)
    return is_due


def have_ranks(values: Array) -> Array:
    """Which (channel, row) series have more than two distinct values."""
    low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    found: Array = ((values != low) & (values != high)).any(axis=1)
    return found


def _can_be_forecast(series: Series) -> bool:
    is_enough = len(series.values) >= _FEWEST_ROWS and not series.concepts[-1]
    return is_enough and bool(have_ranks(series.values[None])[0])


def _have_memory(values: Array) -> Array:
    """Which (channel, row) series depend on their past, by more than one step would explain."""
    if not values.size or values.shape[1] < _FEWEST_ROWS:
        return np.zeros(len(values), bool)
    sample = Sorted(values[:, :: max(values.shape[1] // _SAMPLED_ROWS, 1)])
    low, median, high = sample.quantiles(_CLIPPING).T[..., None]
    clipped = np.where(is_number(values), values, median).clip(low, high)

    def are_correlated(series: Array) -> Array:
        clearest: Array = np.abs(dependence.of_series(series).z_scores[0]).max(axis=0)
        return clearest > min(_WORTH_A_FIT, record.significant(series.shape[1]))

    found = are_correlated(clipped)
    if found.any():
        found[found] = are_correlated(dependence.without_step(clipped[found])[0])
    return found


def _step_if_smooth(values: Array) -> float:
    """The size of a large step of a curve that has no noise, or else 0."""
    steps = np.diff(values[-_SMOOTH_ROWS:])
    if (steps[1:] * steps[:-1] > 0).mean() < _SMOOTH_SHARE:
        return 0.0
    step, bend = (np.quantile(np.abs(each), _SMOOTH_SHARE) for each in (steps, np.diff(steps)))
    is_smooth = _STRAIGHT * step < bend < _SMOOTH * step
    return float(np.quantile(np.abs(np.diff(values)), 0.98)) if is_smooth else 0.0


def _follow_closely(forecast: Record, step: float) -> None:
    """Any model of such a curve errs by more than its noise, so only a leap is news."""
    forecast["is_used"] = forecast["is_smooth"] = True
    forecast["coefficients"], forecast["reach"] = 0, np.inf
    forecast["coefficients"][0], forecast["grain"] = 1, _LEAP * step


def _less_cycle(forecast: Record, series: Series) -> Series:
    """The series without its cycle, if it has one that the current concept follows."""
    cycle = forecast["cycle"]
    if not cycle["slots"]:
        return series
    seasonal = seasonality.held_cycle(cycle).at(series.times(cycle["by_clock"])) * cycle["unit"]
    adjusted, is_current = series.values - seasonal, series.concepts == 0
    own = series.values[is_current]
    allowed = _MISFIT * own.var()
    if len(own) >= _FEWEST_ROWS or own.min() < own.max():  # Else it may have just got stuck.
        allowed += (_SLIGHT * cycle["unit"]) ** 2
    forecast["uses_cycle"] = adjusted[is_current].var() <= allowed
    return series._replace(values=adjusted) if forecast["uses_cycle"] else series


def _fit_level_and_lags(forecast: Record, series: Series, has_lags: bool) -> None:
    series = series.comparable()
    centred = series.less_levels(series.values - series.values[-1])
    unit = np.abs(centred).mean()
    forecast["level"] = series.values[-1] - centred[-1]
    forecast["grain"] = _GRAIN * forecast["cycle"]["unit"] if forecast["uses_cycle"] else 0
    forecast["reach"] = _REACH * np.abs(centred).max()
    if not has_lags or unit <= forecast["grain"]:
        forecast["coefficients"] = 0
    elif len(centred) >= (_REFIT_ROWS if forecast["coefficients"].any() else _FEWEST_ROWS):
        lags = fit_lags(centred / unit)
        forecast["coefficients"] = lags.coefficients
        sizes = np.sort(np.abs(lags.left))
        forecast["reach"] = unit * _REACH * max(sizes[int(0.98 * len(sizes))], _GRAIN)
    forecast["is_used"] = forecast["uses_cycle"] or forecast["coefficients"].any()
