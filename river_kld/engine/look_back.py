"""Finds a step in a stream's first rows, where there is no record yet to hold it against.

It is the two-sample t-test at the best split (Hawkins, 1977).
"""

import numpy as np

from ..numerics import dependence
from ..numerics.arrays import Array
from ..numerics.bins import slack
from ..rows.codes import is_number
from . import record
from .schedule import FIRST_FIT

_FEWEST_ROWS = 6  # On either side.
_TAIL = 10  # One value in so many is clipped at either end, since the test takes them for normal.
_FEW_LOOKS = 0.5  # Standard errors that are saved by looking at a few fits, and not at each row.
# So few rows cannot show that they are independent. At the first fit a step must be larger by so
# many standard deviations, and this margin shrinks with this power of the rows.
_MARGIN, _SHRINKING = 5.0, 2.45
# If they are dependent, it must be this many times `rare_size`, in standard deviations of a row.
_OBVIOUS = 1.3
_SCALE = 6  # Of the step test. It spans all of these rows.


def find_steps(channels: Array, values: Array, budget: float) -> None:
    """Mark the channels whose (channel, row) values have a plain step."""
    chosen, n_rows = np.flatnonzero(is_number(values).all(axis=1)), values.shape[1]
    if not len(chosen):
        return
    ordered, tail = np.sort(values[chosen]), n_rows // _TAIL
    numbers = values[chosen].clip(ordered[:, [tail]], ordered[:, [-1 - tail]])
    left, splits = dependence.without_step(numbers)
    before, after = (numbers - left)[:, [0, -1]].T

    rare, errors = record.rare_size(budget), np.sqrt(n_rows / (splits * (n_rows - splits)))
    if_independent = (rare - _FEW_LOOKS) * errors + _MARGIN * (FIRST_FIT / n_rows) ** _SHRINKING
    is_dependent = dependence.of_series(left).significance[0] > record.significant(n_rows)
    is_dependent |= channels["record"]["is_dependent"][chosen]
    is_dependent |= record.are_many(is_dependent)
    least = np.where(is_dependent, _OBVIOUS * rare, if_independent) * left.std(axis=1)
    is_plain = np.abs(after - before) > least + slack(before, np.zeros(1))
    is_plain &= np.minimum(splits, n_rows - splits) >= _FEWEST_ROWS

    steps, chosen = channels["steps"], chosen[is_plain]
    steps["scale"][chosen] = _SCALE
    steps["side"][chosen] = np.sign(after - before)[is_plain]
    steps["halfway"][chosen] = (before + after)[is_plain] / 2
