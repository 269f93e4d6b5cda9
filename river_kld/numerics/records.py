"""Tables of records, as structured arrays, which both Python and compiled code can write to."""

from typing import Any

import numpy as np

from .arrays import Array

Record = Any  # One element of a structured array. Writing to it writes to the array.


def record_type(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def raw(table: Array) -> Array:
    """A view without fields. NumPy copies records field by field, which takes ten times as long."""
    return table.view(f"V{table.itemsize}")


def joined(*tables: Array) -> Array:
    """The records of all these tables. It is always a copy."""
    return np.concatenate([raw(table) for table in tables]).view(tables[0].dtype)


def picked(table: Array, chosen: Array) -> Array:
    copy: Array = raw(table)[chosen].view(table.dtype)
    return copy
