"""Tells a change of P(y given x) from features that have wandered to where the model is wrong."""

import math

import numpy as np

from ..numerics.arrays import Array
from ..rows.counters import are_counters
from ..rows.window import Window
from . import model as models
from . import schedule
from .concept_alarms import replayed
from .findings import Finding
from .loop import Concept
from .reference import SLOW_CHANGE
from .state import Record

_BLOCK, _FEWEST_BLOCKS, _MOST_BLOCKS = 32, 4, 64
_WANDERING = 6  # Standard errors.
_LEFT_OVER = 0.5  # Of the evidence.
_PRIOR_ROWS = 8  # On which each bet is taken to have been fair.


def explained(watch: Record, old: Concept, finding: Finding) -> Concept | None:
    """If one model suits the rows on both sides of the onset, tables that go on with that model.

    After a real change none does, as soon as the new rows contradict earlier ones like them.
    """
    if finding.n_after < SLOW_CHANGE or not _do_wander(Window(finding.rows[: -finding.n_after], 0)):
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
    schedule.restart_reference(pooled.model["target"][0], window.end)
    return pooled


def _evidence(weights: Array, n_changed: int) -> float:
    """The most nats that a bet gains on the last of these (row, bet) weights."""
    before, after = np.split(weights, [len(weights) - n_changed])
    usual = (before.sum(axis=0) + _PRIOR_ROWS) / (len(before) + _PRIOR_ROWS)
    return float(np.log(after / usual).sum(axis=0).max())


def _do_wander(window: Window) -> bool:
    """Whether some feature keeps to one side of its median for longer than chance would."""
    n_blocks = min(len(window.rows) // _BLOCK, _MOST_BLOCKS)
    if n_blocks < _FEWEST_BLOCKS:
        return False
    features = window.latest(n_blocks * _BLOCK).features
    sides = features > np.median(features, axis=1, keepdims=True)
    blocks = sides.reshape(len(sides), n_blocks, _BLOCK).mean(axis=2)
    by_chance = sides.var(axis=1) / _BLOCK * (1 + _WANDERING * math.sqrt(2 / (n_blocks - 1)))
    slow = features[blocks.var(axis=1, ddof=1) > by_chance]
    return len(slow) > 0 and not are_counters(slow).all()
