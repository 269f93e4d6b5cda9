"""Fits the test of P(y given x): a model on the older half of the concept, and bets on the rest."""

import functools

import numpy as np

from ..bets import classes
from ..bets.runs import fit_runs
from ..forecast.series import Season
from ..forecast.surprises import LINGERING_ROWS, NO_MEMORY, fit_memory, lingering
from ..numerics.arrays import Array
from ..rows.codes import are_quantities
from ..rows.window import Window
from . import fitting, replay, schedule
from . import model as models
from .loop import Concept
from .reference import Caution, Reference, lift_of, mark_clustered, rebuild
from .state import ACCOUNT, DERIVED_INPUTS, LABEL, Record, raw

_OLD_MODEL_ROWS = 96  # A younger concept is bet on with the last one's model.
_MEMORY_ROWS = 64, 512  # Enough in the reference to find memory, and to rule it out.
_TELLING_ROWS = 128  # Fewer cannot show that they are independent.
_RIPE_ROWS = 2048
_MOST_REPLAYED = 200_000  # Values. A reference of more gets no fitted rows, to keep the fit short.
_SLOW_TO_SHOW, _SETTLING = 300, 16  # Rows, and times as many for the new concept to settle.
_MODEL_ERROR = 20  # Over the fitted rows, the share of the variance that a model's flaws make up.
_MISFIT = 0.04  # And the share that more rows never remove, unless classes have memory.
# An earlier concept's model may be so wrong that its bets are fair only when scaled far up.
_BORROWED_FLAWS, _BORROWED_LIFT = 0.25, 30.0
# Where labels have memory, the whole space gets more of the stake, and regions less trust.
_WHOLE_SHARE, _REGION_TRUST = 0.7, 0.3
_WHOLE_ALLOWANCE = -1.0


def is_numeric(labels: Array, target: str) -> bool:
    return are_quantities(labels) if target == "auto" else target == "numeric"


