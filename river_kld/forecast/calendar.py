"""Each column's mean in each hour of the last four weeks, for streams that outrun the buffer."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..engine.state import HOURS
from ..numerics.arrays import Array
from ..rows.codes import LARGEST
from .cycles import DAY, HOUR, WEEK, Cycle, fit_cycle


def extended(calendar: Array, last_clock: float, columns: Array, clocks: Array) -> Array:
    """Add (column, row) values to a (column, 2, hour) calendar of sums and counts.

    Its last hour is that of `last_clock`, and afterwards that of the last of `clocks`.
    """
    now = clocks[-1] // HOUR
    passed = int(min(now - last_clock // HOUR, HOURS))
    new = np.zeros((len(columns), 2, HOURS))
    if passed > -HOURS:  # Clocks can step back a little, as when rows come late.
        kept = calendar[..., max(passed, 0) : HOURS + min(passed, 0)]
        new[: len(calendar), :, max(-passed, 0) :][..., : kept.shape[2]] = kept
    hours = HOURS - 1 + clocks // HOUR - now
    for own, values in zip(new, columns):
        counted = (hours >= 0) & (hours < HOURS) & (np.abs(values) < LARGEST)
        places = hours[counted].astype(np.intp)
        own += np.bincount(places, values[counted], HOURS), np.bincount(places, None, HOURS)
    return new


def cycles_of(calendar: Array, clock: float, origin: float, unit: float) -> list[Cycle]:
    """The daily and weekly cycles that one column's calendar shows, in units."""
    sums, counts = calendar
    hours, cycles = np.flatnonzero(counts), []
    for period in (DAY, WEEK):
        if len(hours) and np.ptp(hours) * HOUR >= 1.95 * period:
            span = np.arange(hours[0], hours[-1] + 1)
            means = np.interp(span, hours, (sums[hours] / counts[hours] - origin) / unit)
            # Without its moving average a change of level spoils one cycle, and not all.
            size = int(period / HOUR)
            inner = uniform_filter1d(means, size)[size // 2 : len(means) - (size - 1) // 2]
            means -= np.pad(inner, (size // 2, (size - 1) // 2), "edge")
            times = (clock // HOUR + span - HOURS + 1.5) * HOUR
            cycles.append(fit_cycle(means, times, period, True))
    return [cycle for cycle in cycles if cycle.terms]
