"""Which models are being trained, and how each is doing."""

import math
from dataclasses import dataclass, field
from typing import Any

from .rows import Recent, Row, learn

CHAMPION, FRESH, REHEARSING, RECALLED, SPRINTING = range(5)  # The lanes.

LONGEST_RACE = 8000  # Rows.
VETERAN = 10**6  # The age of a model that was trained before the race.
_GRACE = {FRESH: 3000, REHEARSING: 3000, RECALLED: 300}  # Rows for which it cannot drop out.
_MOST_RACERS = 4
_RIPE = 3000  # Rows, beyond which one age is like another.
_REHEARSALS, _HURRIED = 6, 2  # Earlier rows for each new one. Sprinters take the time of the rest.
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples cover the rows evenly, with no random state to store.
_LEAD_MEMORY = 1 - 1 / 600
_NOISE_MEMORY = _LEAD_MEMORY**2
# In standard errors. A young model often leads for a while, and then learns less than the old one.
_CLEAR, _CLEAR_FOR_A_SPRINTER, _DECISIVE = 2.0, 4.0, 6.0


@dataclass(slots=True, eq=False)
class Racer:
    """Its form is how much it has beaten the vote by, over about 3, 25 and 250 rows."""

    STORED = "model lane number first_age age short_form mid_form long_form lead noise"

    model: Any
    lane: int
    number: int
    first_age: int
    age: int  # The rows that it has learned.
    short_form: float = 0.0
    mid_form: float = 0.0
    long_form: float = 0.0
    lead: float = 0.0  # Over the champion.
    noise: float = 0.0  # The lead's variance.

    @property
    def rows(self) -> int:
        """That it has raced for."""
        return self.age - self.first_age

    def forget_form(self) -> None:
        self.short_form = self.mid_form = self.long_form = self.lead = self.noise = 0.0

    @property
    def standard_errors(self) -> float:
        return self.lead / math.sqrt(self.noise) if self.noise else 0.0


@dataclass(slots=True)
class Race:
    """The champion is the first racer. It stays in until another has won, however it fares."""

    STORED = "racers entries"

    racers: list[Racer] = field(default_factory=list)
    entries: int = 0  # Ever, so that a number is never given twice.

    @property
    def leader(self) -> Racer:
        """Sprinters come and go too quickly to be called that."""
        return max((each for each in self.racers if each.lane != SPRINTING), key=_lead)

    def enter(self, model: Any, lane: int, rows: list[Row]) -> None:
        """With a head start on these rows."""
        learn(model, rows)
        age = VETERAN if lane in (CHAMPION, RECALLED) else len(rows)
        self.racers.append(Racer(model, lane, self.entries, age, age))
        self.entries += 1
        while lane == SPRINTING and len(self.racers) > _MOST_RACERS:
            self.racers.remove(self._most_spare())

    def _most_spare(self) -> Racer:
        """Keep good ones, and keep their ages far apart, so that some memory suits the stream."""
        others = [each for each in self.racers[1:-1] if each.lane != REHEARSING]
        others.sort(key=lambda each: -each.age)
        ages = [_RIPE, *(min(each.age, _RIPE) for each in others), self.racers[-1].age]
        worth = [
            math.log((older + 1) / (younger + 1)) + (each.mid_form + each.long_form) / 2
            for older, each, younger in zip(ages, others, ages[2:])
        ]
        return others[worth.index(min(worth))]

    def score(self, losses: dict[int, float], vote_loss: float, weight: float) -> None:
        """`losses` go by number. Some racers may have come or gone since the prediction."""
        champion_loss = losses.get(self.racers[0].number, vote_loss)
        for racer in self.racers:
            loss = losses.get(racer.number)
            if loss is not None:
                gain, lead = vote_loss - loss, weight * (champion_loss - loss)
                racer.short_form = 0.7 * racer.short_form + gain
                racer.mid_form = 0.96 * racer.mid_form + 0.4 * gain
                racer.long_form = 0.996 * racer.long_form + 0.15 * gain
                racer.lead = _LEAD_MEMORY * racer.lead + lead
                racer.noise = _NOISE_MEMORY * racer.noise + lead * lead

    def move_on(self, recent: Recent, n_rows: int, is_restless: bool) -> None:
        """After all have learned new rows. Most online models learn slowly, so one rehearses."""
        for racer in self.racers:
            racer.age += n_rows
            if racer.lane == REHEARSING:
                known, end = min(racer.age, len(recent)), (racer.age + 1) * _REHEARSALS
                turns = range(end - n_rows * (_HURRIED if is_restless else _REHEARSALS), end)
                learn(racer.model, [recent[-1 - int(t * _GOLDEN % 1 * known)] for t in turns])

    def review(self, is_restless: bool) -> Racer | None:
        """Retire those whose race is over, and return any that has won, before it is crowned."""
        challengers = self.racers[1:]
        is_over = all(each.lane == SPRINTING for each in challengers)
        done = [
            each
            for each in challengers
            if each.rows >= LONGEST_RACE
            or (each.lane == SPRINTING and not is_restless and (is_over or each.lead < 0))
        ]
        lost = [
            each
            for each in challengers
            if each.rows > _GRACE.get(each.lane, math.inf) and each.standard_errors < -_DECISIVE
        ]
        return self._settle(done + lost, _CLEAR if is_restless else 0.0)

    def cut_short(self) -> Racer | None:
        """End the last alarm's race, for another."""
        return self._settle([each for each in self.racers[1:] if each.lane != SPRINTING], _CLEAR)

    def _settle(self, leaving: list[Racer], bar: float) -> Racer | None:
        self.racers = [each for each in self.racers if each not in leaving]
        ahead = (
            each
            for each in leaving
            if each.standard_errors > (_CLEAR_FOR_A_SPRINTER if each.lane == SPRINTING else bar)
        )
        return max(ahead, key=_lead, default=None)

    def crown(self, winner: Racer) -> None:
        for racer in self.racers:
            racer.lead -= winner.lead
        winner.lane, winner.lead, winner.noise = CHAMPION, 0.0, 0.0
        self.racers[0] = winner


def _lead(racer: Racer) -> float:
    return racer.lead
