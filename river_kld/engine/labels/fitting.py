"""Fits the test of P(y given x): a model on the older half of the concept, and bets on the rest."""

import functools

import numpy as np

from ...numerics import dependence
from ...numerics.arrays import Array
from ...numerics.records import Record, raw
from ...rows.codes import are_quantities
from ...rows.window import LABEL, Window
from .. import changes, fitting, record, schedule
from ..channels import outcomes_of, repeats_of
from ..evalues import caps_for, open_accounts
from ..forecast import residuals
from ..schedule import Options, Setting
from ..state import ACCOUNT, BETS, DERIVED_INPUTS, Concept, new_channels
from . import alternatives
from . import model as models
from .memory import NO_MEMORY, fit_memory
from .replay import Predictions, predict_all, settle_regions

_OLD_MODEL_ROWS = 96  # A younger concept is bet on with the last one's model.
_MEMORY_ROWS = 64, 512  # Enough in the reference to find memory, and to rule it out.
_TELLING_ROWS = 128  # Fewer cannot show that they are independent.
_REVIEWED_ROWS = 1024  # On which it is judged whether a change has been undone.
_CONVERGED_ROWS = 2048  # More hardly improve a simple model.
_MOST_REPLAYED = 200_000  # Values. A reference of more gets no fitted rows, to keep the fit short.
_SLOW_TO_SHOW, _SETTLING = 300, 16  # Rows, and times as many for the new concept to settle.
_STAY_ROWS, _LONGEST_STAY = 1024, 64  # On which the features' stay is measured, and its most.
_MEDIAN_ROWS = 128  # A sample of these places a median well enough.
_MODEL_ERROR = 20  # Over the fitted rows, the share of the variance that a model's flaws make up.
_MISFIT = 0.04  # And the share that more rows never remove, unless classes have memory.
# An earlier concept's model may be so wrong that its bets are fair only when scaled far up.
_BORROWED_FLAWS, _BORROWED_CAP = 0.25, 30.0
# Where labels have memory, the whole space gets more of the stake, and regions less trust.
_WHOLE_SHARE, _REGION_TRUST = 0.7, 0.3


def is_numeric(labels: Array, target: str) -> bool:
    return are_quantities(labels) if target == "auto" else target == "numeric"


def refit(watch: Record, old: Concept, options: Options, first: Array | None) -> Concept:
    """The old tables are left as they are. A first model starts from the channel `first`."""
    window, old = Window.of(watch, old.history), old.copy()
    setting, now = Setting.of(watch, window, len(old.history), options), window.end
    first = new_channels(1, window.first) if first is None else first
    channel = old.model["target"] if len(old.model) else first
    schedule.put_off(channel, watch["total"], now, setting.budget)
    if channel["due"][0] > now:
        return old
    if len(old.model) and setting.has_memory and changes.are_open(channel, now)[0]:
        changes.review(channel[0], now, _errors(old, window.latest(_REVIEWED_ROWS)))

    concept = window.since(int(channel["onsets"][0, -1]))
    new = _best_model(old, concept, is_numeric(window.rows[:, LABEL], options.target))
    if len(old.model):
        models.take_over(new, old)
    else:
        raw(new.model["target"])[:], new.model["regions_record"] = raw(channel), channel["record"]
    model, channel = new.model[0], new.model["target"]
    for records in (channel["record"], new.model["regions_record"]):
        record.age(records, now)
    stay = stay_of(new, window) if setting.has_memory else 1.0
    if not model["n_classes"]:
        model["has_memory"] = False
    elif setting.has_memory:
        _fit_memory(new, concept.since(max(channel["reference_from"][0], model["fitted_until"])))
    model["replayed_from"] = _start_of_reference(new, concept, stay)
    # Features that stay in one place meet the same flaw of the model many times over.
    flaws = _BORROWED_FLAWS if _is_borrowed(model, now) else _MODEL_ERROR / model["fitted_rows"]
    model["trust"] = 1 / (1 + (stay - 1) * (flaws + (0 if model["has_memory"] else _MISFIT)))
    return _fit_bets(new, concept, setting)


def _errors(concept: Concept, window: Window) -> Array:
    """For each row, a quantity's residual, or whether a class was a surprise."""
    out = predict_all(concept.copy(), window.rows)
    is_surprise = out.outcomes != out.shares.argmax(axis=1)
    return is_surprise.astype(float) if concept.model["n_classes"][0] else out.shares[:, 0]


