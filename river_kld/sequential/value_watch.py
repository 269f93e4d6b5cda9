"""The test of a single number or error bit."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from .bins import Bins
from .evidence import onset_of
from .histograms import HistogramBets
from .watch import Watch

LEVELS = np.array([0.005, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94, 0.98, 0.995])
_LEARNING_ROWS = 800
_LANES = [0, 1]  # The largest shift up, and down.


@dataclass(slots=True)
class ValueWatch(Watch):
    STRIDE = 32
    SHORT_STRIDE = 4
    MOST_ROWS = 768

    bins: Bins | None = None
    bets: HistogramBets | None = None
    _edges: list[float] = field(init=False)

    def __post_init__(self) -> None:
        Watch.__post_init__(self)
        self._edges = self.bins.edges[0].tolist() if self.bins else []

    def add(self, value: float) -> bool:
        history = self.history
        history.data += history.pack(value)
        if not self._edges:
            self.age += 1
            return self.age >= self.review_at
        place = bisect_left(self._edges, value)
        return self._step(place, place)

    def _fit(self, rows: Array) -> int:
        self.bins = Bins.fit(rows.T, LEVELS, max_frequent=4)
        self.bets = HistogramBets.over(self.bins)
        self._edges = self.bins.edges[0].tolist()
        self._learn(len(rows))
        return len(rows)

    def _learn(self, new_rows: int) -> None:
        assert self.bets
        codes = self._places(self.history.last(self.capacity))[None]
        self.bets.count(codes[:, -new_rows:])
        self.bets.price(self._inflation(self.bets.series(codes), np.arange(1)), self.budget)
        self._set_bets(self.bets.weights, self.bets.table[0].T[_LANES])

    def onset(self) -> int:
        assert self.bets
        codes = self._places(self.history.last(self.history.size))[None]
        return onset_of(self.bets.gains(self.leading_bet(_LANES), codes))

    def divergence(self, n_rows: int) -> float:
        assert self.bets
        return float(self.bets.divergences(self._places(self.history.last(n_rows))[None])[0])

    def direction(self) -> int:
        """1 if the values have risen since the onset, -1 if they have fallen, and else 0."""
        assert self.bets
        changed = self._places(self.history.last(self.history.size - self.onset()))
        positions, shares = self.bets.positions()[0], self.bets.shares()[0]
        centred = positions - positions @ shares
        z = centred[changed].sum() / np.sqrt(len(changed) * (centred**2 @ shares) + 1e-9)
        return int(np.sign(z)) if abs(z) > 2.5 else 0

    def is_learning_curve(self) -> bool:
        """Whether this is a stream of error bits whose change began while a model is young."""
        if self.age - self.history.size >= _LEARNING_ROWS:
            return False
        values = self.history.last(self.history.size)
        onset = self.age - len(values) + self.onset()
        return onset < _LEARNING_ROWS and bool(((values == 0) | (values == 1)).all())

    def _places(self, rows: Array) -> Array:
        assert self.bins
        places: Array = self.bins.codes(rows.T)[0]
        return places

    def _evidence(self, rows: Array, places: Array) -> Array:
        assert self.bets
        return self.bets.evidence(places, self.stride)
