"""Keeps the score among the models that compete after an alarm."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any

CURRENT, FRESH, REHEARSING, RECALLED = range(4)  # The lanes.
_NEW = (FRESH, REHEARSING)

LONGEST_RACE = 5000  # Rows.
_GRACE = 3000  # Rows for which a model that started from nothing cannot lose.
_SHORT_MEMORY = 1 - 1 / 150  # For the vote, which should follow the lead closely.
_LONG_MEMORY = 1 - 1 / 600  # For the verdict, which should not follow luck.
_TRUSTED_AFTER = 50  # Rows, before which a new model has less of a say.
_CLEAR = 2.0  # Standard errors.
_DECISIVE = 6.0  # Standard errors. The test is made on every row, so the bar is high.


@dataclass(slots=True)
class Race:
    """`lanes` lists the lanes that are still in, and the other lists follow its order."""

    STORED = "models lanes rows recent_loss loss recent_noise gap_noise"

    models: list[Any]
    lanes: list[int]
    rows: int = 0
    recent_loss: list[float] = field(default_factory=list)
    loss: list[float] = field(default_factory=list)
    recent_noise: float = 0.0
    gap_noise: dict[tuple[int, int], float] = field(default_factory=dict)  # By pair of lanes.

    def __post_init__(self) -> None:
        if not self.loss:
            self.recent_loss, self.loss = [0.0] * len(self.lanes), [0.0] * len(self.lanes)

    def score(self, losses: list[float]) -> None:
        """Record each model's loss on one row, from before it learned that row."""
        self.rows += 1
        self.recent_noise = self.recent_noise * _SHORT_MEMORY**2 + (max(losses) - min(losses)) ** 2
        for i, loss in enumerate(losses):
            self.recent_loss[i] = self.recent_loss[i] * _SHORT_MEMORY + loss
            self.loss[i] = self.loss[i] * _LONG_MEMORY + loss
        for (a, loss), (b, other) in itertools.combinations(zip(self.lanes, losses), 2):
            faded = self.gap_noise.get((a, b), 0.0) * _LONG_MEMORY**2
            self.gap_noise[a, b] = faded + (loss - other) ** 2

    @property
    def leader(self) -> int:
        return self.loss.index(min(self.loss))

    @property
    def survivor(self) -> int:
        """Who goes on if the race is cut short: the leader, if it is clearly ahead."""
        return 0 if self.lanes[0] == CURRENT and not self._is_behind(0, _CLEAR) else self.leader

    def weights(self) -> list[float]:
        """Each model's say in a prediction: a Gaussian in the standard errors that it is behind."""
        best, noise = min(self.recent_loss), math.sqrt(self.recent_noise) or 1.0
        trust = min(self.rows / _TRUSTED_AFTER, 1.0) ** 2 + 1e-3
        weights = [
            math.exp(-(((loss - best) / noise) ** 2) / 2) * (trust if lane in _NEW else 1.0)
            for lane, loss in zip(self.lanes, self.recent_loss)
        ]
        total = sum(weights)
        return [weight / total for weight in weights]

    def drop_losers(self) -> None:
        leader = self.leader
        for i in reversed([i for i in range(len(self.lanes)) if self._has_lost(i, leader)]):
            for each in (self.models, self.lanes, self.recent_loss, self.loss):
                del each[i]

    def _has_lost(self, i: int, leader: int) -> bool:
        if i == leader or (self.lanes[i] in _NEW and self.rows < _GRACE):
            return False
        return self.rows >= LONGEST_RACE or self._is_behind(i, _DECISIVE)

    def _is_behind(self, i: int, standard_errors: float) -> bool:
        a, b = sorted((self.lanes[i], self.lanes[self.leader]))
        noise = math.sqrt(self.gap_noise.get((a, b), 0.0))
        return self.loss[i] - min(self.loss) > standard_errors * noise
