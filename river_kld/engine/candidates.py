"""Places the onset of a change that the bets have found, and checks it against the record."""

import numpy as np

from ..numerics.arrays import Array
from ..numerics.records import Record
from . import changes, record

_RICH = 0.01  # Of the richest bet's wealth. Poorer ones have no say.
_ENOUGH_ROWS = 256  # With fewer before the onset, the later ones help to show dependence.


def best_stretch(weights: Array, account: Record, gaps: Array | int = 1) -> tuple[int, Array]:
    """The rich bet that gained most on a stretch of the latest rows, and its gain on each of them.

    `weights` is (row, bet), and `gaps` the rows of the watch that passed with each.
    """
    bets = np.flatnonzero(account["wealth"] >= account["wealth"].max() * _RICH)
    own, n = weights[:, bets].T.astype(float), len(weights)
    # The reference may reach back beyond these rows, all of which may have changed.
    earlier = max(account["rows"] - n, 0)
    sums = np.maximum(account["sums"][bets] - own.sum(axis=1), 0)[:, None] * (earlier > 0)
    factors = (earlier + np.arange(1, n + 1)) / (sums + own.cumsum(axis=1))
    gains = np.log(own * np.minimum(factors, account["caps"][bets, None]))
    if n < 2:
        return int(bets[0]), gains[0]
    net = gains - gaps * (account["discount"] + account["floor"])
    # A bet that costs little drifts, so a longer stretch has to hold somewhat more.
    evidence = net[:, :0:-1].cumsum(axis=1) - np.log(np.arange(1, n)) / 2
    best, length = divmod(int(evidence.argmax()), n - 1)
    return int(bets[best]), gains[best, -1 - length :]


def is_tempered_further(
    records: Array, weights: Array, bet: int, n_changed: int, caution: record.Caution
) -> bool:
    """Measure one record on its reference's (row, bet) weights, apart from a candidate change.

    Returns whether its bets are now believed less.
    """
    before, after = np.split(weights, [max(len(weights) - n_changed, 0)])
    if len(before) < _ENOUGH_ROWS:
        logs = np.log(after)
        level = np.log(before).mean(axis=0) if len(before) else 0
        before = np.concatenate([before, np.exp(logs - logs.mean(axis=0) + level)])
    exponents, was_dependent = records["exponents"].copy(), records["is_dependent"][0]
    record.measure_bets(records, before[None], np.arange(len(before))[None], caution, bet)
    is_lower = (records["exponents"] < exponents).any()
    return bool(is_lower or records["is_dependent"][0] > was_dependent)


def join_if_swing(
    channel: Array, weights: Array, bet: int, is_ordered: bool, caution: record.Caution
) -> None:
    """If a channel's latest change looks like a swing, put it on the record of the bets.

    `weights` are the (row, bet) weights of the concept that it ended, with the change.
    """
    if changes.is_swinging(channel[0], is_ordered or channel["record"]["is_dependent"][0]):
        rows = np.arange(len(weights))[None]
        record.measure_bets(channel["record"], weights[None], rows, caution, bet, is_kept=True)
