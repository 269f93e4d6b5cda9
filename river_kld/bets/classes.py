"""The changes to a class label that are bet on, in the order of their weights."""

import numpy as np

from ..engine.state import BETS, MOST_CLASSES
from ..numerics.arrays import Array

RELABELLED = np.array([0.95, 0.35, 0.1, 0.025])  # The share of labels that go to another class.
# Then: the model is hardly ever right; all noise ends; half of it does; classes blur.
GOES_WRONG, NO_NOISE, LESS_NOISE, BLURRED, FIRST_GROUP = range(4, 9)
_STAKES = np.array([3.5, 2.2, 2.2, 1.2, 1.5, 0.6, 0.6, 0.8])
# Where the model is confident that one bet is less than fair, which must not be made up elsewhere.
LIFT = np.where(np.arange(BETS) == GOES_WRONG, 1, np.inf)

# One class's odds are multiplied, or it takes a share of all rows. With many classes, each has
# only the first few of these, and beyond MOST_GROUPS they share their bets.
MOST_GROUPS = 8
_ODDS = np.array([1, 2.5, 0.1, 1, 8, 1.5, 1, 1, 1, 40, 1.25, 1.9])
_TAKEN = np.array([0.4, 0, 0, 0.08, 0, 0, 0.85, 0.2, 0.025, 0, 0, 0])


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
