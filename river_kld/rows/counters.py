"""Tells ids and timestamps, which always move on, from measurements."""

import numpy as np

from ..numerics.arrays import Array
from .codes import LARGEST, is_number

# Seconds since 1970, from 2001 to 2096, and then in finer units. Last, dates such as 20240131.
_EPOCHS = [(1e9 * 1000**unit, 4e9 * 1000**unit) for unit in range(4)] + [(19_700_101, 21_001_231)]
_EARLIEST, _LATEST = np.array(_EPOCHS).T[..., None]
_LATEST_ROWS = 2048
_STRIDES = 8


def are_counters(columns: Array) -> Array:
    """Which of the (column, row) features are counters, by their latest rows."""
    counters = _are_counters(columns[:, -_LATEST_ROWS:])
    if columns.shape[1] > _LATEST_ROWS:  # A coarse one may need more rows to show its steps.
        counters |= _are_counters(columns)
    return counters


def step_one_way(columns: Array) -> Array:
    """Which features only ever step one way, as row ids and timestamps do. It is quick."""
    first_steps = columns[..., 1:16] - columns[..., :-1][..., :15]
    if (np.minimum(first_steps.max(axis=-1), -first_steps.min(axis=-1)) > 0).all():
        return np.zeros(columns.shape[:-1], bool)
    rises = np.count_nonzero(columns[..., 1:] > columns[..., :-1], axis=-1)
    falls = np.count_nonzero(columns[..., 1:] < columns[..., :-1], axis=-1)
    one_way = (np.minimum(rises, falls) == 0) & (rises + falls >= 16)
    counters: Array = one_way & is_number(columns[..., 0])
    return counters


def is_counter_in_both(old: Array, new: Array) -> bool:
    """For one column of two tables. Unlike a stream, a table may merely be sorted by it."""
    if not are_counters(old[None])[0] or (len(new) >= 16 and not are_counters(new[None])[0]):
        return False
    steps, is_time = np.diff(old), old.min() > _EARLIEST.min()
    is_even = abs(np.median(old) - (old[0] + old[-1]) / 2) < np.ptp(old) / 10
    return bool(is_time or (is_even and steps.all() and not (steps % 1).any()))


def _are_counters(columns: Array) -> Array:
    stride = max(columns.shape[1] // _STRIDES, 1)
    sample = columns[:, :: max(stride // 4, 1)].copy()
    steps = np.sign(sample[:, 4:] - sample[:, :-4])
    suspects = np.abs(steps.sum(axis=1)) > 0.7 * np.abs(steps).sum(axis=1)
    ends = sample[:, :8].clip(-LARGEST, LARGEST), sample[:, -8:].clip(-LARGEST, LARGEST)
    suspects |= np.abs((ends[1] - ends[0]).mean(axis=1)) > np.ptp(sample, axis=1) / 3
    for column in np.flatnonzero(suspects | _is_epoch(columns[:, -1]) | (columns[:, -1] > LARGEST)):
        suspects[column] = _is_counter(columns[column])
    counters: Array = suspects
    return counters


def _is_epoch(values: Array) -> Array:
    inside: Array = ((values >= _EARLIEST) & (values <= _LATEST)).any(axis=0)
    return inside


def _is_counter(values: Array) -> bool:
    if values[-1] > LARGEST:  # Names of batches: each lasts a while, and never comes back.
        turns = np.count_nonzero(values[1:] != values[:-1])
        return bool(3 <= turns < len(values) / 2 and len(np.unique(values)) == turns + 1)
    values = values[np.abs(values) <= LARGEST]
    if len(values) < 2 * _STRIDES:
        return False
    stride = len(values) // _STRIDES
    is_epoch = bool(_is_epoch(values[[0, -1]]).all())
    is_steady = _goes_one_way(values[stride:] - values[:-stride])
    steps = np.diff(values)
    if _goes_one_way(steps):
        # A constant that has stepped once or twice has changed, unless it reads as a time.
        is_time = is_epoch and 0 < values[-1] - values[0] < values[0] / 100
        return bool(is_steady and np.count_nonzero(steps) >= (1 if is_time else 3))
    # With jitter, only the look of the values tells a counter from a measurement with a trend.
    is_serial = not (values % 1).any() and np.ptp(values) > len(values) / 2
    return (is_epoch or is_serial) and (is_steady or _is_a_line(values))


def _goes_one_way(steps: Array) -> bool:
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(min(rises, falls) <= 0.03 * max(rises, falls))


def _is_a_line(values: Array) -> bool:
    """Whether a steady rise accounts for the values clearly, and better than any one step."""
    n, centred = len(values), (values - values.mean()) / np.ptp(values)
    time, sizes = np.arange(n) - (n - 1) / 2, np.arange(1, n)
    by_line = max(centred @ time, 0) ** 2 / (time @ time)
    by_step = (centred.cumsum()[:-1] ** 2 * n / (sizes * (n - sizes))).max()
    noise, jitter = (centred @ centred - by_line) / n, np.square(np.diff(centred)).mean() / 2
    # A counter outgrows its jitter. A line that is still faint after many rows is a drift.
    clear = np.clip(n**2 / 4096, 12, n) * noise
    return bool(by_line > max(clear, by_step - 8 * noise) and noise < 3 * jitter + 1e-3)
