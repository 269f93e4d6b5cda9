"""When experts enter the pool, how they predict together, and what a label does to them."""

import copy
import itertools
from dataclasses import dataclass, field
from typing import Any

from ..common.models import ByMethod
from . import vote
from .judges import Judge
from .pending import Pending, Prediction
from .pool import FRESH, INCUMBENT, RECALLED, REPLAYING, SHORT_MEMORY, Expert, Pool
from .rows import Recent, Row
from .triggers import ErrorCusum, ErrorRuns

STORED_MODELS = 4
_RECALL_ROWS = 200  # On which the best of the stored models is chosen.
_SHORTEST_MEMORY = 30  # Rows.
_REVIEW_EVERY = 16  # Rows.


@dataclass(slots=True)
class Ensemble:
    """The pool is empty while the wrapper's model runs alone."""

    STORED = (
        "template race=pool pending unrest=error_runs stumbles=cusum stored recalled "
        "sprint_due=memory_due unreviewed"
    )

    template: Any  # Untrained.
    pool: Pool = field(default_factory=Pool)
    pending: Pending = field(default_factory=Pending)
    error_runs: ErrorRuns = field(default_factory=ErrorRuns)
    cusum: ErrorCusum = field(default_factory=lambda: ErrorCusum(0.5))
    stored: list[Any] = field(default_factory=list)  # The models of earlier concepts.
    recalled: int = 0  # Which of those has a copy in the pool.
    memory_due: int = 0  # The rows that the next short memory is to start on.
    unreviewed: int = 0

    def predict(self, judge: Judge, x: Any, keywords: ByMethod, now: int) -> Prediction:
        experts = self.pool.experts
        opinions = judge.opinions([each.model for each in experts], x, keywords)
        blend = judge.blend(opinions, vote.weights_of(experts))
        return Prediction(now, [each.number for each in experts], opinions, blend)

    def score(self, judge: Judge, prediction: Prediction, y: Any, row_weight: float) -> None:
        """Judge a prediction by its label. An expert that came since does as the vote did."""
        _, numbers, opinions, blend = prediction
        is_wrong, experts = judge.note(judge.decision(blend), y), self.pool.experts
        vote_loss, *own = judge.losses([blend, *opinions], y)
        by_number = dict(zip(numbers, own))
        losses = [by_number.get(each.number, vote_loss) for each in experts]
        self.pool.score(losses, row_weight, vote.relevance(self.pending.delay))
        is_calm = not (self.error_runs.are_clear or self.pending.is_late)  # Delay slows it enough.
        vote.update(experts, losses, self.pending.delay, is_calm)
        run = self.cusum.add(is_wrong)
        if self.error_runs.add(judge.is_wrong(judge.decision(opinions[0]), y)) and run:
            self.memory_due = max(run, _SHORTEST_MEMORY)

    def wait(self) -> None:
        """For a late label whose prediction was not found. It may show how late they are."""
        if self.pending.unmatched >= self.pending.delay:
            for challenger in self.pool.experts[1:]:
                challenger.weight = min(challenger.weight, vote.entry_weight(self.pending.delay))

    def add_short_memory(self, model: Any, recent: Recent) -> None:
        """Start a fresh model on the latest rows. `model` is the incumbent, if there is none."""
        self._open(model)
        rows = list(itertools.islice(reversed(recent), self.memory_due or _SHORTEST_MEMORY))
        self.memory_due = 0
        self._enter(self.template.clone(), SHORT_MEMORY, rows[::-1])

    def move_on(self, model: Any, recent: Recent, n_rows: int) -> Any:
        """After all have learned new rows. Returns the model that is to be the wrapper's."""
        self.pool.grow_older(recent, n_rows, self.error_runs.are_clear)
        self.unreviewed += n_rows
        if self.memory_due:
            self.add_short_memory(model, recent)
        if self.unreviewed < _REVIEW_EVERY:
            return model
        self.unreviewed = 0
        self._promote(self.pool.review(self.error_runs.are_clear))
        model = self.pool.leader.model
        if len(self.pool.experts) == 1:
            self.pool.experts, self.pending.predictions = [], {}
        return model

    def answer_alarm(self, judge: Judge, model: Any, changed: list[Row]) -> Any:
        """Start challengers on the rows since the onset. Returns the incumbent's model."""
        self._open(model)
        best = copy.deepcopy(self.pool.leader.model)
        self._promote(self.pool.end_trials())
        self.stored = [*self.stored[1 - STORED_MODELS :], best]
        self.error_runs = ErrorRuns()  # The change that has been found is no sign of more to come.
        for role in (FRESH, REPLAYING):
            self._enter(self.template.clone(), role, changed)
        if (earlier := self.stored[:-1]) and changed:
            latest = changed[-_RECALL_ROWS:]
            losses = [
                sum(judge.error(each.predict_one(x), y) for _, x, y, _, _ in latest)
                for each in earlier
            ]
            self.recalled = losses.index(min(losses))
            self._enter(copy.deepcopy(earlier[self.recalled]), RECALLED, changed)
        return self.pool.experts[0].model

    def _open(self, model: Any) -> None:
        if not self.pool.experts:
            self.pool.enter(model, INCUMBENT, [], weight=1.0)
            self.cusum, self.unreviewed = ErrorCusum(self.error_runs.usual), 0

    def _enter(self, model: Any, role: int, rows: list[Row]) -> None:
        self.pool.enter(model, role, rows, vote.entry_weight(self.pending.delay))

    def _promote(self, winner: Expert | None) -> None:
        if winner is not None:
            if winner.role == RECALLED:  # It supersedes the model that it was copied from.
                del self.stored[self.recalled]
            self.pool.promote(winner)
