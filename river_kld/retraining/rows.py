"""The labelled rows that a wrapper keeps, for challengers to learn from."""

import collections
from collections.abc import Iterable, Mapping
from typing import Any, Final

import numpy as np

from ..numerics.arrays import Array
from ..report import Drift

# Its position in the stream, x, y, the keywords of `learn_one`, and the error that a detector got.
# A named tuple would take as long to build as one of River's trees takes to learn the row.
Row = tuple[int, Any, Any, dict[str, Any], float]
Recent = collections.deque[Row]
POSITION: Final = 0
ERROR: Final = 4


def kept(x: Any) -> Any:
    """The user may reuse a dict, and some models keep or change the one that they are given."""
    return x.copy() if type(x) is dict else dict(x) if isinstance(x, Mapping) else x


def learn(model: Any, rows: Iterable[Row]) -> None:
    learn_one = model.learn_one
    for _, x, y, keywords, _ in rows:
        if keywords or type(x) is not dict:
            learn_one(kept(x), y, **keywords)
        else:
            learn_one(x.copy(), y)


def onset_of_errors(drift: Drift, recent: Recent, position: int) -> int:
    """Of an alarm that the error at `position` raised."""
    errors = np.array([row[ERROR] for row in recent], float)
    n_changed = _step_length(errors) if drift.onset is None else drift.index + 1 - drift.onset
    return recent[-min(n_changed, len(recent))][POSITION] if recent else position


def _step_length(errors: Array) -> int:
    """The length of the tail whose errors are most significantly above the rest."""
    if len(errors) < 2:
        return 1
    lengths = np.arange(1, len(errors))
    excess = (errors[:0:-1] - errors.mean()).cumsum()
    return int(lengths[(excess / np.sqrt(lengths * (len(errors) - lengths))).argmax()])
