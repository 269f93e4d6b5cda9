"""Opens format 1. It differs in KLD's tables, and in that it read ISO dates as categories."""

from typing import Any

import numpy as np

from ..numerics.arrays import Array
from ..rows.clocks import is_iso
from ..rows.codes import LARGEST, MISSING
from .format_5 import engine_of


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    if "codebook" not in state:
        return state
    state = dict(state)
    dated = {
        name for name, texts in state["codebook"]["categories"].items() if all(map(is_iso, texts))
    }
    categories = {k: v for k, v in state["codebook"]["categories"].items() if k not in dated}
    state["codebook"] = state["codebook"] | {"categories": categories, "clock": {}}
    columns = [column for column, name in enumerate(state["layout"]["names"]) if name in dated]

    def rows_of(buffer: dict[str, Any]) -> Array:
        rows = np.frombuffer(buffer["data"], "<f8").reshape(-1, buffer["width"]).copy()
        rows[:, columns] = np.where(rows[:, columns] > LARGEST, MISSING, rows[:, columns])
        return rows

    if "labelled" in state:  # ClassicKLD.
        for name in ("labelled", "unlabelled"):
            buffer = state[name]["rows"]
            state[name] = state[name] | {"rows": buffer | {"data": rows_of(buffer).tobytes()}}
        return state

    def buffered(name: str) -> Array:
        if not state[name]:
            return np.zeros((0, 0))
        rows = rows_of(state[name]["history"])
        # A row was its features, label and position. The clock now goes between the last two.
        return rows if name == "value" else np.insert(rows, -1, MISSING, axis=1)

    features = buffered("value" if state["value"] else "features")
    return state | {"engine": engine_of(state["rows"], features, buffered("concept"))}
