"""Opens format 4, which read numerals in text as categories, and kept other scores of a race.

Short codes stay categories, so that nothing changes for them. Where the numerals were quantities,
the buffered rows become numbers, and KLD is fitted to those.
"""

import copy
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..numerics.arrays import Array
from ..rows.codebook import MAX_NAMED_CATEGORIES
from ..rows.codes import MISSING, text_code
from ..rows.numerals import is_formatted
from ..rows.window import LABEL
from .arrays import opened, stored

_MOST_CODES, _ROWS_FOR_EACH = 28, 10
_USUAL_ERROR = 5.0  # Of a lead, in today's unit of loss.


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    if "race" in state:
        return _wrapper(state)
    return _detector(state) if "codebook" in state else state


def _wrapper(state: dict[str, Any]) -> dict[str, Any]:
    team = {"stored": state["stored"], "recalled": state["recalled"]}
    if race := state["race"]:
        racers = [_racer(race, place) for place in range(len(race["lanes"]))]
        team["race"] = {"racers": racers, "entries": len(racers)}
    return state | {"judge": {}, "team": team}


def _racer(race: dict[str, Any], place: int) -> dict[str, Any]:
    """It keeps its say in the vote, and its lead in standard errors. The first is the champion."""
    lane = race["lanes"][place]
    first_age = 0 if lane in (1, 2) else 10**6  # Those two lanes started from nothing.
    behind = (race["recent_loss"][place] - min(race["recent_loss"])) ** 2
    noise = race["gap_noise"].get((race["lanes"][0], lane), 0.0)
    lead = (race["loss"][0] - race["loss"][place]) / (noise**0.5 or 1.0)
    return {
        "model": race["models"][place],
        "lane": lane if place else 0,
        "number": place,
        "first_age": first_age,
        "age": first_age + race["rows"],
        "short_form": 0.0,
        "mid_form": 0.0,
        "long_form": -min(behind / (race["recent_noise"] or 1.0) / 2, 10.0),
        "lead": lead * _USUAL_ERROR,
        "noise": _USUAL_ERROR**2 * bool(noise),
    }


def _detector(state: dict[str, Any]) -> dict[str, Any]:
    old, is_classic = state["codebook"], "labelled" in state
    # ClassicKLD keeps no rows to work its earlier divergences out again from.
    may_change = not is_classic or not any(
        state[name]["rule"]["divergences"] for name in ("labelled", "unlabelled")
    )
    categories, recoded = dict(old["categories"]), {}
    declared: dict[Hashable, None] = {}
    for name, known in old["categories"].items():
        numbers = _numbers(known)
        is_named_in_full = len(known) < MAX_NAMED_CATEGORIES and name in state["layout"]["names"]
        if may_change and is_named_in_full and _are_quantities(numbers, known, state["rows"]):
            recoded[state["layout"]["names"].index(name)] = numbers
            categories[name] = {text: code for text, code in known.items() if code not in numbers}
        elif set(numbers.values()) - {MISSING} or any(map(is_formatted, known)):
            declared[name] = None
    labels, numbers = old["labels"], _numbers(old["labels"])
    if old["target"] == "auto" and _are_quantities(numbers, labels, state["rows"]):
        recoded[LABEL] = numbers = {old: new for old, new in numbers.items() if new != MISSING}
        labels = {label: numbers.get(code, code) for label, code in labels.items()}
    added = {"declared": declared, "met": dict.fromkeys(old["ignored"])}
    categories = {name: known for name, known in categories.items() if known}
    state = state | {"codebook": old | added | {"categories": categories, "labels": labels}}
    if recoded and is_classic:
        for name in ("labelled", "unlabelled"):
            buffer = state[name]["rows"]
            rows = np.frombuffer(buffer["data"], "<f8").reshape(-1, buffer["width"])
            data = _recoded(rows, recoded).tobytes()
            state[name] = state[name] | {"rows": buffer | {"data": data}}
    elif recoded:
        state["engine"] = engine = copy.deepcopy(state["engine"])
        for history in (engine[name]["history"] for name in ("features", "concept")):
            if history["length"]:
                history["values"] = stored(_recoded(opened(history["values"], "history"), recoded))
    return state


def _numbers(known: dict[Hashable, float]) -> dict[float, float]:
    """Today's code for each stored one that stood for a numeral or a blank. Bytes were b'...'."""
    texts = {code: text for text, code in known.items() if isinstance(text, str)}
    codes = {code: text_code(re.sub("^b'(.*)'$", r"\1", text)) for code, text in texts.items()}
    return {old: new for old, new in codes.items() if new is not None}


def _are_quantities(numbers: dict[float, float], known: dict[Any, float], n_rows: int) -> bool:
    is_short_code = len(known) <= min(_MOST_CODES, n_rows // _ROWS_FOR_EACH)
    return 2 * len(numbers) > len(known) and not is_short_code


def _recoded(rows: Array, recoded: dict[int, dict[float, float]]) -> Array:
    rows = rows.copy()
    for column, numbers in recoded.items():
        rows[:, column] = [numbers.get(code, code) for code in rows[:, column].tolist()]
    return rows
