"""Chooses a column's cycle: by the clock, by a period in rows, or none."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array
from ...numerics.records import Record
from ...rows.codes import MISSING
from ..schedule import Season
from ..state import SPREAD_STEP
from . import cycles
from .calendar import Hours
from .cycles import DAY, ENOUGH_CYCLES, Cycle
from .lags import fit_lags
from .series import Series

_CYCLE_PRICE, _TERM_PRICE = 24.0, 3.0  # As twice the log-likelihood.
# A cycle in rows loses its place when rows are missed, so it has to be clearly the better. So has
# the cycle in use, which was fitted on fewer rows.
_CLEARLY_BETTER = 1.25
_EXTRAPOLATION = (
    8  # Nats that the error of a period comes to, over as many rows as it was fitted on.
)


class _Candidate(NamedTuple):
    mean: Cycle
    spread: Cycle
    price: float


def held_cycle(held: Record, part: str = "profile", unit: float = 1.0) -> Cycle:
    profile = held[part][: held["slots"]] * unit
    return Cycle(float(held["period"]), bool(held["by_clock"]), float(held["centre"]), profile, 0)


def search(held: Record, series: Series, season: Season, hours: Hours | None) -> None:
    """Put into `held` the cycle that adds most to a forecast by lags, if any earns its price."""
    # The alarms that a cycle has raised cut it into levels, which hide it. And a real change of
    # level hides it too. So each cycle is judged both with the levels and without.
    views = [series.as_one_concept()]
    if series.concepts.any():
        views.append(series.comparable())
    unit = np.abs(views[0].less_levels(views[0].values)).mean()
    if not unit:
        return
    views = [view._replace(values=view.less_levels(view.values) / unit) for view in views]
    without = sum(_cost(view, None) for view in views)

    def gain(candidate: _Candidate) -> float:
        return (without - sum(_cost(view, candidate) for view in views)) / len(views)

    in_use, known = None, []
    if held["slots"]:
        mean = held_cycle(held, unit=held["unit"] / unit)
        in_use = _Candidate(mean, held_cycle(held, "spread", SPREAD_STEP), -_CYCLE_PRICE)
        known = [] if mean.by_clock else [mean.period]
    lengths = np.bincount(series.concepts, minlength=3)
    if lengths[1] > 1 and abs(lengths[1] - lengths[2]) <= 1:  # Its alarms come like clockwork.
        known = [float(lengths[1])]
    by_clock = _by_clock(views, hours, unit) if season == "auto" else []
    by_rows = [each for view in views for each in _by_rows(view, season, known)]
    best, needed = None, 0.0
    for candidates in (by_clock, by_rows, [in_use] if in_use else []):
        gains = [gain(each) - each.price for each in candidates]
        if gains and max(gains) > needed:
            best, needed = candidates[gains.index(max(gains))], _CLEARLY_BETTER * max(gains)

    held["slots"] = slots = len(best.mean.profile) if best else 0
    if best:
        held["period"], held["by_clock"], held["centre"] = best.mean[:3]
        held["profile"][:slots] = best.mean.profile
        held["spread"][:slots] = np.rint(best.spread.profile / SPREAD_STEP).clip(-127, 127)
        n_rows = len(series.values)
        held["unit"], held["error"] = (
            unit,
            _EXTRAPOLATION / n_rows + (best.mean.terms / n_rows) ** 2,
        )


def _cost(view: Series, candidate: _Candidate | None) -> float:
    """Minus twice the log-likelihood of a forecast with this cycle."""
    if candidate is None:
        return fit_lags(view.values).cost
    times = view.times(candidate.mean.by_clock)
    return fit_lags(view.less_levels(view.values - candidate.mean.at(times))).cost


def _candidate(mean: Cycle, sizes: Array, times: Array) -> _Candidate:
    """With the cycle of the residuals' `sizes`, and a price that is higher on few cycles."""
    spread = cycles.fit_cycle(sizes / (sizes.mean() or 1), times, mean.period, mean.by_clock)
    price = _CYCLE_PRICE + _TERM_PRICE * mean.terms
    return _Candidate(mean, spread, price * (1 + 2 * mean.period / np.ptp(times)))


def _by_rows(view: Series, season: Season, known: list[float]) -> list[_Candidate]:
    values, rows, found = view.values, view.rows, []
    is_given = isinstance(season, int)
    periods = [float(season)] if isinstance(season, int) else []
    for period in cycles.likely_periods(values, rows, known) if season == "auto" else periods:
        if np.ptp(rows) < ENOUGH_CYCLES * period:
            continue
        # Each concept's level took up some of the cycle, and is fitted again beside it.
        seasonal = cycles.fit_cycle(values, rows, period, False).at(rows)
        levelled = seasonal + view.less_levels(values - seasonal)
        mean = cycles.fit_cycle(levelled, rows, period, False)
        if mean.terms and (is_given or not cycles.is_concepts_in_turn(mean, levelled, rows)):
            own = _candidate(mean, np.abs(levelled - mean.at(rows)), rows)
            found.append(own._replace(price=0) if is_given else own)
    return found


def _by_clock(views: list[Series], hours: Hours | None, unit: float) -> list[_Candidate]:
    """From the buffer, or from the calendar if that reaches further back."""
    if hours is None or views[0].clocks.min() == MISSING:
        return []
    found = []
    if np.ptp(hours.clocks) > np.ptp(views[0].clocks) + DAY:
        if np.ptp(hours.clocks) >= ENOUGH_CYCLES * DAY:
            means = hours.less_moving_average() / unit
            mean = cycles.fit_clock_cycle(means, hours.clocks)
            sizes = np.hypot(hours.deviations / unit, means - mean.at(hours.clocks))
            # It has more cycles behind it than the buffer, which only has to bear it out.
            found.append(_candidate(mean, sizes, hours.clocks)._replace(price=-_CYCLE_PRICE))
    else:
        for view in views:
            if np.ptp(view.clocks) >= ENOUGH_CYCLES * DAY:
                mean = cycles.fit_clock_cycle(view.values, view.clocks)
                sizes = np.abs(view.values - mean.at(view.clocks))
                found.append(_candidate(mean, sizes, view.clocks))
    # Lags can follow a weekend too, but only after it has begun. So a week that shows is taken.
    longest = max((each.mean.period for each in found), default=0)
    return [
        each
        for each in found
        if each.mean.period == longest and (each.mean.terms or each.spread.terms)
    ]
