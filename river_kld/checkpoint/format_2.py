"""Opens format 2. KLD's tables had no directions and lacked some fields, which start at zero."""

import copy
from typing import Any

import numpy as np

_ACCOUNT = {"floor": (), "peak": (32,)}
_CHANNEL = {f"account.{name}": shape for name, shape in _ACCOUNT.items()}
_CHANNEL |= {"counts": (32,), "overlooked": ()}
_MODEL = {f"target.{name}": shape for name, shape in _CHANNEL.items()} | {"unflattered_rows": ()}
_ADDED = {
    "features": {"columns": _CHANNEL, "pairs": _CHANNEL},
    "concept": {"model": _MODEL, "accounts": _ACCOUNT},
}


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    if not state.get("engine"):
        return state
    engine = copy.deepcopy(state["engine"])
    engine["features"] |= {"directions": {"length": 0}, "motion": {"length": 0}}
    for watch, tables in _ADDED.items():
        for name, fields in tables.items():
            table = engine[watch][name]
            for field, shape in fields.items():
                zeros = np.zeros((table["length"], *shape), np.uint8)
                table[field] = zeros.dtype.str, zeros.shape, zeros.tobytes()
    return state | {"engine": engine}
