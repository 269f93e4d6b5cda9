"""Keeps the score among the models that compete after an alarm."""

import math
from dataclasses import dataclass, field
from typing import Any

CURRENT, FRESH, REHEARSING, RECALLED = range(4)  # The lanes.

LONGEST_RACE = 5000  # Rows.
_GRACE = 3000  # Rows for which a model that started from nothing cannot lose.
_SHORT_MEMORY = 1 - 1 / 150  # For the vote, which should follow the lead closely.
_LONG_MEMORY = 1 - 1 / 600  # For the verdict, which should not follow luck.
_DECISIVE = 6.0  # Standard errors. The test is made on every row, so the bar is high.


@dataclass(slots=True)
class Race:
    """`lanes` lists the lanes that are still in, and the other lists follow its order."""

    models: list[Any]
    lanes: list[int]
    rows: int = 0
    recent_loss: list[float] = field(default_factory=list)
    loss: list[float] = field(default_factory=list)
    recent_noise: float = 0.0
    gap_noise: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.loss:
            self.recent_loss, self.loss, self.gap_noise = (
                [0.0] * len(self.lanes) for _ in range(3)
            )

    def score(self, losses: list[float]) -> None:
        """Record each model's loss on one row, from before it learned that row."""
        self.rows += 1
        leading, spread = losses[self.leader], max(losses) - min(losses)
        self.recent_noise = self.recent_noise * _SHORT_MEMORY**2 + spread * spread
        for i, loss in enumerate(losses):
            self.recent_loss[i] = self.recent_loss[i] * _SHORT_MEMORY + loss
            self.loss[i] = self.loss[i] * _LONG_MEMORY + loss
            gap = loss - leading
            self.gap_noise[i] = self.gap_noise[i] * _LONG_MEMORY**2 + gap * gap

    @property
    def leader(self) -> int:
        return self.loss.index(min(self.loss))

    def weights(self) -> list[float]:
        """Each model's say in a prediction: a Gaussian in the standard errors that it is behind."""
        best, noise = min(self.recent_loss), math.sqrt(self.recent_noise) or 1.0
        weights = [math.exp(-(((loss - best) / noise) ** 2) / 2) for loss in self.recent_loss]
        total = sum(weights)
        return [weight / total for weight in weights]

    def drop_losers(self) -> None:
        leader = self.leader
        for i in reversed([i for i in range(len(self.lanes)) if self._has_lost(i, leader)]):
            for each in (self.models, self.lanes, self.recent_loss, self.loss, self.gap_noise):
                del each[i]

    def _has_lost(self, i: int, leader: int) -> bool:
        if i == leader or (self.lanes[i] in (FRESH, REHEARSING) and self.rows < _GRACE):
            return False
        behind = self.loss[i] - self.loss[leader]
        return self.rows >= LONGEST_RACE or behind > _DECISIVE * math.sqrt(self.gap_noise[i])
