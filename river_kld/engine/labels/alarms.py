"""Reads the test of P(y given x) when it has a candidate, and restarts it."""

import math

import numpy as np
from scipy.special import ndtri

from ...explain.findings import Finding
from ...numerics.arrays import Array
from ...numerics.divergence import divergence_of_latest
from ...numerics.records import Record, joined
from ...rows.window import Window
from .. import changes, record, runs, steps
from ..candidates import best_stretch, is_tempered_further, join_if_swing
from ..forecast import residuals
from ..schedule import Options, Setting
from ..state import DERIVED_INPUTS, MOST_CORNERED, Concept
from .expectations import summary
from .fitting import replay_accounts, target_outcomes
from .replay import Predictions, predict_all

_FIFTHS = ndtri(np.arange(1, 5) / 5)
_LATEST_ROWS = 2048  # Most changes are recent, so these are looked at first.


def checked(watch: Record, old: Concept, options: Options) -> Concept:
    """Hold the richest regions against their own swings, until one stands or none is too rich."""
    window, concept = Window.of(watch, old.history), old.copy()
    setting, now = Setting.of(watch, window, len(old.history), options), window.end
    if not setting.has_memory or runs.is_broken(concept.model["target"])[0]:
        return old
    _, out = replayed(watch, old.copy(), now - int(old.model["replayed_from"][0]))
    concept = concept._replace(accounts=joined(old.accounts))
    totals, done = concept.accounts["total"], set()
    while totals.sum() > setting.budget and (region := int(totals.argmax())) not in done:
        done.add(region)
        inside, bet, n_changed = _by_bets(concept, out, region)
        records = concept.model["regions_record"] if region else concept.model["target"]["record"]
        if is_tempered_further(records, out.weights[inside], bet, n_changed, record.FOR_LABELS):
            replay_accounts(concept, out, now, setting)
    return concept


def _by_bets(concept: Concept, out: Predictions, region: int) -> tuple[Array, int, int]:
    """The rows of a region's reference, its leading bet, and how many of them have changed."""
    account = concept.accounts[region]
    inside = np.flatnonzero(out.members == region) // out.members.shape[1]
    inside = inside[-int(account["rows"]) :]
    bet, gains = best_stretch(out.weights[inside], account, np.diff(inside, prepend=inside[:1]))
    return inside, bet, len(gains)


def end_concept(watch: Record, old: Concept, options: Options) -> tuple[Finding, Concept]:
    """What the leading test has seen, and tables in which the concept begins anew."""
    concept = old.copy()
    accounts, channel = concept.accounts, concept.model["target"]
    for n_rows in (_LATEST_ROWS, len(concept.history)):
        window, out = replayed(watch, concept, n_rows)
        inside, bet, n_changed = _by_bets(concept, out, int(accounts["total"].argmax()))
        n = len(window.rows)
        n_after = n - inside[-n_changed] if n_changed else 1
        if n < n_rows or (n_after < n_rows // 8 and len(inside) > n_rows // 16):
            break
    if channel["steps"]["scale"][0]:
        [adjusted], _ = residuals.replay(
            channel, predict_all(concept, window.rows).shares.T, window
        )
        n_after = steps.changed_rows(channel["steps"][0], adjusted)
    n_after = int(min(runs.length_over_limit(channel)[0] or n_after, max(n - 1, 1)))

    width = len(window.features)
    evidence = math.log(accounts["wealth"].max() / accounts["stakes"][0].sum() + 1)
    finding = Finding(
        window.rows,
        n_after,
        age=window.end - int(channel["onsets"][0, -1]),
        divergence=divergence_of_latest(out.outcomes, n_after, out.cells),
        blame=_winnings(concept, width),
        expectation=summary(concept, out, width, evidence),
    )
    is_by_bets, model = not runs.is_broken(channel)[0], concept.model[0]
    changes.add(channel, [0], window.end - n_after, window.end)
    if is_by_bets and options.memory:
        is_ordered = model["has_memory"] or model["trust"] < 1
        join_if_swing(channel, out.weights, bet, is_ordered, record.FOR_LABELS)
    return finding, concept


def replayed(watch: Record, concept: Concept, n_rows: int) -> tuple[Window, Predictions]:
    """The concept's latest rows. A numeric target's outcome is the fifth of its residual."""
    channel = concept.model["target"]
    start = max(channel["onsets"][0, -1], watch["rows"] - n_rows)
    window = Window.of(watch, concept.history, since=int(start))
    out = predict_all(concept, window.rows, with_bets=True)
    if concept.model["n_classes"][0]:  # A cell is a leaf, split by the class that is expected.
        return window, out._replace(cells=out.cells * out.shares.shape[1] + out.shares.argmax(1))
    outcomes = target_outcomes(channel, out, window)
    return window, out._replace(
        outcomes=np.searchsorted(_FIFTHS, channel["scores"][0, outcomes]),
        shares=np.full((len(outcomes), 5), 0.2),
        weights=channel["weights"][0, outcomes],
    )


def _winnings(concept: Concept, width: int) -> Array:
    """By column, the share of the wealth that is in regions which it helps to define."""
    inputs, totals = concept.inputs[DERIVED_INPUTS:], concept.accounts["total"]
    won = np.append(totals / (totals.sum() or 1), 0)
    owners = np.zeros(len(won), np.intp)  # Shifted by one, so that 0 is none.
    owners[inputs["regions"]] = 1 + inputs["column"][:, None, None]
    blame = np.bincount(owners, won, 1 + width)[1:]
    if len(inputs) <= MOST_CORNERED:
        corners = won[concept.model["corners"][0]]
        by_feature = (corners.sum(axis=0) + corners.sum(axis=1)).reshape(-1, 2).sum(axis=1)
        blame[inputs["column"]] += by_feature[: len(inputs)]
    return blame


def recent_divergence(watch: Record, concept: Concept, n_rows: int) -> float:
    out = replayed(watch, concept.copy(), len(concept.history))[1]
    return divergence_of_latest(out.outcomes, min(n_rows, len(out.outcomes) // 2), out.cells)
