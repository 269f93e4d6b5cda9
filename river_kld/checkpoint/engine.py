"""The stored form of KLD's engine, in two parts.

The first outlives a release: the counts, the buffered rows, the lasting changes, and the summaries
of rows that have left the buffer. The second is the engine's own tables. They are a cache, which
only the engine that wrote it reads. Any other fits its own tables to the first part.
"""

import zlib
from typing import Any

import numpy as np

from ..engine.engine import WATCHES, Engine
from ..engine.state import (
    CALENDAR_HOURS,
    HOUR_SUMMARY,
    SLOTS,
    Concept,
    Features,
    State,
    new_channels,
)
from ..numerics.arrays import Array
from ..numerics.cache import SOURCE_VERSION
from ..numerics.records import Record, raw
from ..rows.window import MOST_ROWS, Window
from .arrays import damaged, opened, stored

# The stored name of each of a channel's summaries, which never changes, and the field that has it.
_SUMMARIES = {
    "onsets": "onsets",
    "alarms": "alarms",
    "longest_runs": "record.longest_runs",
    "largest_jumps": "record.largest_jumps",
    "exponents": "record.kept_exponents",
    "period": "forecast.cycle.period",
    "by_clock": "forecast.cycle.by_clock",
    "slots": "forecast.cycle.slots",
    "centre": "forecast.cycle.centre",
    "unit": "forecast.cycle.unit",
    "profile": "forecast.cycle.profile",
    "spread": "forecast.cycle.spread",
}
_HOURS = "hour", "rows", "numbers", "mean", "deviations", "only_value"
_UNCACHED = "history", "calendar"


def to_plain(state: State) -> dict[str, Any]:
    head, calendar = state.head[0], state.features.calendar
    plain: dict[str, Any] = {
        "rows": int(head["rows"]),
        "clock": float(head["clock"]),
        "unlabelled_run": int(head["unlabelled_run"]),
        "dated_rows": int(head["features"]["dated_rows"]),
        "calendar": {name: stored(calendar[name]) for name in _HOURS},
    }
    for name, channels in zip(WATCHES, state.channels):
        plain[name] = {
            "rows": int(head[name]["rows"]),
            "buffer": stored(Window.of(head[name], getattr(state, name).history).rows),
            "channels": {key: stored(_field(channels, path)) for key, path in _SUMMARIES.items()},
        }
    tables = {name: (table.shape, _bytes(table)) for name, table in _cached(state).items()}
    capacities = len(state.features.history), len(state.concept.history)
    plain["cache"] = {"tables": tables, "capacities": capacities}
    plain["cache"]["seal"] = _seal(plain, state)
    return plain


def restore(engine: Engine, plain: dict[str, Any]) -> None:
    """Put what was stored into an engine that is new, and has the same options and columns."""
    blank, cache = engine.state, plain.get("cache", {})
    is_own = bool(cache) and cache["seal"] == _seal(plain, blank)
    state = _from_cache(cache, blank) if is_own else blank._replace(head=blank.head.copy())
    head = state.head[0]
    head["rows"], head["clock"] = plain["rows"], plain["clock"]
    head["unlabelled_run"] = plain["unlabelled_run"]
    head["features"]["dated_rows"] = plain["dated_rows"]
    for place, name in enumerate(WATCHES):
        watch, ring = head[name], getattr(blank, name).history
        window = _buffer(plain[name], ring.shape[1], name)
        if is_own:
            capacity = cache["capacities"][place]
        else:
            capacity = MOST_ROWS if window.is_values and not window.is_bits else len(ring)
            watch["rows"], watch["oldest"] = window.end, window.first
        history = window.as_ring(capacity if watch["is_on"] else 0)
        state = state._replace(**{name: getattr(state, name)._replace(history=history)})
    state = state._replace(features=state.features._replace(calendar=_calendar(plain["calendar"])))
    if is_own:
        engine.swap_in(state)
    else:
        engine.rebuild(state, *(_channels(plain[name]["channels"], head[name]) for name in WATCHES))


def _field(table: Array, path: str) -> Array:
    for name in path.split("."):
        table = table[name]
    return table


def _cached(state: State) -> dict[str, Array]:
    tables = {"head": state.head} | state.features._asdict() | state.concept._asdict()
    return {name: table for name, table in tables.items() if name not in _UNCACHED}


def _bytes(table: Array) -> bytes:
    """Without whatever the gaps between fields happen to hold, so that equal states store alike."""
    clean = np.zeros(table.shape, table.dtype)
    clean[...] = table
    return raw(clean).tobytes()


def _seal(plain: dict[str, Any], like: State) -> int:
    """The loop checks no bounds, so it only takes tables that are its own and are whole."""
    layouts = [table.dtype.descr for table in _cached(like).values()]
    shapes = [plain[name]["buffer"][1] for name in WATCHES], plain["cache"]["capacities"]
    seal = zlib.crc32(repr((SOURCE_VERSION, layouts, shapes)).encode())
    for shape, data in plain["cache"]["tables"].values():
        seal = zlib.crc32(data, zlib.crc32(repr(shape).encode(), seal))
    return seal


def _from_cache(cache: dict[str, Any], blank: State) -> State:
    tables = {}
    for name, like in _cached(blank).items():
        shape, data = cache["tables"][name]
        tables[name] = np.frombuffer(data, raw(like).dtype).reshape(shape).copy().view(like.dtype)
    features = {name: tables[name] for name in Features._fields if name in tables}
    concept = {name: tables[name] for name in Concept._fields if name in tables}
    return State(
        tables["head"], blank.features._replace(**features), blank.concept._replace(**concept)
    )


def _buffer(plain: dict[str, Any], width: int, name: str) -> Window:
    rows = opened(plain["buffer"], f"the buffer of its {name}")
    if not len(rows):
        rows = np.zeros((0, width))
    if rows.shape[1:] != (width,) or len(rows) > plain["rows"]:
        raise damaged(f"the buffer of its {name} has the shape {rows.shape}")
    return Window(rows, plain["rows"] - len(rows))


def _calendar(plain: dict[str, Any]) -> Array:
    fields = {name: opened(each, f"the calendar's {name}") for name, each in plain.items()}
    calendar = np.zeros((len(fields["hour"]), CALENDAR_HOURS), HOUR_SUMMARY)
    for name in _HOURS:
        calendar[name] = fields[name]
    return calendar


def _channels(plain: dict[str, Any], watch: Record) -> Array:
    """Channels that know only their summaries. Those of an earlier format may lack some."""
    fields = {key: opened(each, f"a channel's {key}") for key, each in plain.items()}
    channels = new_channels(len(fields.get("onsets", ())), int(watch["oldest"]))
    for key, values in fields.items():
        _field(channels, _SUMMARIES[key])[...] = values
    rows = np.hstack([channels["onsets"], channels["alarms"]])
    slots = channels["forecast"]["cycle"]["slots"]
    if ((rows < 0) | (rows > watch["rows"])).any() or (np.diff(channels["onsets"]) < 0).any():
        raise damaged("its onsets are out of range")
    has_period = channels["forecast"]["cycle"]["period"] > 0
    if ((slots < 0) | (slots > np.where(has_period, SLOTS, 0))).any():
        raise damaged("its cycles are out of range")
    return channels
