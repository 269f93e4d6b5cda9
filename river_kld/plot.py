"""Pictures of detectors at work. They need matplotlib: install `river_kld[plot]`.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .datasets import Change
from .evaluate import Score, Trace
from .evaluate.scores import rows_of, span
from .report import Drift, feature_text, outcome_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["explanation", "statistic", "timeline", "tradeoff"]

_BLUE, _ORANGE, _GREEN, _GREY = "#0072b2", "#d55e00", "#009e73", "#999999"
_LITERAL: dict[str, Any] = {"parse_math": False}  # A name with dollar signs is not mathematics.


def statistic(trace: Trace, ax: Axes | None = None) -> Axes:
    """The statistic over time, with its threshold, alarms, onsets and the true changes."""
    ax = _axes(ax, height=3)
    _mark_changes(ax, trace.changes)
    ax.plot(trace.statistic, color=_BLUE, linewidth=0.8, label="statistic")
    ax.plot(trace.threshold, color="black", linewidth=1, linestyle="--", label="threshold")
    alarms = rows_of(trace.drifts)
    onsets = [drift.onset for drift in trace.drifts if drift.onset is not None]
    for rows, marker, colour, label in (
        (alarms, "v", _ORANGE, "alarm"),
        (onsets, "^", _GREEN, "onset"),
    ):
        if rows:
            heights = [trace.statistic[row] for row in rows]
            ax.plot(rows, heights, marker, color=colour, label=label)
    ax.set(xlabel="row", ylabel="statistic")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, frameon=False)
    return ax


def explanation(drift: Drift, ax: Axes | None = None) -> Axes:
    """One drift: the features that it blames, and its regions before and after."""
    ax = _axes(ax, height=3.4)
    ax.set_title(textwrap.fill(str(drift), 90), fontsize="medium", **_LITERAL)
    ax.set_axis_off()
    if drift.features:
        left = ax.inset_axes((0.08, 0.05, 0.25, 0.85))
        names, shares = zip(*list(drift.features.items())[:8])
        left.barh(range(len(names)), shares, height=0.6, color=_BLUE)
        _name_rows(left, [feature_text(name) for name in names])
        left.set(xlim=(0, 1), xlabel="share of the change")
    if drift.regions:
        right = ax.inset_axes((0.66 if drift.features else 0.3, 0.05, 0.33, 0.85))
        risen = [region.risen for region in drift.regions]
        for offset, period, colour in ((-0.18, "before", _GREY), (0.18, "after", _ORANGE)):
            rows = [row + offset for row in range(len(risen))]
            values = [getattr(r, period)[outcome] for r, outcome in zip(drift.regions, risen)]
            bars = right.barh(rows, values, height=0.34, color=colour, label=period)
            sizes = [f"n={getattr(region, f'n_{period}'):,}" for region in drift.regions]
            right.bar_label(bars, sizes, padding=2, fontsize="x-small")
        wheres = [region.where.replace(" and ", "\nand ") for region in drift.regions]
        if drift.kind == "concept":
            wheres = [f"{where}:\n{outcome_text(each)}" for where, each in zip(wheres, risen)]
        _name_rows(right, wheres)
        right.set(xlim=(0, 1.25), xticks=[0, 0.5, 1], xlabel="share of rows")
        right.legend(loc="lower left", bbox_to_anchor=(0, 0.97), ncols=2, frameon=False)
    return ax


def timeline(
    alarms: Mapping[str, Iterable[int | Drift]],
    changes: Iterable[Change] = (),
    ax: Axes | None = None,
) -> Axes:
    """Each detector's alarms on a line of its own, against the true changes."""
    ax = _axes(ax, height=1.2 + 0.35 * len(alarms))
    _mark_changes(ax, changes)
    for line, rows in enumerate(map(rows_of, alarms.values())):
        ax.plot(rows, [line] * len(rows), "|", color=_ORANGE, markersize=13, markeredgewidth=1.5)
    _name_rows(ax, list(alarms))
    ax.set_xlabel("row")
    ax.set_xlim(left=0)
    return ax


def tradeoff(scores: Mapping[str, Iterable[Score]], ax: Axes | None = None) -> Axes:
    """Delay against false alarms: a line for each detector, with a point for each threshold.

    A hollow point missed some changes, which its delay leaves out.
    """
    ax, lines = _axes(ax, height=4), []
    for results in scores.values():
        points = [(1e5 * s.false_alarm_rate, s.mean_delay, s.missed) for s in results if s.found]
        points.sort(key=lambda point: (point[0], -point[1]))
        [line] = ax.plot([p[0] for p in points], [p[1] for p in points], "o-")
        partial = [point for point in points if point[2]]
        ax.plot([p[0] for p in partial], [p[1] for p in partial], "o", color="white", markersize=4)
        lines.append(line)
    ax.set_xscale("symlog", linthresh=1)
    ax.set(xlabel="false alarms per 100,000 stable rows", ylabel="mean delay in rows")
    ax.set_xlim(left=-0.1)
    ax.set_ylim(bottom=0)
    for text, name in zip(ax.legend(lines, ["name"] * len(lines)).get_texts(), scores):
        text.set(text=name, **_LITERAL)  # A legend would drop a name that starts with "_".
    return ax


def _axes(ax: Axes | None, height: float) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(8, height), layout="constrained")[1]


def _mark_changes(ax: Axes, changes: Iterable[Change]) -> None:
    for number, (start, end) in enumerate(map(span, changes)):
        label = None if number else "true change"
        ax.axvspan(start, end, color=_GREY, alpha=0.45, linewidth=2, label=label)


def _name_rows(ax: Axes, names: Sequence[object]) -> None:
    ax.set_yticks(range(len(names)), [str(name) for name in names], **_LITERAL)
    ax.set_ylim(max(len(names), 2) - 0.5, -0.5)
