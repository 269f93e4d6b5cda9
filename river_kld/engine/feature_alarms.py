"""Reads the test of P(x) at an alarm, and restarts the channels that changed."""

import numpy as np

from ..bets.outcomes import WILD
from ..numerics.arrays import Array, first_true
from ..numerics.bins import count_bins
from ..rows.window import Window
from . import directions, fitting, pairs, schedule
from .columns import outcomes_of, scores_of, values_of
from .findings import Finding, best_stretch, broken_runs, divergence, swings_of
from .loop import Features
from .reference import learn_from
from .state import GAP, NUMBERS, OFF, OUTSIDE, UNSEEN, Record, joined, picked

_BY_CHANCE = 0.02  # At most how often an alarm takes in a column that has not changed.
_LEAST_LEAN = 0.005
_OWN_EVIDENCE = 0.4  # With less of the evidence in the buffer, the change began before it.
_RICH = 0.5  # Of the way to the threshold, in log wealth.


def end_concept(watch: Record, features: Features) -> tuple[Finding, Features]:
    """What the leading bet has seen, and tables in which the changed channels begin anew."""
    window, n_columns = Window.of(watch, features.history), len(features.columns)
    channels = joined(*features.channels)
    accounts, first_direction = channels["account"], n_columns + len(features.pairs)
    overlooked = (window.end - channels["overlooked"]) * (channels["overlooked"] > 0)
    broken = np.maximum(broken_runs(channels), overlooked)
    wealth = accounts["total"] + watch["budget"] * (broken > 0)
    leader = int(wealth.argmax())
    own = joined(channels[leader : leader + 1])
    concept = window.since(int(own["onsets"][0, -1]))
    found = _outcomes(features, own, leader, window)[0, -len(concept.rows) :]
    bet, gains = best_stretch(own["weights"][0, found], accounts[leader])
    weights = own["weights"][0, :, bet]
    n_after = int(broken[leader]) or _changed_rows(own[0], found, gains, window)
    n_after = min(n_after, max(len(found) - 1, 1))

    swings = swings_of(weights[found], np.array([len(found) - n_after]))
    if leader < n_columns and not own["forecast"]["is_used"][0]:  # Earlier concepts count too.
        values = values_of(own, np.array([leader]), window)
        [ever] = fitting.outcomes_of(own, values, fitting.repeats_of(values))
        onsets = np.append(own["onsets"][0], window.end - n_after) - window.first
        swings = max(swings, swings_of(weights[ever], onsets))

    nats = np.zeros(len(channels))
    nats[:n_columns] = _evidence(features.columns, window, n_after)
    nats = np.maximum(nats, np.log(watch["budget"]) * (broken > 0))
    changed = nats > np.log(n_columns / _BY_CHANCE)
    nats[leader], changed[leader] = max(nats.max(), 1) * 1.01, True
    blame = (nats * changed)[:n_columns]
    alone, is_joint = np.flatnonzero(changed[:n_columns]), leader >= n_columns
    if n_columns <= leader < first_direction:
        blame[own["pair"][0]] += nats[leader] / 2
    elif leader >= n_columns or wealth[first_direction:].sum() > watch["budget"] ** _RICH:
        shifts = directions.shifts(features, window, n_after)
        if directions.is_dense(shifts, changed[:n_columns], is_leading=leader >= n_columns):
            # The columns that sat out have most likely moved too.
            is_number = features.columns["bins"]["kind"] == NUMBERS
            changed[:n_columns] |= is_number & ~features.columns["forecast"]["is_used"]
            changed[first_direction:], blame, is_joint = True, shifts + 1e-9, True
        elif leader >= n_columns:
            changed[first_direction:], is_joint = True, False
    age, size = window.end - int(own["onsets"][0, -1]), divergence(found, n_after)
    columns = features.columns
    finding = Finding(concept.rows, n_after, age, size, blame, gains, swings)._replace(
        ages=(window.end - columns["onsets"][:, -1]) * (columns["bins"]["kind"] != OFF),
        changed=alone,
        baselines=_baselines(columns, concept),
        is_joint=is_joint,
        lean=_lean(own[0], weights),
    )

    restart(channels, np.flatnonzero(changed).tolist(), finding, window.end)
    columns, paired, directed = np.split(channels, [n_columns, first_direction])
    return finding, features._replace(columns=columns, pairs=paired, directions=directed)


