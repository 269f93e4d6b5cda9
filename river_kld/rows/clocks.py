"""Dates and times, which are not watched but tell the time of day and of the week."""

import datetime
import re
from typing import Any

import numpy as np

from ..arrays import Array

TYPES = (datetime.date, datetime.time, np.datetime64)
_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
_ISO = re.compile(r"(19|20)\d\d-[01]\d(-[0-3]\d([T ]\d\d.*)?)?|\d\d:\d\d:\d\d[\d.Z+:-]*")


def is_iso(text: str) -> bool:
    return _ISO.fullmatch(text) is not None


def microseconds(value: Any) -> float:
    """Since 1970, on the wall clock, which is what daily life follows. NaN if it is no date."""
    if isinstance(value, str):
        try:
            value = is_iso(value) and datetime.datetime.fromisoformat(value)
        except ValueError:
            return np.nan
    if isinstance(value, np.datetime64):
        return float(many_microseconds(np.array([value]))[0])
    if not isinstance(value, datetime.date) or value != value:
        return np.nan
    time = value.time() if isinstance(value, datetime.datetime) else datetime.time()
    return float((datetime.datetime.combine(value, time) - _EPOCH) // _MICROSECOND)


def many_microseconds(values: Any) -> Array:
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        return np.where(np.isnat(values), np.nan, values.astype("M8[us]").astype(np.int64))
    return np.fromiter(map(microseconds, values), float, len(values))
