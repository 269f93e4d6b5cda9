"""Opens format 3, which kept no time zones and no series' index."""

from typing import Any


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    if "codebook" not in state:
        return state
    return state | {"codebook": state["codebook"] | {"zones": {}}, "index": None}
