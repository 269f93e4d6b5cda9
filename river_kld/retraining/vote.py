"""How much say each racer has.

The say is a softmax of a racer's traits, whose worth is learned from the stream. So recent form
counts where it foretells the next rows, and not where it is luck or the labels come late.
"""

import math
from dataclasses import dataclass, field
from operator import mul
from typing import Any

from .race import SPRINTING, Racer

Traits = tuple[float, float, float, float, float]  # Three forms, youth, and whether it sprints.
# The wrapper's row, then by racer the numbers, opinions, traits and weights, and last their blend.
Ballot = tuple[int, list[int], list[Any], list[Traits], list[float], Any]

_YOUNG = 150  # Rows.
_FIRST_WORTH, _WORTH_IF_LATE = (0.0, 0.5, 1.0, -1.0, 0.0), (0.0, 0.2, 0.5, -1.5, -1.5)
_LEAST_WORTH = 0.0, 0.0, 0.3, -math.inf, -math.inf
_STEP, _STEP_MEMORY, _NEGLIGIBLE = 0.2, 0.999, 0.003
_MOST_BALLOTS = 4000
_PATIENCE = 500


@dataclass(slots=True)
class Vote:
    """Racers are judged on what they predicted at the time, so ballots wait for their labels."""

    STORED = "worth squares ballots late_for"

    worth: list[float] = field(default_factory=lambda: list(_FIRST_WORTH))
    squares: list[float] = field(default_factory=lambda: [1.0] * 5)
    ballots: dict[Any, Ballot] = field(default_factory=dict)
    late_for: int = 0  # Rows for which labels are still taken to come late.

    def weigh(self, racers: list[Racer]) -> tuple[list[Traits], list[float]]:
        traits: list[Traits] = [
            (
                each.short_form,
                each.mid_form,
                each.long_form,
                3 * _YOUNG / (_YOUNG + each.age),
                each.lane == SPRINTING,
            )
            for each in racers
        ]
        a, b, c, d, e = self.worth
        scores = [a * p + b * q + c * r + d * s + e * t for p, q, r, s, t in traits]
        best = max(scores)
        weights = [math.exp(score - best) for score in scores]
        total = sum(weights)
        return traits, [weight / total for weight in weights]

    def learn(self, traits: list[Traits], gains: list[float]) -> None:
        """One AdaGrad step. `gains` are the slopes of the vote's success in each racer's score."""
        if max(gains) > _NEGLIGIBLE:
            for i, trait in enumerate(zip(*traits)):
                slope = sum(map(mul, trait, gains))
                self.squares[i] = square = _STEP_MEMORY * self.squares[i] + slope * slope
                worth = self.worth[i] + _STEP * slope / math.sqrt(square + 0.1)
                self.worth[i] = worth if worth > _LEAST_WORTH[i] else _LEAST_WORTH[i]

    def file(self, x: Any, ballot: Ballot) -> None:
        if len(self.ballots) >= _MOST_BALLOTS:  # Some then last for any delay.
            self.ballots = dict(list(self.ballots.items())[1::2])
        self.ballots[_key(x)] = ballot

    def take(self, x: Any, now: int, racers: list[Racer]) -> Ballot | None:
        ballot = self.ballots.pop(_key(x), None)
        if ballot is not None and now > ballot[0]:
            if not self.late_for:  # Until now the racers were judged as if labels came at once.
                self.worth, self.squares = list(_WORTH_IF_LATE), [1.0] * 5
                for racer in racers:
                    racer.forget_form()
            self.late_for = _PATIENCE
        elif self.late_for:
            self.late_for -= 1
        return ballot


def _key(x: Any) -> Any:
    """The label may come with a copy of the row. One that cannot be hashed is found by its text."""
    key = tuple(x.values()) if type(x) is dict else x
    try:
        hash(key)
    except TypeError:
        return repr(key)
    return key
