"""Fits one number's forecast: a level for each concept, a trend, a cycle and lags."""

import math
from typing import NamedTuple

import numpy as np

from ..engine.state import Record
from ..numerics.arrays import Array
from ..rows.codes import LARGEST
from .calendar import cycles_of
from .cycles import DAY, WEEK, Cycle, fit_cycle, is_concepts_in_turn, likely_periods
from .lags import Lags, fit_lags

Season = str | int | None
Calendar = tuple[Array, float]  # One column's hours, and the clock in the last of them.

_FEWEST_ROWS = 24
_TREND_PRICE, _CYCLE_PRICE, _TERM_PRICE = 40.0, 24.0, 3.0  # As twice the log-likelihood.
_LEVEL_PRICE = 14.0
_OUTDATED = 8.0  # By how much a forecast must lose to a constant on the current concept.
_EXTRAPOLATION = 16.0  # Nats, over the fitted rows, that a slope or period's error comes to.
_GRAIN = 0.002  # Units. Ranks would find a change in the mere rounding of a noiseless series.
_STRAIGHT, _SMOOTH = 1e-7, 0.2  # How much a noiseless curve's steps differ, over their size.
_SMOOTH_ROWS, _LEAP = 256, 4.0  # A leap is that many steps.
_TEETH = 2.9  # Cycles.
_UNLIKE = 3.0  # A concept this many times rougher or smoother says nothing of the current one.


class Series(NamedTuple):
    """The numbers of a column, with each one's row, clock and concept. The last concept is 0."""

    values: Array
    rows: Array
    clocks: Array
    concepts: Array

    def where(self, kept: Array) -> "Series":
        return Series(*(each[kept] for each in self))


class _Fit(NamedTuple):
    level: float
    slope: float
    cycle: Cycle | None
    lags: Lags
    cost: float


def fit_forecast(
    forecast: Record, series: Series, season: Season, may_trend: bool, calendar: Calendar | None
) -> None:
    """Fill in a forecast, which is only used if it clearly beats a constant."""
    known = [float(forecast["period"])] * bool(forecast["slots"] and not forecast["by_clock"])
    forecast["is_used"] = False
    series = series.where(np.abs(series.values) < LARGEST)
    if step := _step_if_smooth(series.values):
        return _follow_closely(forecast, series.values, step)
    series = _comparable(series)
    current = series.concepts == 0
    if len(current) < _FEWEST_ROWS or not current.any():
        return
    origin = series.values[-1]
    unit = np.abs(less_levels(series.values - origin, series.concepts)).mean()
    if not unit:
        return
    scaled = series._replace(values=(series.values - origin) / unit)
    dated = cycles_of(*calendar, origin, unit) if calendar else []
    fit = _best_fit(scaled, season, may_trend, known, dated)
    own = np.count_nonzero(current)
    if own >= _FEWEST_ROWS and own < len(current):
        left, plain = fit.lags.left[current].var(), scaled.values[current].var()
        if own * math.log((left + 1e-12) / (plain + 1e-12)) > _OUTDATED:
            return fit_forecast(forecast, series.where(current), season, may_trend, calendar)

    forecast["is_used"] = bool(fit.slope or fit.cycle or fit.lags.coefficients.any())
    forecast["level"], forecast["slope"] = origin + unit * fit.level, unit * fit.slope
    forecast["coefficients"] = fit.lags.coefficients
    forecast["reach"] = unit * max(np.quantile(np.abs(fit.lags.left), 0.98) * 2, 0.01)
    forecast["grain"] = unit * max(
        _GRAIN * (fit.lags.left.std() if fit.slope else 1), abs(fit.slope) / 2
    )
    forecast["unit"], forecast["slots"] = unit, len(fit.cycle.profile) if fit.cycle else 0
    forecast["error"] = _EXTRAPOLATION * bool(fit.slope or fit.cycle) / len(current)
    if fit.cycle:
        forecast["period"], forecast["by_clock"] = fit.cycle.period, fit.cycle.by_clock
        forecast["profile"][: len(fit.cycle.profile)] = fit.cycle.profile


def _step_if_smooth(values: Array) -> float:
    """The size of a large step of a curve that has no noise, or else 0."""
    if len(values) < _FEWEST_ROWS:
        return 0.0
    steps = np.diff(values[-_SMOOTH_ROWS:])
    if (steps[1:] * steps[:-1] > 0).mean() < 0.9:
        return 0.0
    step, bend = (np.quantile(np.abs(each), 0.9) for each in (steps, np.diff(steps)))
    return float(np.quantile(np.abs(np.diff(values)), 0.98)) * bool(
        _STRAIGHT < bend / step < _SMOOTH
    )


def _follow_closely(forecast: Record, values: Array, step: float) -> None:
    """Any model of such a curve errs by more than its noise, so only a leap or a kink is news."""
    forecast["is_used"], forecast["level"], forecast["unit"] = True, values[0], step
    forecast["slope"] = forecast["slots"] = forecast["error"] = forecast["coefficients"] = 0
    forecast["coefficients"][0] = 1
    forecast["grain"] = _LEAP * step
    forecast["reach"] = max(_LEAP * step, np.abs(np.diff(values)).max())  # Past leaps are over.


