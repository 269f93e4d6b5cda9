"""How a column's numbers have moved: by a factor, by a shift, or in their spread."""

import math
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ..report import ChangeKind
from .wording import number_text, rows_text

Told = tuple[ChangeKind, str]  # The words follow the column's name.

_DESCRIBED_ROWS = 100_000  # Medians and the like are taken on no more.
_SHORT = 100  # Rows.
_LEAST_FACTOR, _FACTOR_OF_UNITS = 1.5, 5.0


class _Summary(NamedTuple):
    median: float
    mean: float
    spread: float  # The mean distance from the median.
    size: float  # From zero.
    is_one_sided: bool

    @classmethod
    def of(cls, numbers: Array) -> "_Summary":
        ordered = np.sort(numbers[:: len(numbers) // _DESCRIBED_ROWS + 1])
        n, tail = len(ordered), len(ordered) // 25
        median = float(ordered[(n - 1) // 2] + ordered[n // 2]) / 2
        if ordered[tail] < ordered[-1 - tail]:
            ordered = ordered.clip(ordered[tail], ordered[-1 - tail])
        spread = np.abs(ordered - median).sum() / max(n - 1, 1)
        sizes = np.abs(ordered)
        is_mostly_zero = np.count_nonzero(sizes) < 0.75 * n
        size = sizes.mean() if is_mostly_zero else np.median(sizes)
        is_one_sided = ordered[0] >= 0 or ordered[-1] <= 0
        return cls(median, float(ordered.mean()), float(spread), float(size), is_one_sided)


def moved(old: Array, new: Array, is_rephased: bool, nats: float) -> Told | None:
    """None if no such move accounts for the evidence."""
    a, b, m = _Summary.of(old), _Summary.of(new), len(new)
    grain = min(a.spread or b.spread, abs(b.median - a.median) or math.inf) / 10
    medians = [number_text(each.median, grain) for each in (a, b)]
    expected = "an expected" if is_rephased else "a"
    widening = math.log(b.spread) - math.log(a.spread) if a.spread and b.spread else 0.0
    if a.size and b.size and _is_rescaled(a, b, widening, m):
        factor, error = math.log(b.size) - math.log(a.size), _error(a, m)
        than = " than expected" if is_rephased else ""
        times = _times(factor, error, "larger", "smaller")
        return "scale", f"is about {times}{than} over {m:,} rows"

    # What a change of each kind would be worth, if the numbers were normal.
    shift = (b.mean - a.mean) / (1.25 * max(a.spread, b.spread) or abs(b.mean - a.mean) or 1)
    by_shift, by_spread = min(abs(shift), 1e3) ** 2 / 2, widening**2 * (1 - 1 / m)
    if max(by_shift, by_spread) < nats * (1 / m + 1 / len(old)) / 6 and by_shift < 2:
        return None
    if by_spread > by_shift and m > 2:
        error = 2 / math.sqrt(m)
        return "spread", f"varies about {_times(widening, error, 'more', 'less')} over {m:,} rows"
    if medians[0] == medians[1] or (b.median > a.median) != (shift > 0):
        means = [old.mean(), new.mean()]
        texts = [number_text(each, abs(means[1] - means[0]) / 10) for each in means]
        return "shift", f"moved from {expected} mean of {texts[0]} to {texts[1]} over {m:,} rows"
    side, beyond = ("above", new > a.median) if shift > 0 else ("below", new < a.median)
    count = rows_text(int(beyond.sum()), m)
    told = f"moved from {expected} median of {medians[0]} to {medians[1]}"
    return "shift", f"{told}, with {count} {side} the old one"


def _error(before: _Summary, n_after: int) -> float:
    """Of the log of a factor. A short stretch may lie anywhere within the old swings."""
    return before.spread / before.size * max(2.5 / math.sqrt(n_after), 1.5 * (n_after < _SHORT))


def _is_rescaled(a: _Summary, b: _Summary, widening: float, n_after: int) -> bool:
    """Whether the spread has grown with the numbers, as it does when their unit changes."""
    factor = math.log(b.size) - math.log(a.size)
    is_one_sided = a.is_one_sided and a.mean * b.mean > 0
    if abs(factor) < math.log(_LEAST_FACTOR if is_one_sided else _FACTOR_OF_UNITS):
        return False
    is_huge = is_one_sided and abs(factor) > 2 * math.log(_FACTOR_OF_UNITS)
    if not a.spread or (n_after < 8 and is_huge):  # There is no spread to go by.
        return abs(factor) > math.log(_FACTOR_OF_UNITS)
    if n_after < max(4, (3 / factor) ** 2):  # So few rows cannot tell it from a shift.
        return False
    return abs(widening - factor) < abs(widening) * (1 if is_one_sided else 0.3)


def _times(log_factor: float, error: float, more: str, less: str) -> str:
    """A power of ten, if the factor may well be one."""
    size, power = abs(log_factor), round(abs(log_factor) / math.log(10))
    if power and abs(size - power * math.log(10)) < min(error, 1.1) + 0.02:
        size = power * math.log(10)
    factor = math.exp(min(size, 700))
    grain = min(max(factor * error, factor / 20, 0.1), (factor - 1) / 2)
    return f"{number_text(factor, grain)} times {more if log_factor > 0 else less}"
