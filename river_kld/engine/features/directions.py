"""Fits the channels that see many columns each move a little, as those of an embedding do."""

import math

import numpy as np

from ...numerics.arrays import Array, inner
from ...numerics.bins import NUMBERS, OUTCOMES
from ...numerics.compiled import compiled, inlined
from ...numerics.records import joined
from ...rows.window import Window
from .. import changes, fitting, record, schedule
from ..alternatives import for_directions
from ..state import (
    AVERAGES,
    DIRECTION_RATES,
    FACTORS,
    LATEST,
    MEANS,
    MEMBERS,
    Features,
    new_channels,
)
from .columns import buffered_scores

_FEWEST_COLUMNS = 3  # With fewer, a column shows a shift as well as a direction does.
_MOST_FACTORS, _FACTOR_ROWS = 8, 1024  # And the rows on which they are found.
_STRONG_FACTOR = 1.5  # Times the most variance that a direction has by chance.
_QUORUM = 0.8  # The share of the columns that must take part, or a fit is due.
_FORECAST = 0.1  # The share of columns that may have a forecast by mere chance.
_LEAST_VARIANCE = 0.5  # Of a column's scores. With less, as of a rare flag, they are lopsided.
_RATES = np.array(DIRECTION_RATES, np.float32)


@inlined
def centre(motion: Array, n_earlier: float) -> None:
    """Take the mean of all earlier rows from the latest scores, and then the factors.

    Such recursive residuals are uncorrelated (Brown, Durbin and Evans, 1975).
    Around a fitted mean, its error would be a direction.
    """
    share = np.float32(1 / (n_earlier + 1))
    scale = np.float32(math.sqrt(1 - share))
    for column in range(motion.shape[1]):
        left = motion[MEMBERS, column] * motion[LATEST, column] - motion[MEANS, column]
        motion[MEANS, column] += share * left
        motion[LATEST, column] = scale * left
    latest = motion[LATEST]
    for index in range(FACTORS, len(motion)):
        factor, along = motion[index], np.float32(0)
        for column in range(len(latest)):
            along += latest[column] * factor[column]
        for column in range(len(latest)):
            latest[column] -= along * factor[column]


@inlined
def project(motion: Array, index: int) -> float:
    """The centred scores along one of their moving averages, which they then join."""
    latest, average, rate = motion[LATEST], motion[AVERAGES + index], _RATES[index]
    along, squares = np.float32(0), np.float32(1e-20)
    for column in range(len(latest)):
        along += latest[column] * average[column]
        squares += average[column] * average[column]
        average[column] += rate * (latest[column] - average[column])
    return float(along) / math.sqrt(squares)


