"""How much of each bet's evidence to believe, where rows are not independent after all."""

import math
from collections.abc import Callable

import numpy as np

from ..engine.state import BETS, Record
from ..numerics.arrays import Array
from ..numerics.bins import count_bins
from ..numerics.compiled import compiled, pasted

_SIZES = np.array([2, 8, 32, 128, 512])  # Of the blocks in which weights are summed.
_FEWEST_BLOCKS = 8
_LIFETIME = 30  # Nats, within which a bet is won or lost.
_LOWEST_PEAK = 3.3  # Nats. Any bet may have reached this much.
_WEAKEST = 0.004


_BY_SIZE = "f4", (len(_SIZES) + 1, BETS)
# What `clustering` finds for one channel, and then its working.
_CLUSTERING = np.dtype(
    [
        ("significance", "f8"),  # The most that blocks resemble the next, in standard errors.
        ("ratios", *_BY_SIZE),  # The blocks' variance over that of independent rows, at the least.
        # A float32 would leave a constant weight with a constant residual, which is clustering.
        *((name, "f8", BETS) for name in ("means", "variances")),
        *((name, *_BY_SIZE) for name in ("block", "last", "squares", "products", "spreads")),
    ]
)


def clustering(weights: Array, found: Array) -> Array:
    """One record each, from (channel, outcome, bet) weights and (channel, row) outcomes."""
    out = np.zeros(len(found), _CLUSTERING)
    _measure(np.ascontiguousarray(weights), np.ascontiguousarray(found), out)
    return out


@compiled
def _measure(weights: Array, found: Array, out: Array) -> None:
    for channel in range(len(found)):
        _moments(weights[channel], found[channel], out[channel])
        _block_moments(weights[channel], found[channel], out[channel])
        _conclude(found.shape[1], out[channel])


@pasted
def _moments(table: Array, found: Array, out: Record) -> None:
    for row in range(len(found)):
        weights = table[found[row]]
        for bet in range(BETS):
            weight = np.float64(weights[bet])
            out.means[bet] += weight
            out.variances[bet] += weight * weight
    for bet in range(BETS):
        out.means[bet] = out.means[bet] / len(found) if len(found) else 1
        out.variances[bet] = out.variances[bet] / max(len(found), 1) - out.means[bet] ** 2


@pasted
def _block_moments(table: Array, found: Array, out: Record) -> None:
    """For each size, three sums over blocks: squared, times the last block, and that squared."""
    for end in range(2, len(found) + 1, 2):
        first, second = table[found[end - 2]], table[found[end - 1]]
        for bet in range(BETS):
            out.block[0, bet] = first[bet] + second[bet] - np.float32(2 * out.means[bet])
        level = 0
        while level < len(_SIZES) and not end & (_SIZES[level] - 1):
            for bet in range(BETS):
                block = out.block[level, bet]
                product = block * out.last[level, bet]
                out.squares[level, bet] += block * block
                out.products[level, bet] += product
                out.spreads[level, bet] += product * product
                out.block[level + 1, bet] += block
                out.last[level, bet], out.block[level, bet] = block, 0
            level += 1


@pasted
def _conclude(n: int, out: Record) -> None:
    for level in range(len(_SIZES)):
        n_blocks = n // _SIZES[level]
        for bet in range(BETS if n_blocks >= _FEWEST_BLOCKS else 0):
            squares = out.squares[level, bet]
            # Between two rare outcomes every product is small and positive, so `spreads` won't do.
            error = math.sqrt(max(out.spreads[level, bet], squares / n_blocks * squares)) + 1e-4
            out.significance = max(out.significance, out.products[level, bet] / error)
            ratio = squares / (_SIZES[level] * n_blocks * (out.variances[bet] + 1e-6))
            out.ratios[level, bet] = ratio / (1 + math.sqrt(2 / n_blocks))  # One error lower.


def powers_and_drifts(weights: Array, found: Array, measured: Array) -> tuple[Array, Array]:
    """One over each bet's long-run variance, and the nats that it loses a row without that."""
    shares = (count_bins(found, weights.shape[1]) / max(found.shape[1], 1)).astype(np.float32)
    drifts = np.maximum(np.log(measured["means"]) - (shares[:, None] @ np.log(weights))[:, 0], 1e-5)
    inflation = np.ones(drifts.shape)
    # A bold bet is won or lost within a few rows, and slower swings are nothing to it.
    for size, ratio in zip(_SIZES, measured["ratios"].transpose(1, 0, 2)):
        inflation = np.maximum(inflation, ratio * (size * drifts <= _LIFETIME * inflation))
    return 1 / inflation, drifts


def replay_tempered(
    accounts: Array,
    powers: Array,
    drifts: Array,
    allowance: Array,
    n_rows: int,
    replay: Callable[[Array], None],
) -> None:
    """Replay the reference, lowering the powers until its highest peaks are unremarkable.

    `accounts` is (group, member), a group's members share their powers, and `replay` settles some
    groups afresh. On independent rows a peak is about the log of the number of rows. Each
    group's may be `allowance` nats more.
    """
    stakes, groups = np.maximum(accounts["stakes"], 1e-30), np.arange(len(accounts))
    highest = np.maximum(math.log((n_rows + 1) * accounts.shape[1]) + allowance, _LOWEST_PEAK)
    for _ in range(4):
        accounts["power"][groups] = powers[groups, None]
        accounts["is_tempered"][groups] = powers[groups].min(axis=1, keepdims=True) < 1
        replay(groups)
        # A bet that loses little piles up its stakes, and tempering would only add to that.
        piled = 1 - np.log(powers * drifts + accounts["fade"][:, :1] + 1 / (n_rows + 1))
        peaks = np.log(np.maximum(accounts["peak"] / stakes, 1).max(axis=1))
        excess = peaks / np.maximum(highest[:, None], piled)
        groups = np.flatnonzero(excess.max(axis=1) >= 1.15)
        if not len(groups):
            break
        powers = (powers / np.maximum(excess, 1)).clip(_WEAKEST)
