"""How far a row goes in the direction in which the columns have lately moved."""

import math

import numpy as np

from ..numerics.arrays import Array
from ..numerics.compiled import inlined
from .state import AVERAGES, DIRECTION_RATES, FACTORS, LATEST, MEANS, MEMBERS

_RATES = np.array(DIRECTION_RATES, np.float32)


@inlined
def centre(motion: Array, n_earlier: float) -> None:
    """Take the mean of all earlier rows from the latest scores, and then the factors.

    Such residuals are uncorrelated. Around a fitted mean, its error would be a direction.
    """
    share = np.float32(1 / (n_earlier + 1))
    scale = np.float32(math.sqrt(1 - share))
    for column in range(motion.shape[1]):
        left = motion[MEMBERS, column] * motion[LATEST, column] - motion[MEANS, column]
        motion[MEANS, column] += share * left
        motion[LATEST, column] = scale * left
    latest = motion[LATEST]
    for index in range(FACTORS, len(motion)):
        factor, along = motion[index], np.float32(0)
        for column in range(len(latest)):
            along += latest[column] * factor[column]
        for column in range(len(latest)):
            latest[column] -= along * factor[column]


@inlined
def project(motion: Array, index: int) -> float:
    """The centred scores along one of their moving averages, which they then join."""
    latest, average, rate = motion[LATEST], motion[AVERAGES + index], _RATES[index]
    along, squares = np.float32(0), np.float32(1e-20)
    for column in range(len(latest)):
        along += latest[column] * average[column]
        squares += average[column] * average[column]
        average[column] += rate * (latest[column] - average[column])
    return float(along) / math.sqrt(squares)
