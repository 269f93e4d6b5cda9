"""The experts that are being trained, and which of them is to go on alone."""

import math
from dataclasses import dataclass, field
from typing import Any

from .rows import Recent, Row, learn

# An expert's role. The incumbent is the wrapper's model. An alarm adds the next three: a fresh
# model, one that also replays earlier rows, and one of an earlier concept. A trigger adds the last.
INCUMBENT, FRESH, REPLAYING, RECALLED, SHORT_MEMORY = range(5)

LONGEST_TRIAL = 8000  # Rows, after which a challenger is promoted or retired.
_OLD = 10**6  # The age of a model that was trained before it entered.
_GRACE = {FRESH: 3000, REPLAYING: 3000, RECALLED: 300}  # Rows for which it is not retired.
_MOST_EXPERTS = 4
_GROWN = 3000  # Rows, beyond which one age is like another.
_WORTH_OF_WEIGHT = 0.3  # When one has to go: of its log weight, against its log distance in age.
_REPLAYS, _FEWER_REPLAYS = 6, 2  # Earlier rows for each new one, and while short memories run too.
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples cover the rows evenly, with no random state to store.
_LEAD_MEMORY = 1 - 1 / 600
_VARIANCE_MEMORY = _LEAD_MEMORY**2
# In standard errors. A young model often leads for a while, and then learns less than the old one.
_CLEAR, _CLEAR_FOR_SHORT_MEMORY, _DECISIVE = 2.0, 4.0, 6.0


@dataclass(slots=True, eq=False)
class Expert:
    STORED = "model lane=role number first_age age weight lead noise=variance"

    model: Any
    role: int
    number: int
    first_age: int
    age: int  # The rows that it has learned.
    weight: float = 1.0  # In the vote.
    lead: float = 0.0  # How much less it has lately lost than the incumbent.
    variance: float = 0.0  # Of the lead.

    @property
    def rows(self) -> int:
        """That it has been in the pool for."""
        return self.age - self.first_age

    @property
    def standard_errors(self) -> float:
        return self.lead / math.sqrt(self.variance) if self.variance else 0.0


@dataclass(slots=True)
class Pool:
    """The incumbent is the first expert. It stays until another is promoted, however it fares."""

    STORED = "racers=experts entries"

    experts: list[Expert] = field(default_factory=list)
    entries: int = 0  # Ever, so that a number is never given twice.

    @property
    def leader(self) -> Expert:
        """Short memories come and go too quickly to be called that."""
        return max((each for each in self.experts if each.role != SHORT_MEMORY), key=_lead)

    def enter(self, model: Any, role: int, rows: list[Row], weight: float) -> None:
        """The model first learns these rows."""
        learn(model, rows)
        age = _OLD if role in (INCUMBENT, RECALLED) else len(rows)
        self.experts.append(Expert(model, role, self.entries, age, age, weight))
        self.entries += 1
        while role == SHORT_MEMORY and len(self.experts) > _MOST_EXPERTS:
            self.experts.remove(self._least_needed())

    def _least_needed(self) -> Expert:
        """Keep good ones, and keep their ages far apart, so that some memory suits the stream."""
        others = [each for each in self.experts[1:-1] if each.role != REPLAYING]
        others.sort(key=lambda each: -each.age)
        ages = [_GROWN, *(min(each.age, _GROWN) for each in others), self.experts[-1].age]
        worth = [
            math.log((older + 1) / (younger + 1)) + _WORTH_OF_WEIGHT * math.log(each.weight)
            for older, each, younger in zip(ages, others, ages[2:])
        ]
        return others[worth.index(min(worth))]

    def score(self, losses: list[float], row_weight: float, relevance: float) -> None:
        """Late labels need a larger lead, as a lucky run of them says little of what follows."""
        for expert, loss in zip(self.experts, losses):
            lead = row_weight * (losses[0] - loss)
            expert.lead = _LEAD_MEMORY * expert.lead + lead
            expert.variance = _VARIANCE_MEMORY * expert.variance + lead * lead / relevance

    def grow_older(self, recent: Recent, n_rows: int, is_unstable: bool) -> None:
        """After all have learned new rows. Most online models learn slowly, so one replays some."""
        for expert in self.experts:
            expert.age += n_rows
            if expert.role == REPLAYING:
                known, end = min(expert.age, len(recent)), (expert.age + 1) * _REPLAYS
                turns = range(end - n_rows * (_FEWER_REPLAYS if is_unstable else _REPLAYS), end)
                learn(expert.model, [recent[-1 - int(t * _GOLDEN % 1 * known)] for t in turns])

    def review(self, is_unstable: bool) -> Expert | None:
        """Retire those whose trial is over, and return any of them that is to be promoted."""
        challengers = self.experts[1:]
        are_all_short = all(each.role == SHORT_MEMORY for each in challengers)
        done = [
            each
            for each in challengers
            if each.rows >= LONGEST_TRIAL
            or (each.role == SHORT_MEMORY and not is_unstable and (are_all_short or each.lead < 0))
        ]
        lost = [
            each
            for each in challengers
            if each.rows > _GRACE.get(each.role, math.inf) and each.standard_errors < -_DECISIVE
        ]
        return self._retire(done + lost, _CLEAR if is_unstable else 0.0)

    def end_trials(self) -> Expert | None:
        """The same for the last alarm's challengers, when there is another alarm."""
        return self._retire(
            [each for each in self.experts[1:] if each.role != SHORT_MEMORY], _CLEAR
        )

    def _retire(self, leaving: list[Expert], bar: float) -> Expert | None:
        self.experts = [each for each in self.experts if each not in leaving]
        ahead = (
            each
            for each in leaving
            if each.standard_errors
            > (_CLEAR_FOR_SHORT_MEMORY if each.role == SHORT_MEMORY else bar)
        )
        return max(ahead, key=_lead, default=None)

    def promote(self, winner: Expert) -> None:
        for expert in self.experts:
            expert.lead -= winner.lead
        winner.role, winner.lead, winner.variance = INCUMBENT, 0.0, 0.0
        self.experts[0] = winner


def _lead(expert: Expert) -> float:
    return expert.lead
