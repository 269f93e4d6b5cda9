"""Numbers, shares and counts, to the digits that matter."""

import math

_INFINITE = 1e150


def number_text(value: float, grain: float = 0.0) -> str:
    """Without the digits that are finer than `grain`."""
    if abs(value) >= _INFINITE:
        return str(math.copysign(math.inf, value))
    if 0 < grain < _INFINITE:
        value = round(value, -math.floor(math.log10(grain))) + 0.0
    return f"{value:.15g}"


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    if low <= 0 < high:
        return 0.0
    largest = math.floor(math.log10(max(abs(low), abs(high), 1e-290)))
    for power in range(largest, largest - 15, -1):
        middle = round((low + high) / 2, -power)
        if low <= middle < high:
            return middle
    return low


def rows_text(count: int, size: int) -> str:
    return f"{count:,} of {size:,} {'row' if size == 1 else 'rows'}"


def shares_text(before: float, n_before: int, after: float, n_after: int) -> str:
    """From the counts behind two shares. Only none reads as 0, and only all as 1."""
    shares = before / n_before, after / n_after
    gaps = [gap for share in shares for gap in (share, 1 - share) if gap > 1e-12]
    finest = min([0.01, *gaps, abs(shares[1] - shares[0]) or 1])
    digits = min(-math.floor(math.log10(finest)), 9)
    old, new = (f"{share:.{digits}f}" for share in shares)
    return f"went from {old} to {new} ({rows_text(round(after), n_after)})"
