"""The `bounds` parameter: one `(low, high)` for all features, one for each, or a dict of them."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ..numerics.arrays import Array
from ..rows.codes import LARGEST

Bounds = list[float] | dict[Hashable, list[float]] | None


def checked(bounds: Any) -> Bounds:
    if bounds is None:
        return None
    try:
        if isinstance(bounds, Mapping):
            return {name: _pair(pair) for name, pair in bounds.items()}
        if np.ndim(bounds) == 2:
            return dict(enumerate(map(_pair, bounds)))
        return _pair(bounds)
    except (TypeError, ValueError):
        raise ValueError(
            "bounds must be None, a finite (low, high) with low < high, or a list or dict with "
            f"one such pair for each feature, got {bounds!r}"
        ) from None


def _pair(pair: Any) -> list[float]:
    low, high = pair
    if not -LARGEST < low < high < LARGEST:
        raise ValueError
    return [float(low), float(high)]


def by_column(bounds: Bounds, names: list[Hashable]) -> Array:
    """The lows and the highs, with NaN for features that have no fixed bounds."""
    free = [math.nan, math.nan]
    if isinstance(bounds, dict):
        return np.array([bounds.get(name, free) for name in names]).reshape(-1, 2).T
    return np.array([bounds or free]).repeat(len(names), axis=0).T
