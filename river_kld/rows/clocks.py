"""Dates and times, which are not watched but tell the time of day and of the week."""

import datetime
import re
import zoneinfo
from typing import Any

import numpy as np

from ..numerics.arrays import Array

TYPES = (datetime.date, datetime.time, np.datetime64)
Zone = str | float | None  # A name, or seconds ahead of UTC.
_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
_ISO = re.compile(r"(19|20)\d\d-[01]\d(-[0-3]\d([T ]\d\d.*)?)?|\d\d:\d\d:\d\d[\d.Z+:-]*")


def is_iso(text: str) -> bool:
    return _ISO.fullmatch(text) is not None


def _parsed(value: Any) -> Any:
    try:
        return (
            is_iso(value) and datetime.datetime.fromisoformat(value)
            if isinstance(value, str)
            else value
        )
    except ValueError:
        return None


def zone_of(value: Any) -> Zone:
    zone = getattr(value := _parsed(value), "tzinfo", None)
    if zone is None:
        return None
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # The second is pytz's.
    return str(name) if name and name != "UTC" else float(value.utcoffset().total_seconds())


def as_datetime(wall: float, zone: Zone, is_repeated: bool) -> datetime.datetime:
    """The reverse of `microseconds` and `zone_of`. An hour is repeated when clocks go back."""
    time = _EPOCH + int(wall) * _MICROSECOND
    if isinstance(zone, str):
        return time.replace(tzinfo=zoneinfo.ZoneInfo(zone), fold=int(is_repeated))
    return (
        time
        if zone is None
        else time.replace(tzinfo=datetime.timezone(datetime.timedelta(seconds=zone)))
    )


def microseconds(value: Any) -> float:
    """Since 1970, on the wall clock, which is what daily life follows. NaN if it is no date."""
    value = _parsed(value)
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
