"""Each expert's weight in the vote, by the fixed-share rule (Herbster and Warmuth, 1998).

A loss shrinks an expert's weight, and a small share of all weight is then dealt out afresh, so that
one which has just become the best soon takes over.
"""

import math

from .pool import Expert

# The learning rate and the share: while the stream is changing, and while it is calm.
_QUICK, _SLOW = (2.5, 0.025), (1.0, 0.003)
_ENTRY_WEIGHT = 0.15
_LATE_ROWS = 20  # With labels this late, the vote moves half as fast.
_CAUTION = 1.35  # Evidence falls with this power of that pace, or lucky runs would be followed.


def _pace(delay: float) -> float:
    return 1 / (1 + delay / _LATE_ROWS)


def relevance(delay: float) -> float:
    """What a loss says of the next rows. Whoever did well on late labels did so that long ago."""
    return math.pow(_pace(delay), _CAUTION)


def entry_weight(delay: float) -> float:
    return _ENTRY_WEIGHT * _pace(delay)


def weights_of(experts: list[Expert]) -> list[float]:
    """They add up to 1, whoever has come or gone."""
    weights = [each.weight for each in experts]
    total = sum(weights)
    return [weight / total for weight in weights]


def update(experts: list[Expert], losses: list[float], delay: float, is_calm: bool) -> None:
    """The later the labels, the more slowly weights move, and the more goes to the incumbent."""
    pace, (rate, share) = _pace(delay), _SLOW if is_calm else _QUICK
    rate, share = rate * relevance(delay), share * pace
    weights = [each.weight * math.exp(-rate * loss) for each, loss in zip(experts, losses)]
    kept, dealt = (1 - share) / sum(weights), share * pace / len(experts)
    for expert, weight in zip(experts, weights):
        expert.weight = kept * weight + dealt
    experts[0].weight += share * (1 - pace)
