"""What the pictures share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ..datasets import Change
from ..evaluate.scores import span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#999999"
LITERAL: dict[str, Any] = {"parse_math": False}  # A name with dollar signs is not mathematics.


def axes_for(ax: Axes | None, height: float, width: float = 8) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def mark_changes(ax: Axes, changes: Iterable[Change]) -> None:
    for number, (start, end) in enumerate(map(span, changes)):
        label = None if number else "true change"
        ax.axvspan(start, end, color=GREY, alpha=0.45, linewidth=2, label=label)


def name_rows(ax: Axes, names: Sequence[object]) -> None:
    ax.set_yticks(range(len(names)), [str(name) for name in names], **LITERAL)
    ax.set_ylim(max(len(names), 2) - 0.5, -0.5)


def shortened(text: str, width: int) -> str:
    """The middle goes, since long names often differ only at their ends."""
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - (width + 1) // 2 :]}"
