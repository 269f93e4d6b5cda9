"""Arrays as plain data: a type, a shape and bytes."""

import math

import numpy as np

from ..numerics.arrays import Array

Stored = tuple[str, tuple[int, ...], bytes]


def stored(array: Array) -> Stored:
    return array.dtype.str, array.shape, array.tobytes()


def opened(plain: Stored, name: str) -> Array:
    dtype, shape, data = plain
    if len(data) != math.prod(shape) * np.dtype(dtype).itemsize:
        raise damaged(f"{name} should have the shape {shape}, but has {len(data):,} bytes")
    return np.frombuffer(data, dtype).reshape(shape)


def damaged(cause: str) -> ValueError:
    return ValueError(f"the checkpoint is damaged: {cause}")