def refit(watch: Record, old: Concept, target: str, season: Season) -> Concept:
    """The old tables are left as they are."""
    window = Window.of(watch, old.history)
    setting = schedule.Setting.of(watch, window, len(old.history), season)
    old = old.copy()
    channel = old.model["target"] if len(old.model) else schedule.new_channels(1, window.first)
    schedule.put_off(channel, watch["total"], window.end, setting.budget)
    if channel["due"][0] > window.end:
        return old

    concept = window.since(int(channel["onsets"][0, -1]))
    numeric = is_numeric(window.rows[:, LABEL], target)
    new = _best_model(old, concept, numeric)
    if len(old.model):
        models.take_over(new, old)
    else:
        raw(new.model["target"])[:], new.model["local"] = raw(channel), channel["lessons"]
    model, rows = new.model[0], concept.since(int(channel["reference_from"][0]))
    stay = lingering(window.latest(LINGERING_ROWS).features[new.inputs["column"][DERIVED_INPUTS:]])
    if model["n_classes"]:
        _fit_memory(new, rows.since(int(model["fitted_until"])))
    doubted_until = max(model["target"]["lessons"]["clustered_until"], _TELLING_ROWS)
    # A change that was slow to show may still be under way, and the fitted rows would repeat it.
    delay = int(channel["reference_from"][0] - channel["onsets"][0, -1])
    is_settling = delay > _SLOW_TO_SHOW and len(concept.rows) < _SETTLING * delay
    is_independent = stay == 1 and window.end >= doubted_until and not is_settling
    affordable = max(_MOST_REPLAYED // len(new.inputs), _RIPE_ROWS)
    earliest = model["fitted_until"] - model["unflattered_rows"] * is_independent
    start = np.clip(window.end - affordable, earliest, model["fitted_until"])
    return _fit_bets(new, concept, rows.since(int(start)), stay, setting)


def _best_model(old: Concept, concept: Window, numeric: bool) -> Concept:
    """Any model makes fair bets, so that of an earlier concept serves while it is the better."""
    half = len(concept.rows) // 2
    is_earlier = len(old.model) and old.model["fitted_until"][0] <= concept.first
    if (is_earlier and len(concept.rows) < _OLD_MODEL_ROWS) or _is_ahead(old, concept.first + half):
        return old
    new = models.fit(old.history, Window(concept.rows[:half], concept.first), numeric)
    if is_earlier and old.model["n_classes"][0] and old.model["fitted_rows"][0] > half:
        return min(new, old, key=functools.partial(_brier_score, concept.rows[half:]))
    return new


def _is_ahead(concept: Concept, row: int) -> bool:
    """Whether its model knows this concept beyond that row, as one fitted on new ground does."""
    ends, onsets = concept.model["fitted_until"], concept.model["target"]["onsets"][:, -1]
    return bool(((ends > row) & (ends - concept.model["fitted_rows"] >= onsets)).any())


def _brier_score(rows: Array, concept: Concept) -> float:
    if not concept.model["n_classes"][0]:
        return -np.inf
    out = models.predict(concept, rows)
    return float(np.square(out.shares).sum() - 2 * out.shares[range(len(rows)), out.outcomes].sum())


def _fit_bets(
    new: Concept, concept: Window, rows: Window, stay: float, setting: schedule.Setting
) -> Concept:
    """`rows` are those of the concept that make up the reference. Features linger for `stay`."""
    model, channel = new.model[0], new.model["target"]
    if model["n_classes"]:
        out = models.predict(new, rows.rows, with_bets=True)
        table, found = out.weights[None], np.arange(len(rows.rows))[None]
        stakes = classes.stakes(int(model["n_classes"]), model["has_memory"])
    else:
        model["has_memory"] = False
        out, found = _fit_target(new, concept, rows, setting)
        table, stakes = channel["weights"], channel["account"]["stakes"][0]
        members = out.members[len(out.members) - len(rows.rows) :]
        out = out._replace(weights=table[0, found[0]], members=members)
    has_memory = model["has_memory"] | channel["forecast"]["is_used"]

    accounts = np.zeros(len(new.accounts), ACCOUNT)
    shares = new.accounts["stakes"].sum(axis=1)
    if model["has_memory"]:
        shares[0] = max(shares[0], shares[1:].sum() * _WHOLE_SHARE / (1 - _WHOLE_SHARE))
    accounts["stakes"] = np.outer(shares / shares.sum(), stakes)

    is_borrowed = len(concept.rows) < _OLD_MODEL_ROWS and model["fitted_until"] <= concept.first
    whole, local = _cautions(model, is_borrowed, bool(has_memory[0]), stay, lift_of(table))
    is_wary = has_memory | (whole.trust < 1)
    reference = Reference.of(table, found, rows.first)
    fitted = int(model["fitted_until"]) - rows.first

    def settle_on(is_whole: bool, _: Array, start: int, end: int) -> None:
        replay.settle_regions(
            accounts, is_whole, out.weights, out.members, rows.first, fitted, start, end
        )

    # The whole space and the regions are tempered apart.
    for own, lessons, caution in (
        (accounts[:1], channel["lessons"], whole),
        (accounts[1:], new.model["local"], local),
    ):
        if len(own):
            settle = functools.partial(settle_on, caution is whole)
            is_wary = rebuild(own[None], lessons, reference, settle, is_wary, setting, caution)
    schedule.plan_next_fit(channel, rows.end, is_wary, _is_ripe(model, len(concept.rows)), setting)
    if is_borrowed and not is_wary[0]:  # Until there is a new model, a fit has nothing to change.
        channel["due"] = np.maximum(channel["due"], concept.first + _OLD_MODEL_ROWS)
    return new._replace(accounts=accounts)


def _is_ripe(model: Record, n_rows: int) -> bool:
    """Whether more rows would hardly improve the model."""
    return bool(
        n_rows >= _RIPE_ROWS and model["unflattered_rows"] == model["fitted_rows"] >= n_rows // 2
    )


def _cautions(
    model: Record, is_borrowed: bool, has_memory: bool, stay: float, lift: Array
) -> tuple[Caution, Caution]:
    """For the whole space, and for the regions."""
    # Features that linger meet the same flaw of the model many times over.
    flaws = _BORROWED_FLAWS if is_borrowed else _MODEL_ERROR / model["fitted_rows"]
    trust = 1 / (1 + (stay - 1) * (flaws + _MISFIT * (not model["has_memory"])))
    if model["n_classes"]:
        lift = np.minimum(np.maximum(lift, _BORROWED_LIFT * is_borrowed), classes.LIFT)
    local = Caution(lift, trust * (_REGION_TRUST if has_memory else 1))
    return Caution(lift, trust, _WHOLE_ALLOWANCE), local


def _fit_memory(concept: Concept, rows: Window) -> None:
    model, known = concept.model[0], len(rows.rows) - schedule.held_out(len(rows.rows))
    model["target"]["forecast"]["is_used"] = False
    if known < _MEMORY_ROWS[0]:
        return
    out = models.predict(concept, rows.rows[:known])
    memory = fit_memory(out.shares, out.outcomes)
    if memory is not None:
        model["has_memory"], model["memory"] = True, memory
        for lessons in (model["target"]["lessons"], model["local"]):
            mark_clustered(lessons, rows.end + 4 * max(lessons["rows"], known))
    elif known >= _MEMORY_ROWS[1]:
        model["has_memory"], model["memory"] = False, NO_MEMORY


def _fit_target(
    new: Concept, concept: Window, rows: Window, setting: schedule.Setting
) -> tuple[models.Predictions, Array]:
    """A numeric target's residual is a channel. Returns the outcomes of the reference."""
    channel, labels = new.model["target"], concept.rows[None, :, LABEL]
    out, repeats = models.predict(new, concept.rows, with_bets=True), fitting.repeats_of(labels)
    n, start = len(concept.rows), rows.first - concept.first
    values, known = out.shares.T, slice(n - schedule.held_out(n))
    fitting.fit_forecasts(channel, values[:, known], concept, setting.season)
    onsets = channel["onsets"] - concept.first
    fit_runs(channel["runs"], values[:, known], repeats[:, known], onsets, setting.budget)
    runs = channel["runs"]  # A few residuals may all be on one side, but the next need not be.
    runs["high"] = np.maximum(runs["high"], -runs["low"])
    runs["low"], runs["margin"] = -runs["high"], np.maximum(runs["margin"], runs["high"] / 2)
    new.model["label"], channel["runs"]["previous"] = labels[:, -1], values[:, -1]
    channel["bins_repeats"] = fitting.do_repeats_tell(labels, 0)
    left, binned = fitting.residuals_of(channel, values, concept), min(start, max(n - 8, 0))
    found = fitting.fit_outcomes(channel, left[:, binned:], repeats[:, binned:])
    return out, found[:, start - binned :]
