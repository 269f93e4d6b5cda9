"""The test of P(y given x)."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..rows.buffer import FEATURES, LABEL, Row, is_counter
from . import dependence
from .alternatives import SHIFTS
from .concept_bets import ConceptBets
from .evidence import onset_of
from .model import BAND_BITS, MOST_CLASSES, is_numeric
from .watch import Watch

_FITTED_SHARE = 0.55  # Of the buffered rows. The rest start the reference.
_CLASS_LANES = [0, 1]  # Most labels flip; a quarter of them do.
_NUMERIC_LANES = [len(SHIFTS), len(SHIFTS) + 1]  # The residuals widen a lot; somewhat.


@dataclass(slots=True)
class ConceptWatch(Watch):
    STRIDE = 32
    SHORT_STRIDE = 4
    MOST_ROWS = 4096

    target: str = "auto"
    fitted_width: int = 0
    bets: ConceptBets | None = None

    def add(self, values: Row, label: float, position: int) -> bool:
        history = self.history
        packed = history.pack(*values + (label, position))
        history.data += packed
        if self.bets is None:
            self.age += 1
            return self.age >= self.review_at
        # As doubles: a float32 or a huge int would compare with the edges unlike its stored form.
        place = self.bets.model.place(history.unpack(packed), label)
        return self._step(place, place >> BAND_BITS)

    def _is_outdated(self) -> bool:
        assert self.bets
        if Watch._is_outdated(self):
            return True
        if self.age - self.fitted_at < self.capacity:
            return False
        classes, counts = self.bets.model.classes, self.bets.counts
        has_new_classes = classes is not None and len(classes) < MOST_CLASSES
        has_new_classes = has_new_classes and counts[:, -1].sum() > 0.005 * counts.sum()
        return has_new_classes or self.history.width > self.fitted_width

    def _fit(self, rows: Array) -> int:
        columns, n_fitted = rows.T.copy(), int(len(rows) * _FITTED_SHARE)
        varies = (columns[FEATURES, :n_fitted] != columns[FEATURES, :1]).any(axis=1)
        features = np.flatnonzero(varies & ~is_counter(columns[FEATURES]))
        numeric = self.target == "numeric" or (self.target == "auto" and is_numeric(columns[LABEL]))
        self.bets = ConceptBets.fit(columns, n_fitted, features, numeric)
        self.fitted_width = self.history.width
        self._learn_from(columns, len(rows) - n_fitted)
        return len(rows) - n_fitted

    def _learn(self, new_rows: int) -> None:
        self._learn_from(self.history.last(max(new_rows, dependence.ROWS)).T.copy(), new_rows)

    def _learn_from(self, columns: Array, new_rows: int) -> None:
        assert self.bets
        bets = self.bets
        series, locations = bets.count(columns, new_rows)
        inflations = self._inflation(series, np.arange(len(series)))
        least = dependence.through_features(locations, float(bets.score_sums[0, -1]))
        inflations = np.maximum(inflations, least)
        bets.price(float(inflations.max()), self.budget)
        # Where the class balance wanders, the overall rate of surprises is steadier, though less
        # steady than it looks over a few rows.
        steadiest = inflations.max() if bets.model.classes is None else inflations[0]
        overall = float(np.sqrt(steadiest * inflations.max()))
        self._set_bets(bets.weights, bets.everywhere(self._lanes, overall, self.budget))

    @property
    def _lanes(self) -> list[int]:
        return _NUMERIC_LANES if self.bets and self.bets.model.classes is None else _CLASS_LANES

    def onset(self) -> int:
        assert self.bets
        columns = self.history.last(self.history.size).T.copy()
        places = self.bets.model.places(columns)
        return onset_of(self.bets.gains(self.leading_bet(self._lanes), columns, places))

    def divergence(self, n_rows: int) -> float:
        assert self.bets
        return self.bets.divergence(self._places(self.history.last(n_rows)))

    def _places(self, rows: Array) -> Array:
        assert self.bets
        return self.bets.model.places(rows.T.copy())

    def _slots(self, places: Array) -> Array:
        return places >> BAND_BITS

    def _rows_at_once(self) -> int:
        assert self.bets
        return self.bets.rows_at_once(self.STRIDE)

    def _evidence(self, rows: Array, places: Array) -> Array:
        assert self.bets
        return self.bets.evidence(rows.T.copy(), places, self.stride)