def _best_model(old: Concept, concept: Window, numeric: bool) -> Concept:
    """Any model makes fair bets, so that of an earlier concept serves while it is the better."""
    half = max(len(concept.rows) // 2, 1)
    is_earlier = len(old.model) and old.model["fitted_until"][0] <= concept.first
    if (is_earlier and len(concept.rows) < _OLD_MODEL_ROWS) or _is_ahead(old, concept.first + half):
        return old
    new = models.fit(old.history, Window(concept.rows[:half], concept.first), numeric)
    if is_earlier and old.model["n_classes"][0] and old.model["fitted_rows"][0] > half:
        return min(new, old, key=functools.partial(_brier_score, concept.rows[half:]))
    return new


def _is_ahead(concept: Concept, row: int) -> bool:
    """Whether its model knows this concept beyond that row, as it does after an extrapolation."""
    ends, onsets = concept.model["fitted_until"], concept.model["target"]["onsets"][:, -1]
    return bool(((ends > row) & (ends - concept.model["fitted_rows"] >= onsets)).any())


def _is_borrowed(model: Record, now: int) -> bool:
    onset = model["target"]["onsets"][-1]
    return bool(now - onset < _OLD_MODEL_ROWS and model["fitted_until"] <= onset)


def _brier_score(rows: Array, concept: Concept) -> float:
    if not concept.model["n_classes"][0]:
        return -np.inf
    out = predict_all(concept, rows)
    return float(np.square(out.shares).sum() - 2 * out.shares[range(len(rows)), out.outcomes].sum())


def stay_of(concept: Concept, window: Window) -> float:
    """For about how many rows the slower of the model's features stay in one place."""
    features = window.latest(_STAY_ROWS).features[concept.inputs["column"][DERIVED_INPUTS:]]
    if not len(features) or features.shape[1] < 2:
        return 1.0
    sample = features[:, :: max(features.shape[1] // _MEDIAN_ROWS, 1)]
    sides = features > np.sort(sample)[:, [sample.shape[1] // 2]]
    swings = dependence.of_series(dependence.without_step(sides)[0])
    is_slow = swings.significance > record.DEPENDENT
    stays = swings.inflation(_LONGEST_STAY)[is_slow]
    return float(np.quantile(stays, 0.75)) if len(stays) else 1.0


def _fit_memory(concept: Concept, rows: Window) -> None:
    model = concept.model[0]
    n_known = len(rows.rows) - schedule.held_out(concept.model["target"], rows.end)
    model["target"]["forecast"]["is_used"] = False
    if n_known < _MEMORY_ROWS[0]:
        return
    out = predict_all(concept, rows.rows[:n_known])
    memory = fit_memory(out.shares, out.outcomes)
    if memory is not None:
        model["has_memory"], model["memory"] = True, memory
    elif n_known >= _MEMORY_ROWS[1]:
        model["has_memory"], model["memory"] = False, NO_MEMORY


def _has_memory(model: Record) -> bool:
    return bool(model["has_memory"] or model["target"]["forecast"]["is_used"])


def _start_of_reference(new: Concept, concept: Window, stay: float) -> int:
    """The rows that the model has not seen, and on independent rows some of the fitted ones."""
    model, target = new.model[0], new.model["target"][0]
    # A change that was slow to show may still be under way, and the fitted rows would repeat it.
    delay = int(target["alarms"][-1] - target["onsets"][-1])
    is_settling = delay > _SLOW_TO_SHOW and len(concept.rows) < _SETTLING * delay
    is_dependent = stay > 1 or _has_memory(model) or target["record"]["is_dependent"]
    start = model["fitted_until"]
    if concept.end >= _TELLING_ROWS and not is_dependent and not is_settling:
        affordable = max(_MOST_REPLAYED // len(new.inputs), _CONVERGED_ROWS)
        start = np.clip(concept.end - affordable, start - model["reusable_rows"], start)
    return int(max(start, target["reference_from"], concept.first))


def _fit_bets(new: Concept, concept: Window, setting: Setting) -> Concept:
    model, channel, now = new.model[0], new.model["target"], concept.end
    n_rows = now - int(model["replayed_from"])
    if model["n_classes"]:
        out = predict_all(new, concept.latest(n_rows).rows, with_bets=True)
        stakes = alternatives.stakes(int(model["n_classes"]), model["has_memory"])
    else:
        out, stakes = _fit_target(new, concept, setting), channel["account"]["stakes"][0]
    accounts = np.zeros(len(new.accounts), ACCOUNT)
    shares = new.accounts["stakes"].sum(axis=1)
    if model["has_memory"]:
        shares[0] = max(shares[0], shares[1:].sum() * _WHOLE_SHARE / (1 - _WHOLE_SHARE))
    accounts["stakes"] = np.outer(shares / shares.sum(), stakes)
    new = new._replace(accounts=accounts)

    is_dependent = (
        fitting.has_interruption(channel)
        | channel["record"]["is_dependent"]
        | _has_memory(model)
        | (model["trust"] < 1)
    )
    if is_dependent[0] and setting.has_memory:
        known = out.weights[len(out.weights) - n_rows :][: n_rows - schedule.held_out(channel, now)]
        record.measure_bets(
            channel["record"], known[None], np.arange(len(known))[None], record.FOR_LABELS
        )
    replay_accounts(new, out, now, setting)

    age, is_reusable = len(concept.rows), model["reusable_rows"] == model["fitted_rows"]
    has_converged = bool(
        age >= _CONVERGED_ROWS and is_reusable and model["fitted_rows"] >= age // 2
    )
    schedule.plan_next_fit(channel, now, is_dependent, has_converged, setting)
    if _is_borrowed(model, now) and not is_dependent[0]:  # A fit would have nothing to change.
        channel["due"] = np.maximum(channel["due"], concept.first + _OLD_MODEL_ROWS)
    return new


def replay_accounts(concept: Concept, out: Predictions, now: int, setting: Setting) -> None:
    """Settle the reference afresh, from predictions that end at the row `now`."""
    model, target, accounts = concept.model[0], concept.model["target"], concept.accounts
    n_rows = min(now - int(model["replayed_from"]), len(out.weights))
    weights, members = (each[len(each) - n_rows :] for each in (out.weights, out.members))
    exponents = _exponents(concept, now) if setting.has_memory else np.ones((1, BETS))
    open_accounts(accounts, exponents, now - n_rows, setting.budget, setting.floor)
    if model["n_classes"]:
        least = _BORROWED_CAP if _is_borrowed(model, now) else 0
        accounts["caps"] = np.minimum(np.maximum(caps_for(weights[None]), least), alternatives.CAPS)
    else:
        accounts["caps"] = caps_for(target["weights"])
    bets_from = max(int(model["fitted_until"]), int(target["bets_from"][0]))
    settle_regions(accounts, weights, members, now - n_rows, bets_from)


def _exponents(concept: Concept, now: int) -> Array:
    """As (region, bet). What tempers the whole space tempers its regions too."""
    model, target = concept.model[0], concept.model["target"]
    is_wary = changes.may_be_swinging(target)
    whole, local = (
        model["trust"] * record.exponents_of(records, target["onsets"], is_wary, now)
        for records in (target["record"], concept.model["regions_record"])
    )
    local = np.minimum(whole, local) * (_REGION_TRUST if _has_memory(model) else 1)
    return np.vstack([whole, local.repeat(len(concept.accounts) - 1, axis=0)])


def _fit_target(new: Concept, concept: Window, setting: Setting) -> Predictions:
    """A numeric target's residual is a channel like a column's."""
    channel, labels = new.model["target"], concept.rows[None, :, LABEL]
    out, repeats = predict_all(new, concept.rows, with_bets=True), repeats_of(labels)
    left = fitting.fit_series(channel, out.shares.T, repeats, concept, setting, setting.budget)
    channel["steps"]["limits"] /= new.model["trust"]
    new.model["label"], channel["bins_repeats"] = labels[:, -1], fitting.do_repeats_tell(labels, 0)
    start = min(new.model["replayed_from"][0] - concept.first, max(len(concept.rows) - 8, 0))
    fitting.fit_outcomes(channel, left[:, start:], repeats[:, start:])
    return out._replace(weights=channel["weights"][0, outcomes_of(channel, left, repeats)[0]])


def target_outcomes(channel: Array, out: Predictions, window: Window) -> Array:
    """A numeric target's outcomes in a window, from the predictions for it."""
    _, left = residuals.replay(channel, out.shares.T, window)
    outcomes: Array = outcomes_of(channel, left, repeats_of(window.rows[None, :, LABEL]))[0]
    return outcomes
