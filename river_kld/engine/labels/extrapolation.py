"""Tells a change of P(y given x) from features that have wandered to where the model is wrong."""

import numpy as np

from ...explain.findings import Finding
from ...numerics.arrays import Array
from ...numerics.records import Record
from ...rows.window import Window
from .. import changes
from ..state import Concept
from . import model as models
from .alarms import replayed
from .fitting import stay_of

_FEWEST_ROWS = 48  # Any model can be made to suit fewer.
_LEFT_OVER = 0.5  # Of the evidence.
_PRIOR_ROWS = 8  # On which each bet is taken to have been fair.


def explained(watch: Record, old: Concept, finding: Finding) -> Concept | None:
    """If one model suits the rows on both sides of the onset, tables that go on with that model.

    After a real change none does, as soon as the new rows contradict earlier ones like them.
    """
    earlier = Window(finding.rows[: -finding.n_after], 0)
    if finding.n_after < _FEWEST_ROWS or stay_of(old, earlier) == 1:
        return None
    window, before = replayed(watch, old.copy(), len(old.history))
    pooled = models.fit(old.history, window, is_numeric=not old.model["n_classes"][0])
    models.take_over(pooled, old)
    after = replayed(watch, pooled, len(old.history))[1]
    inside = (before.members == old.accounts["total"].argmax()).any(axis=1)
    n_changed = int(inside[-finding.n_after :].sum())
    found, left = (_evidence(each.weights[inside], n_changed) for each in (before, after))
    if left >= _LEFT_OVER * found:  # Both are 0 if a run outside the region raised the alarm.
        return None
    changes.restart_tests(pooled.model["target"][0], window.end)
    return pooled


def _evidence(weights: Array, n_changed: int) -> float:
    """The most nats that a bet gains on the last of these (row, bet) weights."""
    before, after = np.split(weights, [len(weights) - n_changed])
    usual = (before.sum(axis=0) + _PRIOR_ROWS) / (len(before) + _PRIOR_ROWS)
    return float(np.log(after / usual).sum(axis=0).max())
