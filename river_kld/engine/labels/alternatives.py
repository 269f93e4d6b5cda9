"""The changes to a class label that are bet on, in the order of their weights."""

import math

import numpy as np

from ...numerics.arrays import Array
from ...numerics.compiled import inlined
from ...numerics.records import Record
from ..state import BETS, MOST_CLASSES
from .memory import follow_surprises
from .prediction import normalise

RELABELLED = np.array([0.95, 0.35, 0.1, 0.025])  # The share of labels that go to another class.
# Then: the model is hardly ever right; all noise ends; half of it does; classes blur.
GOES_WRONG, NO_NOISE, LESS_NOISE, BLURRED, FIRST_GROUP = range(4, 9)
_STAKES = np.array([3.5, 2.2, 2.2, 1.2, 1.5, 0.6, 0.6, 0.8])
# Where the model is confident that one bet is less than fair, which must not be made up elsewhere.
CAPS = np.where(np.arange(BETS) == GOES_WRONG, 1, np.inf)

# One class's odds are multiplied, or it takes a share of all rows. With many classes, each has
# only the first few of these, and beyond MOST_GROUPS they share their bets.
MOST_GROUPS = 8
_ODDS = np.array([1, 2.5, 0.1, 1, 8, 1.5, 1, 1, 1, 40, 1.25, 1.9])
_TAKEN = np.array([0.4, 0, 0, 0.08, 0, 0, 0.85, 0.2, 0.025, 0, 0, 0])

# A model may be overconfident, so one bet only asks whether it is right: this much less often.
_STILL_RIGHT, _MOST_CONFIDENT = 0.1, 0.75
_NEW_CLASS = 0.05  # Its share of a relabelling, against 1 for a known class that is not expected.
_ONE = np.float32(1)
_HEAVIEST = np.float32(200)  # So that no single row can raise an alarm.


def _lay_out(n_classes: int) -> tuple[Array, Array, Array]:
    """Which (class, bet) go together, what each bet adds to the odds, and the share it takes."""
    groups = max(n_classes, 2)
    group, index = np.divmod(np.arange(BETS) - FIRST_GROUP, (BETS - FIRST_GROUP) // groups)
    members = np.arange(MOST_CLASSES + 1)[:, None] % groups == group
    members[MOST_CLASSES] = False  # For the classes not yet seen.
    return members, (_ODDS[index] - 1) * members.any(axis=0), _TAKEN[index] * members.any(axis=0)


# By the number of classes, up to MOST_GROUPS.
MEMBERS, MORE_ODDS, TAKEN = (
    np.array(each, np.float32) for each in zip(*map(_lay_out, range(MOST_GROUPS + 1)))
)


def stakes(n_classes: int, has_memory: bool) -> Array:
    """Where labels come in runs only a bold change can be told, so the stake goes there."""
    is_used = MEMBERS[min(n_classes, MOST_GROUPS)].any(axis=0)
    shares: Array = is_used * _STAKES.sum() / is_used.sum()
    shares[:FIRST_GROUP] = _STAKES
    shares[[0, GOES_WRONG]] *= 5 if has_memory else 1
    shares /= shares.sum()
    return shares


@inlined
def weigh_class(model: Record, k: int) -> None:
    """Fill in `model.weights`: for each bet, how much likelier class `k` is after its change."""
    n_classes, width = model.n_classes, model.n_classes + 1
    relabelled = model.shares[1]
    for j in range(n_classes):
        relabelled[j] = 1 - model.shares[0, j]
    relabelled[n_classes] = _NEW_CLASS
    normalise(relabelled, width)
    confidence = min(model.shares[0, model.usual], _MOST_CONFIDENT)
    goes_wrong = (_STILL_RIGHT if k == model.usual else 1) / (1 - (1 - _STILL_RIGHT) * confidence)
    if model.has_memory:
        follow_surprises(model, k)

    shares, weights, grouped = model.shares[0], model.weights, model.grouped
    groups = min(n_classes, MOST_GROUPS)
    members, odds, taken = MEMBERS[groups], MORE_ODDS[groups], TAKEN[groups]
    for bet in range(BETS):
        grouped[bet] = 1e-30
    for j in range(n_classes):
        share, own = np.float32(shares[j]), members[j]
        for bet in range(BETS):
            grouped[bet] += share * own[bet]
    inside = members[k if k < n_classes else MOST_CLASSES]
    for bet in range(BETS):
        tilted = (_ONE + odds[bet] * inside[bet]) / (_ONE + odds[bet] * grouped[bet])
        weights[bet] = tilted + taken[bet] * (inside[bet] / grouped[bet] - tilted)

    squares = roots = 0.0
    for j in range(width):
        squares += shares[j] ** 2
        roots += math.sqrt(shares[j])
    for bet in range(len(RELABELLED)):
        weights[bet] = 1 + RELABELLED[bet] * (relabelled[k] / shares[k] - 1)
    weights[GOES_WRONG] = goes_wrong
    weights[NO_NOISE] = shares[k] / squares
    weights[LESS_NOISE] = (1 + shares[k] / squares) / 2
    weights[BLURRED] = 1 / (math.sqrt(shares[k]) * roots)
    for bet in range(BETS):
        weights[bet] = min(max(weights[bet], _ONE / _HEAVIEST), _HEAVIEST)
