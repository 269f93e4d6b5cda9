"""The life cycle of one sequential test: warm up, bet on blocks of rows, review the bets."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ..arrays import Array, first_true
from ..rows.buffer import Buffer
from . import dependence
from .evidence import UNIT, compound, cusum

WARM_UP = 128
WARNING_LEVEL = 0.7  # A warning is this share of the way to the threshold, in log wealth.
_SUSPICION_LEVEL = 0.55  # From here on, a review waits.
_AMPLE_REFERENCE = 4096
_LONGEST_REVIEW_GAP = 8192
_LOWEST_ALERT = 2000.0  # Weak bets often hold less than this by chance.
_LANE_SHARE = 0.1  # Of the budget, for each of the tripwire's two lanes.


def _empty() -> Array:
    return np.empty(0, np.float32)


@dataclass(slots=True)
class Watch(ABC):
    """Watches one concept, from its first row to the alarm that ends it.

    All bets are settled once every `STRIDE` rows. A tripwire settles two bold ones on every row,
    so that a large change need not wait for the block to end. `wealth` is in rows: on an
    unchanged stream its total grows by at most 1 a row, and `budget` is where it raises an alarm.
    """

    STRIDE: ClassVar[int]
    SHORT_STRIDE: ClassVar[int]
    MOST_ROWS: ClassVar[int]

    budget: float
    history: Buffer
    record: Array  # Of dependence. It outlives the concept.
    age: int = 0
    stride: int = 0
    reviewed_at: int = 0
    review_at: int = WARM_UP
    fitted_at: int = 0
    reference_size: int = 0
    wealth: Array = field(default_factory=_empty)
    stakes: Array = field(default_factory=_empty)
    total: float = 0.0
    places: list[int] = field(default_factory=list)  # Of the rows in the open block.
    lane_gains: Array = field(default_factory=_empty)  # (2, slots), or empty without a tripwire.
    first_lane: int = 0
    second_lane: int = 0
    _gains: list[list[int]] = field(init=False)
    _lane_warning: int = field(init=False)
    _lane_limit: int = field(init=False)
    _warning: float = field(init=False)
    _alert: float = field(init=False)

    def __post_init__(self) -> None:
        self._gains = self.lane_gains.T.tolist() or [[0, 0]]
        self._warning = self.budget**WARNING_LEVEL
        self._alert = max(self._warning, _LOWEST_ALERT)
        self.stride = self.stride or self.STRIDE
        self._lane_warning = int(math.log(self._warning / _LANE_SHARE) * UNIT)
        self._lane_limit = int(math.log(self.budget / _LANE_SHARE) * UNIT)

    @abstractmethod
    def _fit(self, rows: Array) -> int:
        """Choose the cells from the buffered rows, start their reference, and return its size."""

    @abstractmethod
    def _learn(self, new_rows: int) -> None:
        """Add the newest buffered rows to the reference."""

    @abstractmethod
    def _evidence(self, rows: Array, places: Array) -> Array:
        """Every bet's evidence from each block of rows."""

    @abstractmethod
    def onset(self) -> int:
        """Which buffered row the leading bet takes for the first of a new concept."""

    @abstractmethod
    def divergence(self, n_rows: int) -> float:
        """How far the newest rows are from the reference, in nats."""

    def _places(self, rows: Array) -> Array:
        """Where rows fall, for watches that have a tripwire."""
        return np.zeros(len(rows), np.intp)

    def _slots(self, places: Array) -> Array:
        return places

    def _rows_at_once(self) -> int:
        return max((1 << 17) // max(len(self.wealth), 1), 1) * self.STRIDE

    def _is_outdated(self) -> bool:
        """Whether the cells are worth fitting again."""
        return self.age >= self._next_fit

    @property
    def _next_fit(self) -> int:
        """The age at which so many more rows are buffered that the cells will be better."""
        if self.fitted_at >= self.capacity:
            return sys.maxsize
        return 3 * self.fitted_at if 5 * self.fitted_at < self.capacity else self.capacity

    @property
    def capacity(self) -> int:
        """The number of buffered rows: fewer when they are very wide."""
        return min(self.MOST_ROWS, max((1 << 20) // self.history.width // 128 * 128, 512))

    @property
    def tripwire(self) -> float:
        """The wealth of the better lane."""
        return _LANE_SHARE * math.exp(max(self.first_lane, self.second_lane) / UNIT)

    @property
    def statistic(self) -> float:
        return max(self.total, self.tripwire) if self.fitted_at else 0.0

    @property
    def is_warning(self) -> bool:
        lane = max(self.first_lane, self.second_lane)
        return self.total > self._warning or lane > self._lane_warning

    @property
    def has_changed(self) -> bool:
        lane = max(self.first_lane, self.second_lane)
        return self.total > self.budget or lane > self._lane_limit

    def leading_bet(self, lanes: Sequence[int] = ()) -> int:
        """The richest bet, given which bets the tripwire's lanes follow."""
        if lanes and self.tripwire > self.total:
            return lanes[self.second_lane > self.first_lane]
        return int(self.wealth.argmax())

    def _inflation(self, series: Array, groups: Array) -> Array:
        """The dependence of series that end at the latest row. `groups` index the record."""
        known = self.record
        self.record = dependence.blank_record(max(groups.max() + 1, len(known)), series.shape[1])
        self.record[: len(known), : known.shape[1]] = known
        new_rows = self.age - self.reviewed_at
        inflation, self.record[groups] = dependence.inflation(series, self.record[groups], new_rows)
        return inflation

    def _set_bets(self, weights: Array, lanes: Array | None = None) -> None:
        """Stake each block's share of the budget. `lanes` is the tripwire's evidence by slot."""
        share = 1.0
        if lanes is not None:
            share -= 2 * _LANE_SHARE
            self.lane_gains = (lanes * UNIT).astype(np.int32)
            self._gains = self.lane_gains.T.tolist()
        self.stakes = (weights * (share * self.stride)).astype(np.float32)

    def _step(self, place: int, slot: int) -> bool:
        """Count a row that is already buffered. True says to look at `statistic` and `review`."""
        self.places.append(place)
        first, second = self._gains[slot]
        first += self.first_lane
        second += self.second_lane
        self.first_lane = first if first > 0 else 0
        self.second_lane = second if second > 0 else 0
        self.age = age = self.age + 1
        if age % self.stride:
            return first > self._lane_warning or second > self._lane_warning
        self._settle(self.history.last(self.stride), np.array(self.places), age - self.stride)
        self.places.clear()
        self.history.keep_last(self.capacity + age % self.STRIDE)
        return self.is_warning or age >= self.review_at

    def _settle(self, rows: Array, places: Array, age: int) -> int:
        """Settle whole blocks that start at `age`, and return how many rows that took.

        It stops after a block that raises an alarm or changes the stride.
        """
        wealth = compound(self.wealth, self.stakes, self._evidence(rows, places))
        stride, taken = self.stride, 0
        for total in np.add.reduce(wealth, axis=1).tolist():
            taken += stride
            if not (age + taken) % self.STRIDE:
                self.stride = self.SHORT_STRIDE if total > self._alert else self.STRIDE
            if total > self.budget or self.stride != stride:
                break
        if self.stride != stride:
            self.stakes = self.stakes * (self.stride / stride)
        self.wealth, self.total = wealth[taken // stride - 1].copy(), total
        return taken

    def add_many(self, rows: Array) -> int:
        """Add rows, at most up to the next review or an alarm, and return how many."""
        rows = rows[: self.review_at - self.age]
        if self.fitted_at:
            rows = rows[: self._test(rows)]
        self.age += len(rows)
        kept = self.capacity + self.age % self.STRIDE
        self.history.keep_last(max(kept - len(rows), 0))
        self.history.extend(rows[-kept:])
        return len(rows)

    def _test(self, rows: Array) -> int:
        """What `_step` does, for many rows. Returns how many there are up to an alarm."""
        places, taken = self._places(rows), len(rows)
        if self.lane_gains.size:
            gains = self.lane_gains.take(self._slots(places), axis=1)
            lanes = cusum([self.first_lane, self.second_lane], gains)
            tripped = first_true(np.maximum(*lanes) > self._lane_limit)
            taken = taken if tripped is None else tripped + 1

        waiting = len(self.places)
        if waiting:
            rows = np.concatenate([self.history.last(waiting), rows[:taken]])
            places = np.concatenate([self.places, places[:taken]])
        settled = 0
        while (left := (waiting + taken - settled) // self.stride * self.stride) > 0:
            is_calm = self.stride == self.STRIDE
            end = settled + min(left, self._rows_at_once() if is_calm else 4 * self.STRIDE)
            age = self.age - waiting + settled
            with np.errstate(over="ignore"):  # Only in blocks past an alarm.
                settled += self._settle(rows[settled:end], places[settled:end], age)
            if self.total > self.budget:
                taken = settled - waiting
        self.places = places[settled : waiting + taken].tolist()
        if self.lane_gains.size:
            self.first_lane, self.second_lane = lanes[:, taken - 1].tolist()
        return taken

    def review(self) -> None:
        """When due, extend the reference, and now and then fit the cells again."""
        if self.age < self.review_at:
            return
        if self.fitted_at and self.statistic > self.budget**_SUSPICION_LEVEL:
            # These rows may be the start of a new concept, so keep them out of the reference.
            self.review_at = self.age + WARM_UP
            return
        if not self.fitted_at or self._is_outdated():
            self.stride = self.STRIDE
            self.reference_size = self._fit(self.history.last(self.capacity))
            self.fitted_at = self.age
            self.wealth = np.zeros_like(self.stakes)
            self.total, self.first_lane, self.second_lane = 0.0, 0, 0
        else:
            new_rows = min(self.age - self.reviewed_at, self.capacity)
            self._learn(new_rows)
            self.reference_size += new_rows
        self.reviewed_at = self.age
        # Double the reference each time, and while it is small, let no row slip out of the buffer.
        longest = self.capacity if self.reference_size < _AMPLE_REFERENCE else _LONGEST_REVIEW_GAP
        gap = min(max(self.reference_size // 64 * 64, WARM_UP), longest)
        self.review_at = min(self.age + gap, self._next_fit)
