"""How much of each bet's evidence to believe, where rows are not independent after all."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..compiled import compiled
from ..tables import BETS

_SIZES = np.array([2, 8, 32, 128, 512])  # Of the blocks in which weights are summed.
_FEWEST_BLOCKS = 8
_LIFETIME = 30  # Nats, within which a bet is won or lost.
_LOWEST_PEAK = 3.3  # Nats. Any bet may have reached this much.
_WEAKEST = 0.004


class Clustering(NamedTuple):
    powers: Array  # (channel, bet): one over the long-run variance of the bet's weights.
    significance: Array  # By channel: the most that blocks resemble the next, in standard errors.
    drifts: Array  # (channel, bet): the nats that it loses a row, untempered.


@compiled
def _block_moments(table: Array, found: Array, sizes: Array, scratch: Array, out: Array) -> None:
    """For each size, three sums over blocks: squared, times the last block, and that squared.

    `table` is (channel, outcome, bet), `found` (channel, row) and `out` (channel, size, 3, bet).
    """
    this, last = scratch[0], scratch[1]
    for channel in range(len(found)):
        for index in range(len(sizes)):
            size, sums = sizes[index], out[channel, index]
            for block in range(found.shape[1] // size):
                for bet in range(BETS):
                    this[bet], last[bet] = 0, this[bet] if block else 0
                for row in range(block * size, (block + 1) * size):
                    weights = table[channel, found[channel, row]]
                    for bet in range(BETS):
                        this[bet] += weights[bet]
                for bet in range(BETS):
                    product = this[bet] * last[bet]
                    sums[0, bet] += this[bet] * this[bet]
                    sums[1, bet] += product
                    sums[2, bet] += product * product


def clustering(weights: Array, found: Array, counts: Array) -> Clustering:
    """From (channel, outcome, bet) weights, (channel, row) outcomes and their counts."""
    n, inflation = found.shape[1], np.ones((len(found), BETS))
    sizes = _SIZES[n >= _SIZES * _FEWEST_BLOCKS]
    if not len(sizes):
        return Clustering(inflation, np.zeros(len(found)), 0 * inflation)
    shares = (counts / n)[:, None].astype(np.float32)
    means = shares @ weights
    centred, sums = weights - means, np.zeros((len(found), len(sizes), 3, BETS), np.float32)
    _block_moments(centred, np.ascontiguousarray(found), sizes, np.zeros((2, BETS), "f4"), sums)
    squares, products, spreads = sums.transpose(2, 0, 1, 3)
    n_blocks = (n // sizes)[:, None]
    # Between two rare outcomes every product is small and positive, so `spreads` alone won't do.
    errors = np.sqrt(np.maximum(spreads, squares**2 / n_blocks)) + 1e-4
    ratios = squares / (sizes[:, None] * n_blocks * (shares @ np.square(centred) + 1e-6))
    ratios /= 1 + np.sqrt(2 / n_blocks)  # One standard error lower.
    # A bold bet is won or lost within a few rows, and slower swings are nothing to it.
    drifts = np.maximum(np.log(means) - shares @ np.log(weights), 1e-5)[:, 0]
    for size, ratio in zip(sizes, ratios.transpose(1, 0, 2)):
        inflation = np.maximum(inflation, ratio * (size * drifts <= _LIFETIME * inflation))
    return Clustering(1 / inflation, (products / errors).max(axis=(1, 2)), drifts)


def replay_tempered(
    accounts: Array,
    powers: Array,
    drifts: Array,
    allowance: Array,
    n_rows: int,
    replay: Callable[[], None],
) -> None:
    """Replay the reference, lowering the powers until its highest peaks are unremarkable.

    `accounts` is (group, member), and a group's members share their powers. On independent rows
    a peak is about the log of the number of rows. Each group's may be `allowance` nats more.
    """
    stakes = np.maximum(accounts["stakes"], 1e-30)
    highest = np.maximum(math.log((n_rows + 1) * accounts.shape[1]) + allowance, _LOWEST_PEAK)
    for _ in range(4):
        for name in ("wealth", "sums", "peak", "rows", "total"):
            accounts[name] = 0
        accounts["power"] = powers[:, None]
        accounts["is_tempered"] = powers.min(axis=1, keepdims=True) < 1
        replay()
        # A bet that loses little piles up its stakes, and tempering would only add to that.
        piled = 1 - np.log(powers * drifts + accounts["fade"][:, :1] + 1 / (n_rows + 1))
        peaks = np.log(np.maximum(accounts["peak"] / stakes, 1).max(axis=1))
        excess = peaks / np.maximum(highest[:, None], piled)
        if excess.max() < 1.15:
            break
        powers = (powers / np.maximum(excess, 1)).clip(_WEAKEST)
