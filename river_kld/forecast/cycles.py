"""Finds the period of a series, and its profile over one cycle."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from ..engine.state import SLOTS
from ..numerics.arrays import Array

LONGEST_PERIOD = 2016  # Rows.
HOUR, DAY, WEEK = 3600e6, 86_400e6, 604_800e6  # Microseconds.
LONG_STRETCH = 250  # Rows. Level stretches of this length, joined by jumps, are concepts.
_NEAR_HIGHEST = 0.85
_ABOVE_NOISE = 6.0  # The power at which a harmonic counts, as a multiple of the noise's.


class Cycle(NamedTuple):
    period: float
    by_clock: bool
    profile: Array
    terms: int  # About how many numbers the profile was fitted with.

    def at(self, times: Array) -> Array:
        slots = len(self.profile)
        places = times / self.period % 1 * slots
        values: Array = np.interp(
            places, np.arange(slots + 1), np.append(self.profile, self.profile[0])
        )
        return values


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
    heights = np.where(rise > max(5 / math.sqrt(span), 0.6 * rise.max()), correlation, -1)
    if heights.max() < 3 / math.sqrt(span):
        return [_refined(series, rows, period) for period in known]
    first = int((heights >= _NEAR_HIGHEST * heights.max()).argmax())
    first += int(heights[first : first + first // 3 + 1].argmax())
    periods = list(known)
    for lag in (first, int(heights.argmax())):
        periods += [float(lag)] * all(abs(lag / other - 1) > 0.04 for other in periods)
    return [_refined(series, rows, period) for period in periods]


def _refined(series: Array, rows: Array, period: float) -> float:
    """Slide the period until the early and the late cycles line up."""
    centred = rows - rows.mean()
    for _ in range(4):
        cycle = fit_cycle(series, rows, period, False)
        if not cycle.terms:
            break
        left = series - cycle.at(rows)
        step = period / len(cycle.profile) / 2
        lever = (cycle.at(rows + step) - cycle.at(rows - step)) / (2 * step) * centred
        information = np.einsum("n,n", lever, lever) + 1e-300
        stretch = np.einsum("n,n", lever, left) / information
        period /= 1 + min(max(stretch, -0.1), 0.1)
        error = period * math.sqrt(left.var() / information)
        if abs(stretch) * period < error:
            break
    return (
        float(round(period)) if cycle.terms and abs(round(period) - period) < 4 * error else period
    )


def fit_cycle(series: Array, times: Array, period: float, by_clock: bool) -> Cycle:
    """The mean at each phase, less the harmonics that odd and even cycles disagree on as much."""
    slots = SLOTS if by_clock else min(max(round(period), 2), SLOTS)
    places = np.rint(times / period % 2 * slots).astype(np.intp) % (2 * slots)
    counts = np.bincount(places, minlength=2 * slots)
    filled = np.flatnonzero(counts)
    means = np.bincount(places, series, 2 * slots)[filled] / counts[filled]
    # Over a double cycle the even harmonics are the profile's, and the odd ones are pure noise.
    spectrum = fft.rfft(np.interp(np.arange(2 * slots), filled, means, period=2 * slots))
    signal, odd = spectrum[::2], np.abs(spectrum[1::2]) ** 2
    noise = uniform_filter1d(np.resize(odd, len(signal)), 9, mode="reflect")
    power = np.abs(signal) ** 2 + 1e-300
    # A harmonic counts if it stands out by itself, or among neighbours that do.
    counted = power > (4 + 2.5 * np.log1p(np.arange(len(power)))) * noise
    counted |= uniform_filter1d(power / np.maximum(noise, power / _ABOVE_NOISE), 15) > 3.3
    gains = np.where(counted, 1 - noise / np.maximum(power, noise), 0)
    gains[0] = 0
    profile = fft.irfft(signal * gains, slots) / 2
    return Cycle(period, by_clock, profile, math.ceil(2 * gains.sum()))


def is_concepts_in_turn(cycle: Cycle, series: Array, rows: Array) -> bool:
    """Whether long level stretches, joined by jumps, describe the series as well as the cycle."""
    if cycle.by_clock or cycle.period < 2 * LONG_STRETCH:
        return False
    phases = rows % cycle.period
    order = np.argsort(phases, kind="stable")
    shortest = int(0.9 * LONG_STRETCH * len(rows) / cycle.period)
    folded = series[order]
    # Start at the sharpest jump, so that no stretch is cut in two.
    sums = np.concatenate([folded[-shortest:], folded, folded[:shortest]]).cumsum()
    jumps = sums[2 * shortest :] - 2 * sums[shortest:-shortest] + sums[: -2 * shortest]
    folded = np.roll(folded, -int(np.abs(jumps).argmax()) - 1)
    by_cycle = np.square(series - cycle.at(rows)).sum()
    noise = by_cycle / len(rows)
    return bool(_left_by_steps(folded, shortest, 12 * noise) < by_cycle + 2 * cycle.terms * noise)


def _left_by_steps(values: Array, shortest: int, price: float) -> float:
    centred, n = values - values.mean(), len(values)
    sizes = np.arange(shortest, n - shortest + 1)
    gains = centred.cumsum()[sizes - 1] ** 2 * n / (sizes * (n - sizes))
    if gains.max(initial=0) <= price:
        return float(np.square(centred).sum())
    parts = np.split(values, [sizes[gains.argmax()]])
    return price + sum(_left_by_steps(part, shortest, price) for part in parts)
