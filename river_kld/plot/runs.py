"""How detectors did over a run."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ..datasets import Change
from ..evaluate import Score, Trace
from ..evaluate.scores import rows_of
from ..report import Drift
from .style import BLUE, GREEN, LITERAL, ORANGE, axes_for, mark_changes, name_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def statistic(trace: Trace, ax: Axes | None = None) -> Axes:
    """The statistic over time, with its threshold, alarms, onsets and the true changes."""
    if all(map(math.isnan, trace.statistic)):
        raise ValueError("the traced detector has no `statistic` to draw; use plot.stream")
    ax = axes_for(ax, height=3)
    mark_changes(ax, trace.changes)
    ax.plot(trace.statistic, color=BLUE, linewidth=0.8, label="statistic")
    ax.plot(trace.threshold, color="black", linewidth=1, linestyle="--", label="threshold")
    alarms = rows_of(trace.drifts)
    onsets = [drift.onset for drift in trace.drifts if drift.onset is not None]
    for rows, marker, colour, label in (
        (alarms, "v", ORANGE, "alarm"),
        (onsets, "^", GREEN, "onset"),
    ):
        if rows:
            heights = [trace.statistic[row] for row in rows]
            ax.plot(rows, heights, marker, color=colour, label=label)
    ax.set(xlabel="row", ylabel="statistic")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, frameon=False)
    return ax


def timeline(
    alarms: Mapping[str, Iterable[int | Drift]],
    changes: Iterable[Change] = (),
    ax: Axes | None = None,
) -> Axes:
    """Each detector's alarms on a line of its own, against the true changes."""
    ax = axes_for(ax, height=1.2 + 0.35 * len(alarms))
    mark_changes(ax, changes)
    for line, rows in enumerate(map(rows_of, alarms.values())):
        ax.plot(rows, [line] * len(rows), "|", color=ORANGE, markersize=13, markeredgewidth=1.5)
    name_rows(ax, list(alarms))
    ax.set_xlabel("row")
    ax.set_xlim(left=0)
    return ax


def tradeoff(scores: Mapping[str, Iterable[Score]], ax: Axes | None = None) -> Axes:
    """Delay against false alarms: a line for each detector, with a point for each threshold.

    A hollow point missed some changes, which its delay leaves out.
    """
    ax, lines = axes_for(ax, height=4), []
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
        text.set(text=name, **LITERAL)  # A legend would drop a name that starts with "_".
    return ax