def fit(
    features: Features,
    was_rebinned: Array,
    window: Window,
    setting: schedule.Setting,
    turn: schedule.Turn,
) -> Features:
    columns, now, is_member = features.columns, window.end, _are_suited(features.columns)
    if np.count_nonzero(is_member) < _FEWEST_COLUMNS:
        return features._replace(directions=features.directions[:0], motion=features.motion[:0, :0])
    if len(features.directions):
        channels, motion = joined(features.directions), features.motion.copy()
    else:
        channels = new_channels(len(DIRECTION_RATES), window.first)
        motion = np.zeros((FACTORS, 0), np.float32)

    # A column that has changed may have earned the wealth. One with new bins only sits out.
    width, was_member = motion.shape[1], motion[MEMBERS] > 0
    if (columns["bets_from"][:width] == now)[was_member].any():
        changes.restart_tests(channels, now)
    motion[:, (was_rebinned | ~is_member)[:width]] = 0
    if motion[MEMBERS].sum() < _QUORUM * np.count_nonzero(is_member & was_rebinned.any()):
        channels["due"] = now
    else:
        schedule.put_off(channels, channels["account"]["total"].sum(), now, setting.budget)
    if not turn.take(channels, len(columns) / len(channels)).any():
        return features._replace(directions=channels, motion=motion)

    # The reference is that of most columns. One that has changed since sits out.
    starts = np.sort(columns["reference_from"][is_member])
    start = max(starts[len(starts) // 2], channels["reference_from"].max(), window.first)
    channels["reference_from"] = channels["onsets"][:, -1] = start
    is_member &= columns["reference_from"] <= start
    channels["bets_from"] = max(start, columns["bets_from"][is_member].max())
    scores = _scores(columns, is_member, window, start)
    factors = _common_factors(scores[is_member, -_FACTOR_ROWS:])
    motion = np.zeros((FACTORS + len(factors), len(columns)), np.float32)
    motion[MEMBERS], motion[FACTORS:, is_member] = is_member, factors
    along = _projected(motion, scores)
    binned = along if start < now else np.zeros((len(along), 1))  # With no rows, no bet is placed.
    outcomes = fitting.fit_outcomes(channels, binned, None, for_directions)
    channels["is_ordered"] = columns["is_ordered"][is_member].mean() > _FORECAST
    record.age(channels["record"], now)
    fitting.fit_accounts(channels, outcomes, now, setting)
    return features._replace(directions=channels, motion=motion)


def _are_suited(columns: Array) -> Array:
    """Numbers whose scores are independent, and as likely to be high as low."""
    counts, scores = columns["counts"], columns["scores"][:, :OUTCOMES]
    is_even = (counts * scores**2).sum(axis=1) > _LEAST_VARIANCE * counts.sum(axis=1)
    is_independent = ~columns["record"]["is_dependent"]
    suited: Array = (columns["bins"]["kind"] == NUMBERS) & is_independent & is_even
    return suited


def _scores(columns: Array, is_member: Array, window: Window, start: int) -> Array:
    scores = buffered_scores(columns[: len(is_member)], is_member, window)
    return np.ascontiguousarray(scores[:, max(start - window.first, 0) :])


def _common_factors(scores: Array) -> Array:
    """The few directions that hold much of the variance, as (factor, column).

    They would drown a shift, and a skewed one would pass for a shift.
    """
    (width, n), rows = scores.shape, scores.T
    if n < schedule.FIRST_FIT:
        return np.zeros((0, width))
    factors = rows[: min(_MOST_FACTORS, width // 2)]
    for _ in range(3):  # Subspace iteration.
        along = inner(factors, rows).astype(np.float32)
        _, sizes, factors = np.linalg.svd(inner(along, scores), full_matrices=False)
        factors = factors.astype(np.float32)
    by_chance = np.einsum("cn,cn->", scores, scores) / width * (1 + (width / n) ** 0.5) ** 2
    strong: Array = factors[sizes > _STRONG_FACTOR * by_chance]
    return strong


def _projected(motion: Array, scores: Array) -> Array:
    """As (direction, row). This brings `motion` up to the last of these rows."""
    along = np.empty((len(DIRECTION_RATES), scores.shape[1]))
    motion[LATEST:FACTORS] = 0
    _project_all(motion, scores, along)
    return along


@compiled
def _project_all(motion: Array, scores: Array, out: Array) -> None:
    for row in range(scores.shape[1]):
        for column in range(len(scores)):
            motion[LATEST, column] = scores[column, row]
        centre(motion, float(row))
        for index in range(len(out)):
            out[index, row] = project(motion, index)


def _own_scores(features: Features, window: Window) -> Array:
    start = int(features.directions["reference_from"][0])
    return _scores(features.columns, features.motion[MEMBERS] > 0, window, start)


def values(features: Features, window: Window) -> Array:
    """As (direction, row), for the buffered rows of the reference."""
    return _projected(features.motion.copy(), _own_scores(features, window))


def shifts(features: Features, window: Window, n_after: int) -> Array:
    """By column, the nats of a shift in the latest rows. By chance a member has half of one."""
    nats, scores = np.zeros(len(features.columns)), _own_scores(features, window)
    excess = (scores - scores.mean(axis=1, keepdims=True))[:, -n_after:].sum(axis=1)
    nats[: len(excess)] = excess**2 / (2 * max(n_after * (1 - n_after / scores.shape[1]), 0.5))
    return nats


def is_dense(shifts: Array, has_changed: Array, is_leading: bool) -> bool:
    """Whether most of the shift is outside the columns that have clearly changed."""
    rest = shifts[(shifts > 0) & ~has_changed]
    by_chance = len(rest) / 2 + (0 if is_leading else 3 * (len(rest) / 2) ** 0.5)
    return bool(not has_changed.any() or rest.sum() - by_chance > shifts[has_changed].sum())
