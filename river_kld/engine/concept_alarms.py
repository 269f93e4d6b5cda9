"""Reads the test of P(y given x) at an alarm, and restarts it."""

import math

import numpy as np
from scipy.special import ndtri

from ..numerics.arrays import Array
from ..rows.window import Window
from . import fitting, schedule
from .expectations import summary
from .findings import Finding, best_stretch, broken_runs, divergence, swings_of
from .loop import Concept
from .model import Predictions, predict
from .reference import learn_from
from .state import DERIVED_INPUTS, LABEL, MOST_CORNERED, Record

_FIFTHS = ndtri(np.arange(1, 5) / 5)
_LATEST_ROWS = 2048


def end_concept(watch: Record, old: Concept) -> tuple[Finding, Concept]:
    """What the leading bet has seen, and tables in which the concept begins anew."""
    concept = old.copy()
    model, accounts = concept.model[0], concept.accounts
    region = int(accounts["total"].argmax())
    for n_rows in (_LATEST_ROWS, len(concept.history)):  # Most changes are recent.
        window, out = replayed(watch, concept, n_rows)
        inside = np.flatnonzero(out.members == region) // out.members.shape[1]
        inside, n = inside[-int(accounts["rows"][region]) :], len(window.rows)
        gaps = np.diff(inside, prepend=inside[:1])
        bet, gains = best_stretch(out.weights[inside], accounts[region], gaps)
        n_after = broken_runs(concept.model["target"])[0] or (
            n - inside[-len(gains)] if len(gains) else 1
        )
        if n < n_rows or (n_after < n_rows // 8 and len(inside) > n_rows // 16):
            break
    weights, n_after = out.weights[inside, bet], int(min(n_after, max(n - 1, 1)))
    # Memory hides the swings from the bets, but is itself the sign of them.
    swings = (
        1.0 if model["has_memory"] else swings_of(weights, np.array([len(inside) - len(gains)]))
    )

    width = len(window.features)
    evidence = math.log(accounts["wealth"].max() / accounts["stakes"][0].sum() + 1)
    expectation = summary(concept, out, width, evidence)
    age = window.end - int(model["target"]["onsets"][-1])
    nats = divergence(out.outcomes, n_after, out.cells)
    blame = _winnings(concept, width)
    finding = Finding(window.rows, n_after, age, nats, blame, gains, swings, expectation)

    for lessons in [model["local"]] + [model["target"]["lessons"]] * (region == 0):
        learn_from(lessons, finding, window.end, is_wary=False)
    schedule.restart(model["target"], window.end - n_after, window.end)
    return finding, concept


def replayed(watch: Record, concept: Concept, n_rows: int) -> tuple[Window, Predictions]:
    """The concept's latest rows. A numeric target's outcome is the fifth of its residual."""
    channel = concept.model["target"]
    start = max(channel["onsets"][0, -1], watch["rows"] - n_rows)
    window = Window.of(watch, concept.history, since=int(start))
    out = predict(concept, window.rows, with_bets=True)
    if concept.model["n_classes"][0]:  # A cell is a leaf, split by the class that is expected.
        return window, out._replace(cells=out.cells * out.shares.shape[1] + out.shares.argmax(1))
    left = fitting.residuals_of(channel, out.shares.T, window)
    [found] = fitting.outcomes_of(channel, left, fitting.repeats_of(window.rows[None, :, LABEL]))
    fifths, shares = (
        np.searchsorted(_FIFTHS, channel["scores"][0, found]),
        np.full((len(found), 5), 0.2),
    )
    return window, out._replace(
        outcomes=fifths, shares=shares, weights=channel["weights"][0, found]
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
    return divergence(out.outcomes, min(n_rows, len(out.outcomes) // 2), out.cells)
