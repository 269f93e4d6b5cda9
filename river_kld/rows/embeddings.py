"""A list or array in one column is that many features: `name[0]`, `name[1]` and so on."""

import functools
import re
from collections.abc import Container, Hashable, Mapping
from typing import Any

import numpy as np

from ..numerics.arrays import Array, at_row, type_name
from .codes import check_width

VECTORS = frozenset([list, tuple, np.ndarray])
_PART = re.compile(r"(.*)\[(\d+)\]", re.DOTALL)


@functools.lru_cache(maxsize=64, typed=True)
def _names(name: Hashable, size: int) -> list[str]:
    check_width(size)
    return [f"{name}[{place}]" for place in range(size)]


def name_and_place(text: str) -> tuple[str, int]:
    part = _PART.fullmatch(text)
    return (part[1], int(part[2])) if part else (text, -1)


def _numbers(name: Hashable, vector: Any) -> Array:
    try:
        numbers = np.asarray(vector, float)
        if numbers.ndim <= 1:
            return np.atleast_1d(numbers)
    except (TypeError, ValueError, OverflowError):
        pass
    raise TypeError(
        f"feature {name!r} is a {type_name(vector)} of other things than numbers; encode it or "
        "add it to `ignore`"
    )


def flat_row(x: Mapping[Any, Any], ignored: Container[Hashable]) -> Mapping[Any, Any]:
    if VECTORS.isdisjoint(map(type, x.values())):
        return x
    flat: dict[Hashable, Any] = {}
    for name, value in x.items():
        if type(value) in VECTORS and name not in ignored:
            numbers = _numbers(name, value).tolist()
            flat.update(zip(_names(name, len(numbers)), numbers))
        else:
            flat[name] = value
    return flat


def flat_column(name: Hashable, values: Any, start: int) -> dict[Hashable, Any]:
    """`flat_row` for a column of the rows from `start` on."""
    if isinstance(values, np.ndarray) and values.dtype != object and values.ndim <= 2:
        is_flat = values.ndim == 1
        return {name: values} if is_flat else dict(zip(_names(name, values.shape[1]), values.T))
    if VECTORS.isdisjoint(map(type, values)):
        return {name: values}
    read = functools.partial(_numbers, name)
    vectors = {
        row: at_row(start + row, read, value)
        for row, value in enumerate(values)
        if type(value) in VECTORS
    }
    names = _names(name, max(map(len, vectors.values())))
    parts = np.full((len(values), len(names)), np.nan)
    for row, numbers in vectors.items():
        parts[row, : len(numbers)] = numbers
    columns: dict[Hashable, Any] = dict(zip(names, parts.T))
    if len(vectors) < len(values):
        columns[name] = [None if row in vectors else value for row, value in enumerate(values)]
    return columns
