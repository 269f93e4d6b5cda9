"""Opens formats up to 5, which stored KLD's tables field by field, and little else.

The rows, onsets, cycles and calendars among them are kept. The engine fits the rest again.
"""

from typing import Any

import numpy as np

from ..numerics.arrays import Array
from ..rows.codes import MISSING, is_number
from .arrays import opened, stored

_HOURS, _HOUR = 4 * 7 * 24, 3600e6  # In a calendar; and one in microseconds.
_FIRST_WORTH, _YOUNG, _SHORT_MEMORY = (0.0, 0.5, 1.0, -1.0, 0.0), 150, 4  # Of its wrappers.
_CYCLE = "period", "by_clock", "unit", "profile"


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    if "team" in state:
        team = _team(state["team"])
        return state | {"team": team, "unanswered": len(team["pending"]["predictions"])}
    if not state.get("engine"):
        return state
    old = state["engine"]
    head = {name: opened(each, name)[0] for name, each in old["head"].items() if name != "length"}
    new: dict[str, Any] = {
        "rows": int(head["rows"]),
        "clock": float(head["clock"]),
        "unlabelled_run": int(head["unlabelled_run"]),
        "dated_rows": int(head["features.dated_rows"]),
    }
    buffers = {}
    for name, table, prefix in (("features", "columns", ""), ("concept", "model", "target.")):
        rows = int(head[f"{name}.rows"])
        buffers[name] = _buffer(old[name], int(head[f"{name}.oldest"]), rows)
        channels = _channels(old[name][table], prefix)
        new[name] = {"rows": rows, "buffer": stored(buffers[name]), "channels": channels}
    last_hour = int(head["features.date"] // _HOUR)
    new["calendar"] = _calendar(old["features"]["calendar"], last_hour, buffers["features"])
    return state | {"engine": new}


def _team(team: dict[str, Any]) -> dict[str, Any]:
    """A wrapper's experts keep the weights that its vote gave them, as a softmax of five traits."""
    vote = team.get("vote", {"worth": _FIRST_WORTH, "ballots": {}, "late_for": 0})
    race = team.get("race", {"racers": [], "entries": 0})
    traits = [
        [each[f"{span}_form"] for span in ("short", "mid", "long")]
        + [3 * _YOUNG / (_YOUNG + each["age"]), each["lane"] == _SHORT_MEMORY]
        for each in race["racers"]
    ]
    scores = np.reshape(traits, (-1, 5)) @ vote["worth"]
    weights = np.exp((scores - scores.max(initial=-np.inf)).clip(-30)).tolist()
    racers = [each | {"weight": weight} for each, weight in zip(race["racers"], weights)]
    predictions = {key: (*ballot[:3], ballot[-1]) for key, ballot in vote["ballots"].items()}
    delay = float(len(predictions) if vote["late_for"] else 0)
    pending = {"predictions": predictions, "delay": delay, "unmatched": 0, "last_key": None}
    pending["next_place"] = 0
    return team | {"race": race | {"racers": racers}, "pending": pending}


def _buffer(watch: dict[str, Any], oldest: int, end: int) -> Array:
    """The rows of a ring, in order."""
    if not watch["history"]["length"]:
        return np.zeros((0, 0))
    ring, capacity = opened(watch["history"]["values"], "history"), watch["capacity"]
    rows: Array = ring[np.arange(max(end - capacity, oldest), end) % capacity]
    return rows


def _channels(table: dict[str, Any], prefix: str) -> dict[str, Any]:
    if not table["length"]:
        return {}

    def field(name: str) -> Array:
        return opened(table[prefix + name], name)

    # The rows between an onset and its alarm were known only for the latest.
    alarms = field("onsets").copy()
    alarms[:, -1] = np.maximum(alarms[:, -1], field("reference_from"))
    slots = np.where(field("forecast.is_used"), field("forecast.slots"), 0)
    cycle = {name: table[f"{prefix}forecast.{name}"] for name in _CYCLE}
    return cycle | {
        "onsets": table[prefix + "onsets"],
        "alarms": stored(alarms),
        "slots": stored(slots),
    }


def _calendar(table: dict[str, Any], last_hour: int, buffer: Array) -> dict[str, Any]:
    """It held the sum and the count of each hour's numbers, with the latest hour last."""
    old = opened(table["values"], "calendar") if table["length"] else np.zeros((0, 2, _HOURS))
    sums, counts = old[:, 0], old[:, 1]
    hours = last_hour + np.arange(1 - _HOURS, 1)
    # Their deviations were not kept, and the buffered rows' own are the nearest thing.
    numbers = (values[is_number(values)] for values in buffer.T[: len(old)])
    usual = [np.abs(np.diff(each)).sum() / max(len(each), 1) / 2**0.5 for each in numbers]
    fields = {
        "hour": np.broadcast_to(hours, counts.shape),
        "rows": counts,
        "numbers": counts,
        "mean": sums / np.maximum(counts, 1),
        "deviations": counts * np.reshape(usual, (-1, 1)),
        "only_value": np.full(counts.shape, np.inf),
    }
    return {name: stored(np.roll(each, last_hour + 1, axis=1)) for name, each in fields.items()}


def engine_of(n_rows: int, features: Array, concept: Array) -> dict[str, Any]:
    """What format 5 would have stored of an engine that had buffered these rows, and no more."""
    head = {"clock": MISSING, "unlabelled_run": 0, "features.dated_rows": 0, "features.date": 0}
    head["rows"] = n_rows
    engine: dict[str, Any] = {}
    for name, rows in (("features", features), ("concept", concept)):
        head |= {f"{name}.rows": len(rows), f"{name}.oldest": 0}
        engine[name] = {"history": {"length": len(rows), "values": stored(rows)}}
        engine[name] |= {table: {"length": 0} for table in ("columns", "model", "calendar")}
        engine[name]["capacity"] = len(rows)
    return engine | {"head": {name: stored(np.array([each])) for name, each in head.items()}}
