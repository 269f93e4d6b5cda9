"""The picture of the data itself."""

from __future__ import annotations

import math
import textwrap
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..common import parameters
from ..evaluate import Trace
from ..evaluate.scores import span
from ..numerics.arrays import Array
from ..report import feature_text
from ..rows.clocks import is_iso
from ..rows.codes import LARGEST, MISSING, as_number
from .style import BLUE, GREEN, GREY, LITERAL, ORANGE, axes_for, name_rows, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PANELS, _MOST_CATEGORIES = 4, 8
_FEW_VALUES = 5
_LABEL = object()  # In place of a feature's name.
_WIDE = 50  # Times the usual range. Beyond that, a linear axis would flatten the rest.


def stream(trace: Trace, columns: Iterable[Hashable] | None = None, ax: Axes | None = None) -> Axes:
    """The data, with what was expected, the alarms and the onsets, on a time axis if it has one.

    By default it shows the label and up to four `columns`, those that alarms named first.
    """
    if not trace.rows:
        raise ValueError("the trace has no rows to draw")
    names: list[Hashable] = _chosen(trace) if columns is None else _checked(trace, columns)
    names += [_LABEL] * (columns is None and any(label is not None for label in trace.labels))
    ax = axes_for(ax, height=1.2 + 1.5 * max(len(names), 1.5), width=9)
    panels = [ax] if len(names) == 1 else _stacked(ax, len(names))
    at = _positions(trace)
    for panel, name in zip(panels, names):
        if name is _LABEL:
            _draw_values(panel, at, trace.labels, [])
        else:
            expected = [each.get(name, math.nan) for each in trace.expected]
            _draw_values(panel, at, [row.get(name) for row in trace.rows], expected)
        title = "label" if name is _LABEL else shortened(feature_text(name), 36)
        panel.set_ylabel(textwrap.fill(title, 18), fontsize="small", **LITERAL)
        _mark_events(panel, at, trace)
    _finish(panels, is_dated=at.dtype == object)
    return ax


def _chosen(trace: Trace) -> list[Hashable]:
    present = dict.fromkeys(
        name for row in trace.rows for name, value in row.items() if not _is_gap(value)
    )
    blamed = [name for drift in trace.drifts for name in list(drift.features)[:1]]
    listed = [column.name for drift in trace.drifts for column in drift.columns]
    chosen = dict.fromkeys(name for name in [*blamed, *listed, *present] if name in present)
    return list(chosen)[:_MOST_PANELS] or list(trace.rows[0])[:1]


def _checked(trace: Trace, columns: Iterable[Hashable]) -> list[Hashable]:
    names = parameters.feature_names("columns", columns) or []
    if unknown := [name for name in names if not any(name in row for row in trace.rows)]:
        raise ValueError(f"the trace has no column {unknown[0]!r}")
    return names or _chosen(trace)


def _is_gap(value: Any) -> bool:
    return as_number(value) == MISSING or (isinstance(value, str) and is_iso(value))


def _stacked(ax: Axes, count: int) -> list[Axes]:
    ax.set_axis_off()
    panels: list[Axes] = []
    for number in range(count):
        bounds = 0, 1 - (number + 0.95) / count, 1, 0.9 / count
        panels.append(ax.inset_axes(bounds, sharex=panels[0] if panels else None))
        panels[-1].tick_params(labelbottom=number == count - 1)
    return panels


def _positions(trace: Trace) -> Array:
    """A row without a time keeps the last one. Times that are out of order make no axis."""
    known = [(row, time.replace(tzinfo=None)) for row, time in enumerate(trace.times) if time]
    rows = np.arange(len(trace.rows))
    times = np.array([time for _, time in known], object)
    if len(known) < 2 or np.mean(times[1:] < times[:-1]) > 0.3:
        return rows
    positions: Array = times[
        np.maximum(np.searchsorted([r for r, _ in known], rows, "right") - 1, 0)
    ]
    return positions


def _draw_values(ax: Axes, at: Array, values: list[Any], expected: list[float]) -> None:
    codes = [as_number(value) for value in values]
    texts = [str(value) for value, code in zip(values, codes) if code is None]
    if 2 * len(texts) > sum(code != MISSING for code in codes):
        common = [text for text, _ in Counter(texts).most_common(_MOST_CATEGORIES)]
        places = {text: place for place, text in enumerate(common)}
        numbers = np.array([places.get(str(value), len(common)) for value in values], float)
        labels = [shortened(text, 16) for text in common] + ["(other)"] * (
            len(set(texts)) > len(common)
        )
        name_rows(ax, labels)
    else:
        numbers = np.array([math.inf if code is None else code for code in codes])
        numbers[np.abs(numbers) >= LARGEST] = math.nan
        _scale(ax, numbers[~np.isnan(numbers)])
    is_gap = np.array([code == MISSING for code in codes])
    ax.plot(at[~is_gap], numbers[~is_gap], ".", color=BLUE, markersize=2, alpha=0.6, label="data")
    if len(np.unique(numbers[~is_gap])) <= _FEW_VALUES and not texts and not is_gap.all():
        # The dots alone would be solid lines.
        means = uniform_filter1d(numbers[~is_gap], len(numbers) // 50 + 1)
        ax.plot(at[~is_gap], means, color=BLUE, linewidth=1, label="moving mean")
    elif not np.isnan(expected).all():
        ax.set_ylim(ax.get_ylim())  # A young forecast can be far off.
        ax.plot(at, expected, color="black", linewidth=0.6, label="expected")
    if is_gap.any():
        floor = ax.get_xaxis_transform()
        ax.plot(
            at[is_gap], [0.02] * is_gap.sum(), "|", color=GREY, transform=floor, label="missing"
        )


def _scale(ax: Axes, numbers: Array) -> None:
    if len(numbers):
        early = np.abs(numbers[: len(numbers) // 4 + 1]).max()
        if 0 < _WIDE * early < np.abs(numbers).max():
            ax.set_yscale("symlog", linthresh=early)


def _mark_events(ax: Axes, at: Array, trace: Trace) -> None:
    for start, end in map(span, trace.changes):
        ends = at[np.minimum([start, end], len(at) - 1)]
        ax.axvspan(*ends, color=GREY, alpha=0.45, linewidth=3, label="true change")
    for drift in trace.drifts:
        if drift.onset is not None:
            ax.axvline(at[drift.onset], color=GREEN, linestyle=":", linewidth=2.5, label="onset")
        ax.axvline(at[drift.index], color=ORANGE, linewidth=1.2, label="alarm")


def _finish(panels: list[Axes], is_dated: bool) -> None:
    from matplotlib import dates

    handles: dict[str, Any] = {}
    for panel in panels:
        handles |= dict(zip(*panel.get_legend_handles_labels()[::-1]))
    panels[0].legend(
        handles.values(),
        handles,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=6,
        frameon=False,
        markerscale=2,
    )
    axis = panels[-1].xaxis
    if is_dated:
        axis.set_major_formatter(cast(Any, dates).ConciseDateFormatter(axis.get_major_locator()))
    else:
        panels[-1].set_xlabel("row")