def _comparable(series: Series) -> Series:
    """The concepts that are about as rough as the current one, without their spikes."""
    values, roughness = series.values.copy(), {}
    for concept in np.unique(series.concepts).tolist():
        own = series.concepts == concept
        if np.count_nonzero(own) >= 8:
            low, high = np.quantile(values[own], [0.02, 0.98])
            values[own] = values[own].clip(low - (high - low) / 2, high + (high - low) / 2)
            roughness[concept] = np.abs(np.diff(values[own])).mean()
    latest = next(iter(roughness.values()), 0)
    alike = [c for c, each in roughness.items() if latest / _UNLIKE <= each <= latest * _UNLIKE]
    return series._replace(values=values).where(np.isin(series.concepts, [0, *alike]))


def less_levels(values: Array, concepts: Array) -> Array:
    levels = np.bincount(concepts, values) / np.maximum(np.bincount(concepts), 1)
    centred: Array = values - levels[concepts]
    return centred


def _best_fit(
    series: Series, season: Season, may_trend: bool, known: list[float], dated: list[Cycle]
) -> _Fit:
    best = _fit(series, 0.0, None)
    time = less_levels(series.rows.astype(float), series.concepts)
    if may_trend and time.any():
        trend = _fit(series, float((time * series.values).sum() / (time * time).sum()), None)
        best = min(best, trend, key=lambda fit: fit.cost)
    detrended = series._replace(values=series.values - best.slope * series.rows)
    cycles = _cycles(detrended, season, known)
    fits = [_fit(series, best.slope, cycle) for cycle in cycles]
    # A cycle may account for the alarms as well, and then it saves a level for each.
    whole = series._replace(concepts=0 * series.concepts)
    saved = _LEVEL_PRICE * series.concepts.max()
    without = [_fit(whole, best.slope, cycle) for cycle in cycles if saved]
    fits += [fit._replace(cost=fit.cost - saved) for fit in without]
    # A sawtooth fits as a trend with a level for each tooth, but that foresees no fall.
    for cycle in _cycles(whole, season, known) if best.slope and saved else ():
        teeth = _fit(whole, 0.0, cycle)
        ours, theirs = (np.quantile(np.abs(fit.lags.left), 0.9) for fit in (teeth, best))
        if np.ptp(series.rows) > _TEETH * cycle.period and ours < 1.2 * theirs + _GRAIN:
            return teeth
    if isinstance(season, int):  # The user knows that it is there.
        fits = [fit._replace(cost=fit.cost - _CYCLE_PRICE) for fit in fits]
    # The calendar has more cycles behind it than these rows, which only have to bear it out.
    for cycle in dated:
        if np.ptp(series.clocks) < 2 * cycle.period:
            fit = _fit(series, best.slope, cycle._replace(terms=0))
            fits.append(fit._replace(cost=fit.lags.cost - _CYCLE_PRICE))
    return min([best, *fits], key=lambda fit: fit.cost)


def _fit(series: Series, slope: float, cycle: Cycle | None) -> _Fit:
    rest, price = series.values - slope * series.rows, _TREND_PRICE * bool(slope)
    if cycle:
        rest = rest - cycle.at(series.clocks if cycle.by_clock else series.rows)
        n_cycles = np.ptp(series.clocks if cycle.by_clock else series.rows) / cycle.period
        price += (_CYCLE_PRICE + _TERM_PRICE * cycle.terms) * (1 + 2 / max(n_cycles, 1))
    lags = fit_lags(less_levels(rest, series.concepts))
    return _Fit(float(rest[series.concepts == 0].mean()), slope, cycle, lags, lags.cost + price)


def _cycles(series: Series, season: Season, known: list[float]) -> list[Cycle]:
    if season is None:
        return []
    values, rows, clocks, concepts = series
    # Alarms that a cycle itself raised have cut it into levels, which hide it. So try both views.
    views = [less_levels(values, concepts)] + [values - values.mean()] * bool(concepts.any())
    cycles = []
    for view in views:
        periods = [(float(season), False)] if isinstance(season, int) else []
        if season == "auto":
            periods = [(period, False) for period in likely_periods(view, rows, known)]
            periods += [(DAY, True), (WEEK, True)] * bool(clocks.min() > -LARGEST)
        for period, by_clock in periods:
            times = clocks if by_clock else rows
            if np.ptp(times) < 1.95 * period:
                continue
            cycle = fit_cycle(view, times, period, by_clock)
            levelled = view
            if concepts.any() and view is views[0]:  # Fit the levels again, beside the cycle.
                seasonal = cycle.at(times)
                levelled = seasonal + less_levels(values - seasonal, concepts)
                cycle = fit_cycle(levelled, times, period, by_clock)
            if cycle.terms and (season != "auto" or not is_concepts_in_turn(cycle, levelled, rows)):
                cycles.append(cycle)
    return cycles
