"""The loop's steps, one at a time over buffered rows. Fitting is built on these."""

from ..numerics.arrays import Array
from ..numerics.compiled import compiled
from .accounts import count, settle
from .channels import outcome_of, pair_value, residual, seen_bit
from .labels import class_of, left_of, locate, predict, weigh_class
from .motion import centre, project
from .state import BETS, LABEL, LATEST, Record


@compiled
def residuals(channels: Array, values: Array, first: int, clocks: Array, out: Array) -> None:
    """`values` and `out` are (channel, row), from the watch's row `first` on."""
    for index in range(len(channels)):
        forecast = channels[index].forecast
        for term in range(len(forecast.past)):
            forecast.past[term] = 0
        for row in range(values.shape[1]):
            out[index, row] = residual(forecast, values[index, row], first + row + 1, clocks[row])


@compiled
def outcomes(channels: Array, left: Array, repeats: Array, out: Array) -> None:
    """All are (channel, row)."""
    for index in range(len(channels)):
        for row in range(left.shape[1]):
            out[index, row] = outcome_of(channels[index], left[index, row], repeats[index, row])


@compiled
def pair_values(pairs: Array, scores: Array, out: Array) -> None:
    """`scores` is (column, row), and `out` is (pair, row)."""
    for index in range(len(pairs)):
        pair, slope = pairs[index].pair, pairs[index].pair_slope
        for row in range(scores.shape[1]):
            out[index, row] = pair_value(scores[pair[0], row], scores[pair[1], row], slope)


@compiled
def projections(motion: Array, scores: Array, out: Array) -> None:
    """`scores` is (column, row), and `out` is (direction, row)."""
    for row in range(scores.shape[1]):
        for column in range(len(scores)):
            motion[LATEST, column] = scores[column, row]
        centre(motion, float(row))
        for index in range(len(out)):
            out[index, row] = project(motion, index)


@compiled
def mark_seen(seen: Array, categories: Array) -> None:
    for index in range(len(categories)):
        bit = seen_bit(categories[index])
        seen[bit >> 3] |= 1 << (bit & 7)


@compiled
def settle_channels(
    channels: Array, found: Array, first: int, chosen: Array, start: int, end: int
) -> None:
    """`found` holds the outcomes, as (channel, row)."""
    for place in range(len(chosen)):
        index = chosen[place]
        channel = channels[index]
        for row in range(start, end):
            settle(channel.account, channel.weights[found[index, row]], first + row + 1)


@compiled
def predictions(
    models: Array, inputs: Array, terms: Array, nodes: Array, rows: Array, out: Record
) -> None:
    """Fill in a `Predictions`, as the loop would meet these rows."""
    model = models[0]
    for row in range(len(rows)):
        expected = predict(model, inputs, terms, nodes, rows[row])
        out.derived[0, row], out.derived[1, row] = model.lean, model.confidence
        out.cells[row] = model.leaf
        if model.n_classes:
            k = class_of(model, rows[row, LABEL])
            out.outcomes[row] = k
            for j in range(model.n_classes + 1):
                out.shares[row, j] = model.shares[0, j]
            if len(out.weights):
                weigh_class(model, k)
                for bet in range(BETS):
                    out.weights[row, bet] = model.weights[bet]
        else:
            out.shares[row, 0] = left_of(model, rows[row, LABEL], expected)
        if len(out.members):
            locate(model, inputs, nodes, out.members[row])


@compiled
def settle_regions(
    accounts: Array,
    is_whole: bool,
    table: Array,
    members: Array,
    first: int,
    fitted: int,
    start: int,
    end: int,
) -> None:
    """Settle the whole space, or else the regions, on (row, bet) weights and rows' members.

    The first `fitted` rows only join the reference.
    """
    for row in range(start, end):
        weights, now = table[row], first + row + 1
        for member in range(0 if is_whole else 1, 1 if is_whole else members.shape[1]):
            if members[row, member] < 0:
                break
            if row < fitted:
                count(accounts[members[row, member]], weights, now)
            else:
                settle(accounts[members[row, member]], weights, now)
