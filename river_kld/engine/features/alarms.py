"""Reads the test of P(x) when it has a candidate, and restarts the channels that changed."""

import numpy as np

from ...explain.findings import Finding
from ...numerics.arrays import Array, first_true
from ...numerics.bins import NUMBERS, OFF, OUTCOMES, count_bins
from ...numerics.divergence import divergence_of_latest
from ...numerics.records import Record, joined, picked
from ...rows.window import Window
from .. import changes, fitting, record, runs, steps
from ..alternatives import WILD
from ..candidates import best_stretch, is_tempered_further, join_if_swing
from ..channels import outcomes_of
from ..forecast import residuals
from ..schedule import Options, Setting
from ..state import GAP, UNSEEN, Features
from . import directions, pairs
from .columns import buffered_outcomes, buffered_scores, values_of

_BY_CHANCE = 0.02  # At most how often an alarm takes in a column that has not changed.
_LEAST_SHIFT = 0.005  # In normal scores. A bet that expects less is on something else.
_OWN_EVIDENCE = 0.4  # With less of the evidence in the buffer, the change began before it.
_SOON = 512  # Rows. A channel that turns out to be dependent is fitted within so many.
_LEAD_IN = 512  # Rows, in which the slowest average of a forecast catches up.
_RICH = 0.5  # Of the way to the threshold, in log wealth.


def _with_channels(features: Features, channels: Array) -> Features:
    ends = np.cumsum([len(features.columns), len(features.pairs)])
    columns, paired, directed = np.split(channels, ends)
    return features._replace(columns=columns, pairs=paired, directions=directed)


def checked(watch: Record, features: Features, options: Options) -> Features:
    """Hold the richest channels against their own swings, until one stands or none is too rich."""
    window, channels = Window.of(watch, features.history), joined(*features.channels)
    setting, now = Setting.of(watch, window, len(features.history), options), window.end
    totals, done = channels["account"]["total"], set()
    if not setting.has_memory or runs.is_broken(channels).any():
        return features
    while totals.sum() > setting.budget and (leader := int(totals.argmax())) not in done:
        done.add(leader)
        own = channels[leader : leader + 1]
        outcomes = fitting.reference_of(own, _outcomes(features, leader, window)[None], now)
        if not outcomes.size:
            break
        bet, n_changed = _by_bets(own[0], outcomes[0], window)
        weights = own["weights"][0, outcomes[0]]
        if is_tempered_further(own["record"], weights, bet, n_changed, record.FOR_COLUMNS):
            own["is_ordered"], own["due"] = True, np.minimum(own["due"], now + _SOON)
            fitting.replay_accounts(own, outcomes, now, setting)
    return _with_channels(features, channels)


def end_concept(watch: Record, features: Features, options: Options) -> tuple[Finding, Features]:
    """What the leading test has seen, and tables in which the changed channels begin anew."""
    window, columns = Window.of(watch, features.history), features.columns
    channels = joined(*features.channels)
    wealth = channels["account"]["total"] + watch["budget"] * runs.is_broken(channels)
    leader = int(wealth.argmax())
    own, onset = channels[leader], int(channels["onsets"][leader, -1])
    concept, outcomes = window.since(onset), _outcomes(features, leader, window)
    bet, n_after = _by_bets(own, outcomes, window)
    shift, is_by_bets = _expected_shift(own, bet), not runs.is_broken(channels)[leader]
    if own["steps"]["scale"]:
        copy = picked(channels, place := np.array([leader]))
        [adjusted], _ = residuals.replay(copy, values_of(copy, place, concept), concept)
        n_after, shift = steps.changed_rows(own["steps"], adjusted), float(own["steps"]["side"])
    n_after = int(runs.length_over_limit(channels)[leader]) or n_after
    n_after = min(n_after, max(len(outcomes) - 1, 1))

    has_changed, alone, blame, is_joint = _who_changed(watch, features, wealth, n_after)
    finding = Finding(
        concept.rows,
        n_after,
        age=window.end - onset,
        divergence=divergence_of_latest(outcomes, n_after),
        blame=blame,
        ages=np.where(columns["bins"]["kind"] == OFF, 0, window.end - columns["onsets"][:, -1]),
        changed=alone,
        baselines=_baselines(columns, concept),
        is_joint=is_joint,
        shift=shift,
    )
    restart(channels, np.flatnonzero(has_changed).tolist(), n_after, window.end)
    if is_by_bets and Setting.of(watch, window, len(features.history), options).has_memory:
        weights, is_ordered = own["weights"][outcomes], own["is_ordered"]
        join_if_swing(channels[leader : leader + 1], weights, bet, is_ordered, record.FOR_COLUMNS)
    return finding, _with_channels(features, channels)


