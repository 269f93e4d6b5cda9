"""Bets that P(y given x) has changed: every alternative, in every region."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..arrays import Array, inner
from . import alternatives, dependence
from .evidence import charge, divergence, moments, rounded, worth
from .model import BAND_BITS, N_BANDS, CellModel
from .regions import CELL, Regions
from .tree import BAND

_FITTED_ROW_WEIGHT = 0.5  # The rows that chose the cells make them look purer than they are.
_MIX_ROWS = 512
_MEMBERS_AT_ONCE = 1 << 17


@dataclass(slots=True)
class ConceptBets:
    """A row in region `r` with slot `s` gives bet `(r, a)` the evidence `table[s, a] - cost[r, a]`.

    A slot is a cell and an outcome. Each score averages 1 within every cell, so a move in P(x)
    between cells earns nothing. Where the model is off and a score averages more than 1 in a
    region, `cost` takes that back. Those averages come from rows that the model never saw.
    """

    model: CellModel
    regions: Regions
    counts: Array
    scores: Array  # By slot. Like `table`, it ends with a column of ones.
    score_sums: Array  # By region. The last column counts the rows.
    variance: Array
    nats_per_row: Array
    inflation: float = 1.0
    table: Array = field(default_factory=lambda: np.empty(0))
    cost: Array = field(default_factory=lambda: np.empty(0))
    weights: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def fit(cls, columns: Array, n_fitted: int, features: Array, numeric: bool) -> Self:
        """Choose the cells on the first rows. `count` must follow, with the rest."""
        model = CellModel.fit(columns[:, :n_fitted].copy(), features, numeric)
        places = model.places(columns)
        counts = count_slots(model, places[:n_fitted]) * _FITTED_ROW_WEIGHT
        has_bands = len(model.additive.columns) > 0
        regions = Regions.fit(columns[:, :n_fitted], features, len(counts), has_bands)
        nothing = np.zeros(1)
        bets = cls(model, regions, counts, nothing, nothing, nothing, nothing)
        scores = bets._scores()
        bets.scores = _by_slot(scores)

        # What each bet can expect, by the mix of cells in its region. That needs few rows.
        sample = slice(-_MIX_ROWS, None)
        located = bets._located(columns[:, sample].copy(), places[sample])
        by_cell = _by_slot(np.concatenate(moments(scores, bets.shares()), axis=1))
        sums = bets._sums(located, by_cell.take(located[CELL].astype(np.intp), axis=0))
        expected = (sums + sums[0] / sums[0, -1]) / (sums[:, -1:] + 1)
        bets.variance, bets.nats_per_row = np.split(expected[:, :-1].astype(np.float32), 2, axis=1)
        return bets

    def shares(self) -> Array:
        """The reference: each cell's distribution of outcomes."""
        prior = np.full(self.model.n_outcomes, min(0.5, self.model.n_outcomes**-0.5))
        if self.model.classes is not None:
            prior[-1] *= 0.1
        smoothed = self.counts + prior
        shares: Array = smoothed / smoothed.sum(axis=1, keepdims=True)
        return shares

    def _scores(self) -> Array:
        shares = self.shares()
        if self.model.classes is None:
            scores = alternatives.shifts_and_spreads(alternatives.normal_scores(shares))
        else:
            scores = alternatives.class_changes(shares)
        return alternatives.averaging_one(scores, shares)

    def count(self, columns: Array, new_rows: int) -> tuple[Array, Array]:
        """Add the last `new_rows` to the reference. Returns the latest residuals and locations."""
        places = self.model.places(columns)
        new = places[-new_rows:]
        # Each row is scored by the reference from before it, as the rows to come will be.
        located = self._located(columns[:, -new_rows:], new)
        by_row = self.scores.take(new >> BAND_BITS, axis=0)
        self.score_sums = self.score_sums + self._sums(located, by_row)
        self.counts = self.counts + count_slots(self.model, new)
        self.scores = _by_slot(self._scores())
        latest = places[-dependence.ROWS :]
        cells_and_bands = self._located(np.empty((2, len(latest))), latest)
        return self._residuals(latest), cells_and_bands

    def price(self, inflation: float, budget: float) -> None:
        """Set the bets by the reference as it now stands."""
        self.inflation = inflation
        self.table = rounded(np.log(self.scores) / self.inflation)
        self.table[:, -1] = 1

        n = self.score_sums[:, -1:]
        excess = np.log(np.maximum(self.score_sums[:, :-1] / np.maximum(n, 1), 1)) / self.inflation
        self.cost = rounded(excess + charge(self.variance, self.nats_per_row, n, inflation, budget))
        gain = (self.nats_per_row / self.inflation - self.cost) * n / n[0]
        stakes = worth(gain) * self.regions.weights[:, None]
        self.weights = (stakes / stakes.sum()).ravel()

    def everywhere(self, chosen: list[int], inflation: float, budget: float) -> Array:
        """The evidence by slot of some bets on the whole space, at another inflation."""
        n = self.score_sums[0, -1]
        fair = self.scores[:, chosen] / np.maximum(self.score_sums[0, chosen] / n, 1)
        cost = charge(self.variance[0, chosen], self.nats_per_row[0, chosen], n, inflation, budget)
        return rounded(np.log(fair) / inflation - cost).T

    def _sums(self, located: Array, by_row: Array) -> Array:
        """The sums of `by_row` over the rows of each region."""
        step, sums = self.rows_at_once(128), np.zeros((len(self.regions.weights), by_row.shape[1]))
        for start in range(0, len(by_row), step):
            members = self.regions.members(located[:, start : start + step])
            sums += inner(members, by_row[start : start + step].T)
        return sums

    def _residuals(self, places: Array) -> Array:
        """Series that dependence would show in: how surprising each outcome is, and which way."""
        shares = self.shares()
        rank = np.broadcast_to(np.linspace(0, 1, shares.shape[1]), shares.shape)
        tables = np.stack([shares, rank, np.square(rank - 0.5)])
        tables = tables - (tables * shares).sum(axis=2, keepdims=True)
        series: Array = tables.reshape(len(tables), -1).take(places >> BAND_BITS, axis=1)
        return series[:, None]

    def _located(self, columns: Array, places: Array) -> Array:
        """Overwrites the last two columns with each row's cell and band."""
        columns[CELL] = places // (self.model.n_outcomes << BAND_BITS)
        columns[BAND] = places & (N_BANDS - 1)
        return columns

    def rows_at_once(self, stride: int) -> int:
        """How many rows to pass to `evidence` for its work to stay in the processor's cache."""
        return max(_MEMBERS_AT_ONCE // len(self.regions.weights) // stride, 1) * stride

    def evidence(self, columns: Array, places: Array, stride: int) -> Array:
        """Every bet's evidence from each block of `stride` rows. Overwrites two of `columns`."""
        members = self.regions.members(self._located(columns, places))
        by_row = self.table.take(places >> BAND_BITS, axis=0)
        blocks = len(places) // stride
        by_block = members.reshape(-1, blocks, stride).transpose(1, 0, 2)
        sums = by_block @ by_row.reshape(blocks, stride, -1)
        evidence: Array = (sums[..., :-1] - sums[..., -1:] * self.cost).reshape(blocks, -1)
        return evidence

    def gains(self, bet: int, columns: Array, places: Array) -> Array:
        """One bet's evidence from each row."""
        region, alternative = divmod(bet, self.cost.shape[1])
        inside = self.regions.only(region).members(self._located(columns, places))[-1]
        nats = self.table[places >> BAND_BITS, alternative] - self.cost[region, alternative]
        gains: Array = nats * inside
        return gains

    def divergence(self, places: Array) -> float:
        """The mean over these rows' cells of how far their outcomes are from the reference."""
        counts = count_slots(self.model, places)
        return float(divergence(counts, self.shares()) @ counts.sum(axis=1) / len(places))


def count_slots(model: CellModel, places: Array) -> Array:
    counts = np.bincount(places >> BAND_BITS, minlength=model.tree.n_leaves * model.n_outcomes)
    return counts.reshape(-1, model.n_outcomes)


def _by_slot(table: Array) -> Array:
    """One row for each slot (or cell) of a table, ending in a 1 that counts the rows."""
    table = table.reshape(-1, table.shape[-1])
    return np.concatenate([table, np.ones((len(table), 1))], axis=1, dtype=np.float32)
