"""Finds the period of a series, and its profile over one cycle."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from ...numerics.arrays import Array
from ...numerics.compiled import compiled, inlined
from ..state import SLOTS

LONGEST_PERIOD = 2016  # Rows. That is a week of five-minute rows.
HOUR, DAY, WEEK = 3600e6, 86_400e6, 604_800e6  # Microseconds.
ENOUGH_CYCLES = 1.95  # A profile is only fitted on about two or more.
LEAST_SPREAD = 0.25  # Of the mean one. At quiet hours the profile's own errors would take over.

# A peak of the autocorrelation must be this many standard errors high. It must rise by the second
_PEAK_HEIGHT, _PEAK_RISE, _SHARE_OF_RISE = 3, 5, 0.6  # figure, and by this share of the most.
_NEAR_HIGHEST = 0.85  # Such a peak of the autocorrelation is the period, and not its multiple.
_SAME_PERIOD = 0.04  # Periods that differ by less are refined to the same one.
_SLIDES, _LONGEST_SLIDE = 4, 0.1  # Gauss-Newton steps on a period, and the share that each may be.
_AS_GOOD = 4  # Standard errors within which a whole period is as good.
_NOISE_BAND, _NEIGHBOURS = 9, 15  # Harmonics over which the noise, and their power, is averaged.
# As multiples of the noise's power. The first harmonic counts at the first figure, and higher ones
_ALONE, _FOR_MANY = 4, 2.5  # need the second more for each log of their number, as they are many.
_TOGETHER, _ABOVE_NOISE = 3.3, 6.0  # Neighbours count at this mean, with each at most the second.
_LONG_STRETCH = 250  # Rows. Level stretches of this length, joined by jumps, are concepts.
_JUMP_PRICE = 12.0  # Of each such jump, as twice the log-likelihood.
_NUDGE = 1e-6  # Of a slot, so that rounding leaves no time just short of the slot that it opens.


class Cycle(NamedTuple):
    period: float
    by_clock: bool
    centre: float
    profile: Array
    terms: int  # About how many numbers the profile was fitted with.

    def at(self, times: Array) -> Array:
        values = np.empty(len(times))
        _profiles_at(self.profile.astype(np.float32), self.centre, times / self.period, values)
        return values


@inlined
def profile_at(profile: Array, slots: int, centre: float, turns: float) -> float:
    """A profile after so many turns of its cycle.

    Within a slot it is a line with the gentler of the slopes on either side (the minmod limiter;
    Roe, 1986). That follows a curve, and leaves an edge such as opening time sharp.
    """
    place = (turns - np.floor(turns)) * slots + _NUDGE
    slot = int(place) if place < slots else 0
    here = profile[slot]
    rise_before = here - profile[slot - 1 if slot else slots - 1]
    rise_after = profile[slot + 1 if slot + 1 < slots else 0] - here
    slope = max(min(rise_before, rise_after), min(max(rise_before, rise_after), 0))
    return float(here + slope * (place - int(place) - centre))


@compiled
def _profiles_at(profile: Array, centre: float, turns: Array, out: Array) -> None:
    for row in range(len(turns)):
        out[row] = profile_at(profile, len(profile), centre, turns[row])


def likely_periods(series: Array, rows: Array, known: list[float]) -> list[float]:
    """The first near-highest peak of the autocorrelation after a dip, and the highest."""
    span = int(rows[-1] - rows[0]) + 1
    longest = min(span // 2, int(1.05 * LONGEST_PERIOD))
    regular = np.zeros(fft.next_fast_len(span + longest, real=True))
    regular[rows - rows[0]] = series
    correlation = fft.irfft(np.abs(fft.rfft(regular)) ** 2, len(regular))[: longest + 1]
    correlation /= correlation[0] * (1 - np.arange(longest + 1) / span) + 1e-300
    # A peak must stand clear of the lowest point before it, as it would not on a mere wander.
    rise = correlation - np.minimum.accumulate(correlation)
    heights = np.where(
        rise > max(_PEAK_RISE / math.sqrt(span), _SHARE_OF_RISE * rise.max()), correlation, -1
    )
    if heights.max() < _PEAK_HEIGHT / math.sqrt(span):
        return [_refined(series, rows, period) for period in known]
    first = int((heights >= _NEAR_HIGHEST * heights.max()).argmax())
    first += int(heights[first : first + first // 3 + 1].argmax())
    periods = list(known)
    for lag in (first, int(heights.argmax())):
        if all(abs(lag / other - 1) > _SAME_PERIOD for other in periods):
            periods.append(float(lag))
    return [_refined(series, rows, period) for period in periods]


def _refined(series: Array, rows: Array, period: float) -> float:
    """The better of a period, and of the one that sliding it leads to."""

    def squares(each: float) -> float:
        return float(np.square(series - fit_cycle(series, rows, each, False).at(rows)).sum())

    slid = _slid(series, rows, period)
    return period if slid == period else min(slid, period, key=squares)


def _slid(series: Array, rows: Array, period: float) -> float:
    """Slide the period until the early and the late cycles line up."""
    centred = rows - rows.mean()
    for _ in range(_SLIDES):
        cycle = fit_cycle(series, rows, period, False)
        if not cycle.terms:
            break
        left = series - cycle.at(rows)
        step = period / len(cycle.profile) / 2
        lever = (cycle.at(rows + step) - cycle.at(rows - step)) / (2 * step) * centred
        information = np.einsum("n,n", lever, lever) + 1e-300
        stretch = np.einsum("n,n", lever, left) / information
        period /= 1 + min(max(stretch, -_LONGEST_SLIDE), _LONGEST_SLIDE)
        error = period * math.sqrt(left.var() / information)
        if abs(stretch) * period < error:
            break
    # Most periods are whole. That one is taken if it fits, or slips by less than a row in all.
    is_whole = cycle.terms and abs(round(period) - period) < max(
        _AS_GOOD * error, period / len(rows)
    )
    return float(round(period)) if is_whole else period


def fit_cycle(series: Array, times: Array, period: float, by_clock: bool) -> Cycle:
    """The mean at each phase, less the harmonics that odd and even cycles disagree on as much."""
    interval = max(float(np.median(np.diff(times[-33:]))), 1) if by_clock else 1
    slots = min(max(round(period / interval), 2), SLOTS)
    counts, sums = np.zeros((2, 2 * slots))
    centre = _sum_by_phase(series, times / period * slots, counts, sums)
    filled = np.flatnonzero(counts)
    means = sums[filled] / counts[filled]
    if len(filled) < len(counts):
        means = np.interp(np.arange(len(counts)), filled, means, period=len(counts))
    # Over a double cycle the even harmonics are the profile's, and the odd ones are pure noise.
    spectrum = fft.rfft(means)
    signal, odd = spectrum[::2], np.abs(spectrum[1::2]) ** 2
    noise = uniform_filter1d(np.resize(odd, len(signal)), _NOISE_BAND, mode="reflect")
    power = np.abs(signal) ** 2 + 1e-300
    # A harmonic counts if it stands out by itself, or among neighbours that do.
    counted = power > (_ALONE + _FOR_MANY * np.log1p(np.arange(len(power)))) * noise
    over_noise = power / np.maximum(noise, power / _ABOVE_NOISE)
    counted |= uniform_filter1d(over_noise, _NEIGHBOURS) > _TOGETHER
    gains = np.where(counted, 1 - noise / np.maximum(power, noise), 0)
    gains[0] = 0
    profile = fft.irfft(signal * gains, slots) / 2
    return Cycle(period, by_clock, centre, profile, math.ceil(2 * gains.sum()))


@compiled
def _sum_by_phase(series: Array, places: Array, counts: Array, sums: Array) -> float:
    """Add each value to its slot of a ring. Returns where in their slots they lie, on average."""
    offsets = 0.0
    for row in range(len(series)):
        whole = np.floor(places[row] + _NUDGE)
        slot = int(whole - np.floor(whole / len(counts)) * len(counts))
        counts[slot] += 1
        sums[slot] += series[row]
        offsets += places[row] + _NUDGE - whole
    return offsets / len(series)


def fit_clock_cycle(series: Array, clocks: Array) -> Cycle:
    """A daily cycle, or a weekly one if the days of the week differ."""
    daily = fit_cycle(series, clocks, DAY, True)
    if np.ptp(clocks) < ENOUGH_CYCLES * WEEK:
        return daily
    weekly = fit_cycle(series - daily.at(clocks), clocks, WEEK, True)
    if not weekly.terms:
        return daily
    times = (np.arange(len(weekly.profile)) + weekly.centre) * WEEK / len(weekly.profile)
    return weekly._replace(
        profile=weekly.profile + daily.at(times), terms=weekly.terms + daily.terms
    )


def is_concepts_in_turn(cycle: Cycle, series: Array, rows: Array) -> bool:
    """Whether long level stretches, joined by jumps, describe the series as well as the cycle."""
    if cycle.by_clock or cycle.period < 2 * _LONG_STRETCH:
        return False
    phases = rows % cycle.period
    order = np.argsort(phases, kind="stable")
    shortest = int(0.9 * _LONG_STRETCH * len(rows) / cycle.period)
    folded = series[order]
    # Start at the sharpest jump, so that no stretch is cut in two.
    sums = np.concatenate([folded[-shortest:], folded, folded[:shortest]]).cumsum()
    jumps = sums[2 * shortest :] - 2 * sums[shortest:-shortest] + sums[: -2 * shortest]
    folded = np.roll(folded, -int(np.abs(jumps).argmax()) - 1)
    by_cycle = np.square(series - cycle.at(rows)).sum()
    noise = by_cycle / len(rows)
    by_steps = _left_by_steps(folded, shortest, _JUMP_PRICE * noise)
    return bool(by_steps < by_cycle + 2 * cycle.terms * noise)


def _left_by_steps(values: Array, shortest: int, price: float) -> float:
    """The squares that binary segmentation leaves (Scott and Knott, 1974), and its price."""
    centred, n = values - values.mean(), len(values)
    sizes = np.arange(shortest, n - shortest + 1)
    gains = centred.cumsum()[sizes - 1] ** 2 * n / (sizes * (n - sizes))
    if gains.max(initial=0) <= price:
        return float(np.square(centred).sum())
    parts = np.split(values, [sizes[gains.argmax()]])
    return price + sum(_left_by_steps(part, shortest, price) for part in parts)
