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
# Nats that the error of a period comes to, over as many rows as it was fitted on.
_EXTRAPOLATION = 8


class _Candidate(NamedTuple):
    mean: Cycle
    spread: Cycle
    price: float


def held_cycle(held: Record, part: str = "profile", unit: float = 1.0) -> Cycle:
    profile = held[part][: held["slots"]] * unit
    return Cycle(float(held["period"]), bool(held["by_clock"]), float(held["centre"]), profile, 0)


def search(held: Record, series: Series, season: Season, hours: Hours | None) -> None:
    """Put into `held` the cycle that adds most to a forecast by lags, if any earns its price."""
    known = [float(held["period"])] if held["slots"] and not held["by_clock"] else []
    lengths = np.bincount(series.concepts, minlength=3)
    if lengths[1] > 1 and abs(lengths[1] - lengths[2]) <= 1:  # Its alarms come like clockwork.
        known = [float(lengths[1])]
    # The alarms that a cycle has raised cut it into levels, and taking those off would hide it.
    # But a real change of level hides it too, unless it is taken off.
    is_found = _choose(held, series.as_one_concept(), season, hours, known)
    if not is_found and series.concepts.any():
        is_found = _choose(held, series.comparable(), season, hours, known)
    if not is_found:
        held["slots"] = 0


def _choose(
    held: Record, series: Series, season: Season, hours: Hours | None, known: list[float]
) -> bool:
    """Says whether any cycle has earned its price on this series, less its concepts' levels."""
    centred = series.less_levels(series.values)
    if not (unit := np.abs(centred).mean()):
        return False
    series = series._replace(values=centred / unit)
    groups = [_by_clock(series, hours, unit) if season == "auto" else []]
    groups.append(_by_rows(series, season, known))
    if held["slots"]:
        mean = held_cycle(held, unit=held["unit"] / unit)
        groups.append([_Candidate(mean, held_cycle(held, "spread", SPREAD_STEP), -_CYCLE_PRICE)])
    if not any(groups):
        return False

    best, needed, without = None, 0.0, fit_lags(series.values).cost
    for candidates in groups:
        gains = [without - _cost(series, each) - each.price for each in candidates]
        if gains and max(gains) > needed:
            best, needed = candidates[gains.index(max(gains))], _CLEARLY_BETTER * max(gains)
    if best is None:
        return False
    held["slots"] = slots = len(best.mean.profile)
    held["period"], held["by_clock"], held["centre"] = best.mean[:3]
    held["profile"][:slots] = best.mean.profile
    held["spread"][:slots] = np.rint(best.spread.profile / SPREAD_STEP).clip(-127, 127)
    held["unit"] = unit
    held["error"] = _EXTRAPOLATION / len(centred) + (best.mean.terms / len(centred)) ** 2
    return True


def _cost(view: Series, candidate: _Candidate) -> float:
    """Minus twice the log-likelihood of a forecast with this cycle."""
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


def _by_clock(series: Series, hours: Hours | None, unit: float) -> list[_Candidate]:
    """From the buffer, or from the calendar if that reaches further back."""
    if hours is None or series.clocks.min() == MISSING:
        return []
    is_by_calendar = np.ptp(hours.clocks) > np.ptp(series.clocks) + DAY
    clocks = hours.clocks if is_by_calendar else series.clocks
    if np.ptp(clocks) < ENOUGH_CYCLES * DAY:
        return []
    values = hours.less_moving_average() / unit if is_by_calendar else series.values
    mean = cycles.fit_clock_cycle(values, clocks)
    within_hours = hours.deviations / unit if is_by_calendar else 0
    found = _candidate(mean, np.hypot(within_hours, values - mean.at(clocks)), clocks)
    if is_by_calendar:  # It has more cycles behind it than the buffer, which only bears it out.
        found = found._replace(price=-_CYCLE_PRICE)
    return [found] if found.mean.terms or found.spread.terms else []