def _who_changed(
    watch: Record, features: Features, wealth: Array, n_after: int
) -> tuple[Array, Array, Array, bool]:
    """Returns four things.

    They are the channels that restart, the columns that have changed by themselves, each column's
    blame, and whether the change is in how columns go together.
    """
    window, columns = Window.of(watch, features.history), features.columns
    n_columns, first_direction = len(columns), len(columns) + len(features.pairs)
    leader, nats = int(wealth.argmax()), np.zeros(len(wealth))
    nats[:n_columns] = np.maximum(
        _evidence(columns, window, n_after), np.log(watch["budget"]) * runs.is_broken(columns)
    )
    has_changed = nats > np.log(n_columns / _BY_CHANCE)
    nats[leader], has_changed[leader] = max(nats.max(), 1) * 1.01, True
    blame = np.where(has_changed, nats, 0)[:n_columns]
    alone, is_joint = np.flatnonzero(has_changed[:n_columns]), leader >= n_columns
    if n_columns <= leader < first_direction:
        blame[features.pairs["pair"][leader - n_columns]] += nats[leader] / 2
    elif is_joint or wealth[first_direction:].sum() > watch["budget"] ** _RICH:
        shifts = directions.shifts(features, window, n_after)
        if directions.is_dense(shifts, has_changed[:n_columns], is_leading=is_joint):
            # The columns that sat out have most likely moved too.
            is_number = columns["bins"]["kind"] == NUMBERS
            has_changed[:n_columns] |= is_number & ~columns["forecast"]["is_used"]
            has_changed[first_direction:], blame, is_joint = True, shifts + 1e-9, True
        elif is_joint:
            has_changed[first_direction:], is_joint = True, False
    return has_changed, alone, blame, is_joint


def _by_bets(channel: Record, outcomes: Array, window: Window) -> tuple[int, int]:
    """The leading bet, and how many of the latest outcomes it takes to have changed."""
    bet, gains = best_stretch(channel["weights"][outcomes], channel["account"])
    # A run that is under way began with the change, and so did one of wild residuals.
    run = int(channel["runs"]["lengths"][[GAP, UNSEEN]].max())
    if channel["bins"]["kind"] == NUMBERS and channel["pair"][0] < 0 and outcomes[-1] in WILD:
        run = max(run, first_true(outcomes[::-1] != outcomes[-1]) or 0)
    if run > 1:
        return bet, run
    is_cut = channel["onsets"][-1] < window.first
    is_older = is_cut and gains.sum() < _OWN_EVIDENCE * np.log(channel["account"]["total"] + 1)
    return bet, len(outcomes) if is_older else len(gains)


def restart(channels: Array, chosen: list[int], n_after: int, now: int) -> None:
    """Those of the chosen that have not just been restarted."""
    fresh = np.flatnonzero(channels["bets_from"] < now)
    changes.add(channels, np.intersect1d(fresh, chosen), now - n_after, now)


def _baselines(columns: Array, window: Window) -> dict[int, Array]:
    """What is left of zeros without a column's cycle is minus that cycle."""
    seasonal = np.flatnonzero(columns["forecast"]["uses_cycle"])
    own = picked(columns, seasonal)
    own["forecast"]["has_schedule"] = False
    adjusted, _ = residuals.replay(own, np.zeros((len(own), len(window.rows))), window)
    return dict(zip(seasonal.tolist(), -adjusted))


def _expected_shift(channel: Record, bet: int) -> float:
    shares = channel["counts"] / max(channel["counts"].sum(), 1)
    shift = (shares * channel["scores"][:OUTCOMES]) @ channel["weights"][:OUTCOMES, bet]
    return float(shift) if abs(shift) > _LEAST_SHIFT else 0.0


def _evidence(columns: Array, window: Window, n_rows: int) -> Array:
    """Each column's evidence from its latest rows, in nats. A given onset needs far less."""
    is_on = (columns["bins"]["kind"] != OFF) & (columns["bets_from"] < window.end - n_rows)
    accounts = columns["account"]
    recent = window.latest(n_rows + _LEAD_IN)
    counts = count_bins(buffered_outcomes(columns, is_on, recent)[:, -n_rows:], OUTCOMES + 1)
    factors = np.minimum(accounts["rows"][:, None] / (accounts["sums"] + 1e-30), accounts["caps"])
    logs = np.log(columns["weights"] * factors[:, None] + 1e-30)
    stakes = accounts["stakes"] / (accounts["stakes"].sum(axis=1, keepdims=True) + 1e-30)
    by_bet = (counts[:, None] @ logs)[:, 0] * accounts["exponents"] + np.log(stakes + 1e-30)
    return np.where(is_on, np.logaddexp.reduce(by_bet, axis=1), 0)


def _outcomes(features: Features, index: int, window: Window) -> Array:
    """Those of one channel's concept. Pairs and then directions are numbered after the columns."""
    columns, numbers = features.columns, np.arange(len(features.columns))
    if index < len(columns):
        own, outcomes = columns[index:], buffered_outcomes(columns, numbers == index, window)[index]
    elif (index := index - len(columns)) < len(features.pairs):
        own = features.pairs[index : index + 1]
        scores = buffered_scores(columns, np.isin(numbers, own["pair"]), window)
        [outcomes] = outcomes_of(own, pairs.values(own, scores))
    else:
        index -= len(features.pairs)
        own = features.directions[index : index + 1]
        [outcomes] = outcomes_of(own, directions.values(features, window)[[index]])
    concept: Array = outcomes[int(own["onsets"][0, -1]) - window.end :]
    return concept


def recent_divergence(watch: Record, features: Features, n_rows: int) -> float:
    """The largest over the columns."""
    window, columns = Window.of(watch, features.history), features.columns
    is_on = columns["bins"]["kind"] != OFF
    starts = np.maximum(columns["onsets"][is_on, -1] - window.first, 0)
    outcomes = buffered_outcomes(columns, is_on, window)[is_on]
    concepts = (own[start:] for own, start in zip(outcomes, starts))
    return max(
        (divergence_of_latest(own, min(n_rows, len(own) // 2)) for own in concepts), default=0.0
    )
