"""One row, in any container, as a mapping from feature names."""

from collections.abc import Hashable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from ..numerics.arrays import as_vector, type_name
from . import clocks
from .codes import MAX_FEATURES, MISSING, as_number
from .embeddings import VECTORS

INDEX = "Index"  # As `itertuples` names it.


def as_mapping(x: Any) -> Mapping[Any, Any] | None:
    """None if `x` is not a row."""
    if isinstance(x, Mapping):
        return x
    if isinstance(x, np.ndarray):
        if x.ndim > 1:
            raise ValueError(f"a row must be 1-D, but its shape is {x.shape}; use update_many")
        return dict(enumerate(x if x.dtype.kind in "mM" else x.tolist())) if x.ndim else None
    if isinstance(x, tuple) and hasattr(x, "_fields"):
        row: dict[Hashable, Any] = dict(zip(x._fields, x))
        return _dated(row, row.pop(INDEX)) if x._fields[:1] == (INDEX,) else row
    if isinstance(x, list) and len(x) > 1 and VECTORS.issuperset(map(type, x)):
        raise ValueError(f"got a list of {len(x):,} rows where one is expected; use update_many")
    if isinstance(x, tuple) and x and isinstance(x[0], Mapping):
        raise TypeError("got an (x, y) pair where a row is expected; pass the labels apart, as y")
    if isinstance(x, list | tuple):
        return dict(enumerate(x))
    if isinstance(x, np.void) and x.dtype.names:
        return {name: x[name] for name in x.dtype.names}
    if sparse.issparse(x):
        if x.ndim > 1 and x.shape[0] > 1:
            raise ValueError(f"a row must be 1-D, but its shape is {x.shape}; use update_many")
        return sparse_rows(sparse.csr_array(x.reshape(1, -1)))[0]
    if nw.dependencies.is_pandas_like_series(x):
        return _dated(dict(zip(x.index.tolist(), x.tolist())), x.name)
    return dict(enumerate(as_vector(x, "x"))) if nw.dependencies.is_into_series(x) else None


def _dated(row: dict[Hashable, Any], index: Any) -> dict[Hashable, Any]:
    """A frame's index is no feature, but it may be the clock, if no feature is."""
    return row | {INDEX: index} if isinstance(index, clocks.TYPES) else row


def sparse_rows(matrix: Any) -> list[dict[int, Any]]:
    """Of a CSR matrix. One too wide to watch whole gives its entries, like a bag of words."""
    if matrix.shape[1] <= MAX_FEATURES:
        return [dict(enumerate(row)) for row in matrix.toarray().tolist()]
    lists = matrix.tolil(copy=True)
    return [dict(zip(columns, values)) for columns, values in zip(lists.rows, lists.data)]


def required_mapping(x: Any) -> Mapping[Any, Any]:
    mapping = as_mapping(x)
    if mapping is None:
        raise TypeError(f"got the {type_name(x)} {x!r:.60} among rows of features")
    return mapping


def single_value(x: Any) -> float:
    code = as_number(x)
    if code is None or (code == MISSING and "date" in type_name(x).lower()):
        raise TypeError(
            f"x must be a number, a dict of features or a 1-D array, "
            f"got the {type_name(x)} {x!r:.60}"
        )
    return code
