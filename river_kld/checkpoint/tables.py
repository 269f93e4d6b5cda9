"""The stored form of KLD's tables: one array for each listed field, checked on the way in.

As in `schema`, a word is a stored name, or `stored=field` once the field has another name.
Fields that only hold the latest row's working are not stored.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine import state as tables
from ..numerics.arrays import Array
from .schema import names

if TYPE_CHECKING:
    from ..engine.loop import State

_WATCH = "rows oldest due dated_rows date total has_changed"
_ACCOUNT = "wealth stakes sums lift power peak rows total fade toll floor visited_at is_tempered"
_LESSONS = "powers toll rows learned_at clustered_until"
_RUNS = "lengths limits previous low high margin jump"
_FORECAST = (
    "level slope period error reach grain coefficients past unit profile slots by_clock is_used"
)
_CHANNEL = """weights scores counts fill bins_repeats pair pair_slope overlooked onsets
    reference_from due"""
_MODEL = """classes n_classes intercept noise fitted_rows fitted_until origin unit memory has_memory
    unflattered_rows label relabelling surprises class_regions corners"""


def _fields(own: str, **nested: dict[str, str]) -> dict[str, str]:
    inner = {
        f"{part}.{stored}": f"{part}.{field}"
        for part, fields in nested.items()
        for stored, field in fields.items()
    }
    return names(own) | inner


_BINS = names("edges kind")
_CHANNELS = _fields(
    _CHANNEL,
    account=names(_ACCOUNT),
    bins=_BINS,
    runs=names(_RUNS),
    forecast=names(_FORECAST),
    lessons=names(_LESSONS),
)
_HEAD = _fields("rows clock unlabelled_run", features=names(_WATCH), concept=names(_WATCH))
# By watch: each stored table, with its attribute and its fields. A plain array has none.
_TABLES: dict[str, dict[str, tuple[str, dict[str, str]]]] = {
    "features": {
        "columns": ("columns", _CHANNELS),
        "pairs": ("pairs", _CHANNELS),
        "directions": ("directions", _CHANNELS),
        "motion": ("motion", {"values": ""}),
        "seen": ("seen", {"values": ""}),
        "calendar": ("calendar", {"values": ""}),
    },
    "concept": {
        "model": ("model", _fields(_MODEL, local=names(_LESSONS), target=_CHANNELS)),
        "inputs": ("inputs", _fields("column low high regions tail", bins=_BINS)),
        "terms": ("terms", names("offset slope effects input")),
        "nodes": ("nodes", names("effects input left_bins left region")),
        "accounts": ("accounts", names(_ACCOUNT)),
    },
}


def to_plain(state: "State") -> dict[str, Any]:
    plain: dict[str, Any] = {"head": _stored(state.head, _HEAD)}
    for name, layout in _TABLES.items():
        watch, head = getattr(state, name), state.head[name][0]
        plain[name] = {
            key: _stored(getattr(watch, a), fields) for key, (a, fields) in layout.items()
        }
        # A ring fills from its start, so its first rows are all that it holds.
        history = _stored(watch.history[: head["rows"]], {"values": ""})
        plain[name] |= {"history": history, "capacity": len(watch.history)}
    return plain


def from_plain(plain: dict[str, Any], blank: "State") -> "State":
    """`blank` is a new state for the same parameters and layout."""
    head, watches = _filled(blank.head.copy(), plain["head"], _HEAD, "head"), {}
    for name, layout in _TABLES.items():
        stored, empty = plain[name], getattr(blank, name)
        history = np.zeros((stored["capacity"], empty.history.shape[1]))
        _filled(history[: head[name]["rows"][0]], stored["history"], {"values": ""}, "history")
        watches[name] = empty._replace(history=history)
        for key, (attribute, fields) in layout.items():
            like = getattr(empty, attribute)
            table = np.zeros((stored[key]["length"], *like.shape[1:]), like.dtype)
            if key == "motion" and len(table):  # As wide as the columns were at its last fit.
                table = np.zeros((len(table), stored[key]["values"][1][-1]), like.dtype)
            watches[name] = watches[name]._replace(
                **{attribute: _filled(table, stored[key], fields, key)}
            )
    state = blank._replace(head=head, **watches)
    _check_links(state)
    return state


def _field(table: Array, path: str) -> Array:
    for name in filter(None, path.split(".")):
        table = table[name]
    return table


def _stored(table: Array, fields: dict[str, str]) -> dict[str, Any]:
    plain: dict[str, Any] = {"length": len(table)}
    for key, path in fields.items() if len(table) else ():
        values = _field(table, path)
        plain[key] = values.dtype.str, values.shape, values.tobytes()
    return plain


def _filled(table: Array, plain: dict[str, Any], fields: dict[str, str], name: str) -> Array:
    for key, path in fields.items() if len(table) else ():
        target = _field(table, path)
        dtype, shape, data = plain.get(key, ("u1", None, b""))
        if shape != target.shape or len(data) != target.size * np.dtype(dtype).itemsize:
            raise ValueError(
                f"the checkpoint is damaged: {name}.{key} has the shape {shape} and "
                f"{len(data):,} bytes, but should have the shape {target.shape}"
            )
        target[...] = np.frombuffer(data, dtype).reshape(shape)
    return table


def _check_links(state: "State") -> None:
    """The loop checks no bounds, so every number that it looks something up by is checked here."""
    features, concept = state.features, state.concept
    is_values, model = features.history.shape[1] == 1, concept.model
    width = 1 if is_values else features.history.shape[1] - tables.EXTRAS
    n_inputs, n_regions, n_columns = (
        len(concept.inputs),
        len(concept.accounts),
        len(features.columns),
    )
    inner = np.flatnonzero(concept.nodes["left"])
    ranges = {
        "columns": (n_columns, 0, width),
        "seen": (len(features.seen), 0 if is_values else n_columns, width),
        "pairs": (features.pairs["pair"], 0, n_columns - 1),
        "directions": (len(features.directions), 0, len(tables.DIRECTION_RATES)),
        "motion's rows": (
            len(features.motion),
            tables.FACTORS * bool(len(features.directions)),
            np.inf,
        ),
        "motion's columns": (features.motion.shape[1], 0, n_columns),
        "slots": (features.columns["forecast"]["slots"], 0, tables.SLOTS),
        "the target's slots": (model["target"]["forecast"]["slots"], 0, tables.SLOTS),
        "classes": (model["n_classes"], 0, tables.MOST_CLASSES),
        "tables of the model": (
            [n_inputs - 1, len(concept.nodes), n_regions],
            len(model) * 2 - 1,
            np.inf,
        ),
        "inputs": (n_inputs, 0, tables.MOST_INPUTS + tables.DERIVED_INPUTS),
        "inputs' columns": (concept.inputs["column"][tables.DERIVED_INPUTS :], 0, width - 1),
        "inputs' tails": (concept.inputs["tail"], -1, 2 * tables.MOST_CORNERED - 1),
        "terms' inputs": (concept.terms["input"], 0, n_inputs - 1),
        "nodes' inputs": (concept.nodes["input"], 0, n_inputs - 1),
        "nodes' children": (concept.nodes["left"][inner], inner + 1, len(concept.nodes) - 2),
    }
    regions = (
        concept.inputs["regions"],
        concept.nodes["region"],
        model["class_regions"],
        model["corners"],
    )
    ranges["regions"] = np.concatenate([each.ravel() for each in regions]), -1, n_regions - 1
    for name, watch in (("features", features), ("concept", concept)):
        ranges[f"{name}' capacity"] = len(watch.history), state.head[name]["is_on"][0], np.inf
    for name, (values, low, high) in ranges.items():
        if np.any((np.asarray(values) < low) | (np.asarray(values) > high)):
            raise ValueError(f"the checkpoint is damaged: its {name} are out of range")
