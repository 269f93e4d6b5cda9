"""Checks of constructor parameters. Each returns the value that passed."""

import math
from collections.abc import Hashable, Iterable
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")

_LONGEST_SEASON = 4000  # KLD's buffer must hold two cycles.


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}")
    return int(value)


def number(
    name: str, value: Any, low: float, high: float = math.inf, ends: str = "()"
) -> int | float:
    """`ends` says, in interval notation, whether `low` and `high` themselves are allowed."""
    if isinstance(value, Real) and not isinstance(value, bool):
        plain = int(value) if isinstance(value, Integral) else float(value)
        at_an_end = (plain == low and ends[0] == "[") or (plain == high and ends[1] == "]")
        if low < plain < high or at_an_end:
            return plain
    raise ValueError(
        f"{name} must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}, got {value!r}"
    )


def one_of(name: str, value: T, *choices: T) -> T:
    for choice in choices:
        if isinstance(value, Hashable) and value == choice:
            return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def feature_names(name: str, value: Any) -> list[Hashable] | None:
    """One name or several, as a list: River's `clone` fails on an empty tuple."""
    if value is None:
        return None
    names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(each, Hashable) for each in names):
        raise ValueError(f"{name} must be None, a feature name or a list of them, got {value!r}")
    return sorted(names, key=repr) if isinstance(value, set | frozenset) else names


def season(name: str, value: Any) -> str | int | None:
    if value is None or (isinstance(value, str) and value == "auto"):
        return value
    if isinstance(value, Integral) and 2 <= int(value) <= _LONGEST_SEASON:
        return int(value)
    raise ValueError(
        f"{name} must be 'auto', None or a whole number of rows from 2 to {_LONGEST_SEASON:,}, "
        f"got {value!r}"
    )