def _changed_rows(channel: Record, found: Array, gains: Array, window: Window) -> int:
    """A run that is under way began with the change, and so did one of wild residuals."""
    is_wild = channel["bins"]["kind"] == NUMBERS and channel["pair"][0] < 0 and found[-1] in WILD
    wild = (first_true(found[::-1] != found[-1]) or 0) * is_wild
    if (run := int(max(wild, *channel["runs"]["lengths"][[GAP, OUTSIDE, UNSEEN]]))) > 1:
        return run
    is_cut = channel["onsets"][-1] < window.first
    is_older = is_cut and gains.sum() < _OWN_EVIDENCE * np.log(channel["account"]["total"] + 1)
    return len(found) if is_older else len(gains)


def restart(channels: Array, chosen: list[int], finding: Finding, now: int) -> None:
    """Those of the chosen that have not just been restarted."""
    for channel in (channels[index] for index in chosen if index < len(channels)):
        if channel["reference_from"] < now:
            learn_from(channel["lessons"], finding, now, channel["forecast"]["is_used"])
            schedule.restart(channel, now - finding.n_after, now)


def _baselines(columns: Array, window: Window) -> dict[int, Array]:
    """What the forecast leaves of zeros, without its lags, is minus its baseline."""
    forecasts = columns["forecast"]
    moving = np.flatnonzero(
        forecasts["is_used"] & ((forecasts["slots"] > 0) | (forecasts["slope"] != 0))
    )
    own = picked(columns, moving)
    own["forecast"]["coefficients"] = own["forecast"]["grain"] = 0
    left = fitting.residuals_of(own, np.zeros((len(own), len(window.rows))), window)
    return dict(zip(moving.tolist(), -left))


def _lean(channel: Record, weights: Array) -> float:
    shift = (channel["counts"] * channel["scores"]) @ weights / max(channel["counts"].sum(), 1)
    return float(shift) if abs(shift) > _LEAST_LEAN else 0.0


def _evidence(columns: Array, window: Window, n_rows: int) -> Array:
    """Each column's evidence from its latest rows, in nats. A given onset needs far less."""
    is_on = (columns["bins"]["kind"] != OFF) & (columns["reference_from"] < window.end - n_rows)
    accounts = columns["account"]
    counts = count_bins(outcomes_of(columns, is_on, window)[:, -n_rows:])
    lift = np.minimum(accounts["rows"][:, None] / (accounts["sums"] + 1e-30), accounts["lift"])
    logs = np.log(columns["weights"] * lift[:, None] + 1e-30) - accounts["toll"][:, None, None]
    stakes = accounts["stakes"] / (accounts["stakes"].sum(axis=1, keepdims=True) + 1e-30)
    by_bet = (counts[:, None] @ logs)[:, 0] * accounts["power"] + np.log(stakes + 1e-30)
    return np.where(is_on, np.logaddexp.reduce(by_bet, axis=1), 0)


def _outcomes(features: Features, own: Array, index: int, window: Window) -> Array:
    columns, numbers = features.columns, np.arange(len(features.columns))
    if index < len(columns):
        return outcomes_of(columns, numbers == index, window)[index : index + 1]
    if index < len(columns) + len(features.pairs):
        values = pairs.values(own, scores_of(columns, np.isin(numbers, own["pair"]), window))
    else:
        values = directions.values(features, window)[[index - len(columns) - len(features.pairs)]]
    return fitting.outcomes_of(own, values, np.zeros(values.shape, bool))


def recent_divergence(watch: Record, features: Features, n_rows: int) -> float:
    """The largest over the columns."""
    window, columns = Window.of(watch, features.history), features.columns
    is_on = columns["bins"]["kind"] != OFF
    starts = np.maximum(columns["onsets"][is_on, -1] - window.first, 0)
    concepts = (
        own[start:] for own, start in zip(outcomes_of(columns, is_on, window)[is_on], starts)
    )
    return max((divergence(own, min(n_rows, len(own) // 2)) for own in concepts), default=0.0)
