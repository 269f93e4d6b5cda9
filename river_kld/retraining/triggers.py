"""Two small change detectors on a model's mistakes. They add experts, and raise no alarm.

A wrong guess costs only time, so they fire far more readily than a drift detector would.
"""

import math
from dataclasses import dataclass

_RAREST = 0.002  # The error rate is taken to be at least this far from 0 and 1.

_USUAL_RATE, _RECENT_RATE, _STAKE = 1 / 500, 0.15, 0.4
_CLEAR = math.exp(4)  # Independent mistakes keep a fair bet this rich for under 2% of the time.
_RICHEST = math.exp(8)  # So that calm is noticed within some hundred rows.

_CUSUM_RATE, _WORSE_ODDS, _CUSUM_THRESHOLD = 1 / 100, 3.0, math.exp(2)


@dataclass(slots=True)
class ErrorRuns:
    """A test martingale that mistakes follow mistakes, as when a stream moves under the model."""

    STORED = "rows usual recent wealth"

    rows: int = 0
    usual: float = 0.5
    recent: float = 0.5
    wealth: float = 1.0

    @property
    def are_clear(self) -> bool:
        return self.wealth > _CLEAR

    def add(self, is_wrong: bool) -> bool:
        """Returns `are_clear`. Every row comes through here, so it is kept to arithmetic."""
        usual, recent, wealth = self.usual, self.recent, self.wealth
        self.rows = rows = self.rows + 1
        rate = _USUAL_RATE if rows > 500 else 1 / (rows + 2)
        stake = _STAKE * (recent - usual) if recent > usual else 0.0
        if is_wrong:
            wealth *= 1.0 + stake / usual
            self.wealth = wealth if wealth < _RICHEST else _RICHEST
            self.usual = usual + (1.0 - _RAREST - usual) * rate
            self.recent = recent + (1.0 - recent) * _RECENT_RATE
        else:
            wealth *= 1.0 - stake / (1.0 - usual)
            self.wealth = wealth if wealth > 1.0 else 1.0
            self.usual = usual + (_RAREST - usual) * rate
            self.recent = recent - recent * _RECENT_RATE
        return wealth > _CLEAR


@dataclass(slots=True)
class ErrorCusum:
    """A CUSUM (Page, 1954) with a low threshold. It says when to add the next short memory."""

    STORED = "usual wealth rows"

    usual: float
    wealth: float = 1.0
    rows: int = 0

    def add(self, is_wrong: bool) -> int:
        """The length of the run of mistakes that this row completes, or 0."""
        self.usual += (is_wrong - self.usual) * _CUSUM_RATE
        usual = min(max(self.usual, _RAREST), 0.9)
        wealth = self.wealth * _WORSE_ODDS**is_wrong / (1 + usual * (_WORSE_ODDS - 1))
        rows = self.rows + 1
        self.wealth, self.rows = (wealth, rows) if 1 < wealth <= _CUSUM_THRESHOLD else (1.0, 0)
        return rows if wealth > _CUSUM_THRESHOLD else 0
