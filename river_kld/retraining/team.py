"""A model and its challengers: when they start, how they vote, and who goes on."""

import copy
import itertools
from dataclasses import dataclass, field
from operator import mul
from typing import Any

from ..common.models import ByMethod
from .judges import Judge
from .race import CHAMPION, FRESH, RECALLED, REHEARSING, SPRINTING, Race, Racer
from .rows import Recent, Row
from .unrest import Stumbles, Unrest
from .vote import Ballot, Vote

STORED_MODELS = 4
_AUDITION_ROWS = 200
_HEAD_START = 30  # The fewest rows for a sprinter.
_REVIEW_EVERY, _LEARN_EVERY = 16, 4  # Rows. The vote changes its ways slowly, and so can skip some.


@dataclass(slots=True)
class Team:
    """`race.racers` is empty while the wrapper's model runs alone."""

    STORED = "template race vote unrest stumbles stored recalled sprint_due unreviewed"

    template: Any  # Untrained.
    race: Race = field(default_factory=Race)
    vote: Vote = field(default_factory=Vote)
    unrest: Unrest = field(default_factory=Unrest)
    stumbles: Stumbles = field(default_factory=lambda: Stumbles(0.5))
    stored: list[Any] = field(default_factory=list)  # The models of earlier concepts.
    recalled: int = 0  # Which of those has a copy in the race.
    sprint_due: int = 0  # The rows that the next sprinter is to start on.
    unreviewed: int = 0

    def ballot(self, judge: Judge, x: Any, keywords: ByMethod, now: int) -> Ballot:
        racers = self.race.racers
        opinions = judge.opinions([each.model for each in racers], x, keywords)
        traits, weights = self.vote.weigh(racers)
        numbers = [each.number for each in racers]
        return now, numbers, opinions, traits, weights, judge.blend(opinions, weights)

    def count(self, judge: Judge, ballot: Ballot, y: Any, weight: float) -> None:
        """Judge a ballot by its label. Some of those who cast it may have left since."""
        _, numbers, opinions, traits, weights, blend = ballot
        is_wrong = judge.note(judge.decision(blend), y)
        vote_loss, *losses = judge.losses([blend, *opinions], y)
        self.race.score(dict(zip(numbers, losses)), vote_loss, weight)
        if self.unrest.rows % _LEARN_EVERY == 0:
            self.vote.learn(traits, list(map(mul, weights, judge.pulls(opinions, blend, y))))
        run = self.stumbles.add(is_wrong)
        if self.unrest.add(judge.is_wrong(judge.decision(opinions[0]), y)) and run:
            self.sprint_due = max(run, _HEAD_START)

    def sprint(self, model: Any, recent: Recent) -> None:
        """Start a fresh model on the latest rows. `model` is the champion, if there is no race."""
        if not self.race.racers:
            self._open(model)
        rows = list(itertools.islice(reversed(recent), self.sprint_due or _HEAD_START))
        self.sprint_due = 0
        self.race.enter(self.template.clone(), SPRINTING, rows[::-1])

    def move_on(self, model: Any, recent: Recent, n_rows: int) -> Any:
        """After all racers have learned new rows. Returns the model that is to be the wrapper's."""
        self.race.move_on(recent, n_rows, self.unrest.is_restless)
        self.unreviewed += n_rows
        if self.sprint_due:
            self.sprint(model, recent)
        if self.unreviewed < _REVIEW_EVERY:
            return model
        self.unreviewed = 0
        self._crown(self.race.review(self.unrest.is_restless))
        model = self.race.leader.model
        if len(self.race.racers) == 1:
            self.race.racers, self.vote.ballots = [], {}
        return model

    def answer_alarm(self, judge: Judge, model: Any, changed: list[Row]) -> Any:
        """Start a long race from the rows since the onset. Returns the champion."""
        if not self.race.racers:
            self._open(model)
        best = copy.deepcopy(self.race.leader.model)
        self._crown(self.race.cut_short())
        self.stored = [*self.stored[1 - STORED_MODELS :], best]
        self.unrest = Unrest()  # The change that has been found is no sign of more to come.
        for lane in (FRESH, REHEARSING):
            self.race.enter(self.template.clone(), lane, changed)
        if (earlier := self.stored[:-1]) and changed:
            losses = [
                sum(
                    judge.error(each.predict_one(row[1]), row[2])
                    for row in changed[-_AUDITION_ROWS:]
                )
                for each in earlier
            ]
            self.recalled = losses.index(min(losses))
            self.race.enter(copy.deepcopy(earlier[self.recalled]), RECALLED, changed)
        return self.race.racers[0].model

    def _open(self, model: Any) -> None:
        self.race.enter(model, CHAMPION, [])
        self.stumbles, self.unreviewed = Stumbles(self.unrest.usual), 0

    def _crown(self, winner: Racer | None) -> None:
        if winner is not None:
            if winner.lane == RECALLED:  # It supersedes the model that it was copied from.
                del self.stored[self.recalled]
            self.race.crown(winner)
