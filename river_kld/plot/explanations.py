"""The picture of one `Drift` or `Diff`."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..diffs import Diff
from ..report import ColumnChange, Drift, Region, feature_text, outcome_text
from .style import BLUE, GREY, LITERAL, ORANGE, axes_for, name_rows, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS, _MOST_FEATURES = 12, 8
# In inches: a panel's cell, the parts of it that are its title and its axis, and a line of text.
_WIDTH, _HEIGHT, _TITLE, _AXIS, _LINE = 5.0, 2.6, 0.62, 0.3, 0.19
_PERIODS = {"before": GREY, "after": ORANGE}
_LABELS = 0.4  # Of a cell's width.
_LABEL_LETTERS, _TITLE_LETTERS, _HEADING_LETTERS = 24, 60, 105


def explanation(drift: Drift | Diff, ax: Axes | None = None) -> Axes:
    """What differs: histograms of the columns, and the regions of the label, before and after."""
    found, is_drift = drift, isinstance(drift, Drift)
    features = found.features if isinstance(found, Drift) else {}
    has_features = not features.keys() <= {column.name for column in found.columns}
    is_concept = not isinstance(found, Drift) or found.kind == "concept"
    has_regions = bool(found.regions) and (is_concept or has_features or not found.columns)
    columns = found.columns[:_MOST_COLUMNS]
    n_panels = has_features + has_regions + len(columns)
    across = min(n_panels, 2) or 1
    down = math.ceil(n_panels / across)

    text = str(found) if is_drift or not found else _summary(found)
    lines = textwrap.wrap(text, _HEADING_LETTERS * across // 2 + 15 * (across == 1), max_lines=6)
    heading = _LINE * (len(lines) + 1)
    height = heading + down * _HEIGHT
    ax = axes_for(ax, height + 0.2, _WIDTH * across + 1.5 * (across == 1))
    ax.set_axis_off()
    ax.text(0.5, 1, "\n".join(lines), ha="center", va="top", transform=ax.transAxes, **LITERAL)

    def panel(number: int, title: str) -> Axes:
        row, column = divmod(number, across)
        bottom = ((down - 1 - row) * _HEIGHT + _AXIS) / height
        size = (0.96 - _LABELS) / across, (_HEIGHT - _TITLE - _AXIS) / height
        inset = ax.inset_axes(((column + _LABELS) / across, bottom, *size))
        title = textwrap.fill(title, _TITLE_LETTERS, max_lines=3)
        # Over the middle of the cell, so over the labels too.
        inset.set_title(title, x=(0.5 - _LABELS) / (0.96 - _LABELS), fontsize="small", **LITERAL)
        inset.tick_params(labelsize="small")
        inset.spines[["top", "right"]].set_visible(False)
        return inset

    if has_features:
        _draw_features(panel(0, "Share of the blame"), features)
    if has_regions:
        title = (
            "Share of the label, in each region" if is_concept else "Share of rows in each region"
        )
        _draw_regions(panel(has_features, title), found.regions, is_concept)
    for number, column in enumerate(columns, has_features + has_regions):
        name = feature_text(column.name)
        title = str(column).replace(name, shortened(name, _TITLE_LETTERS - 10), 1)
        _draw_histograms(panel(number, title), column)
    if has_regions or columns:
        from matplotlib.patches import Patch

        keys = [Patch(color=colour, label=period) for period, colour in _PERIODS.items()]
        corner = 0.5, 1 - (heading - _LINE) / height
        ax.legend(handles=keys, loc="upper center", bbox_to_anchor=corner, ncols=2, frameon=False)
    return ax


def _summary(found: Drift | Diff) -> str:
    n = len(found.columns)
    parts = [f"{n:,} column{' differs' if n == 1 else 's differ'}"] * bool(n)
    parts += [f"the largest {_MOST_COLUMNS} are shown"] * (n > _MOST_COLUMNS)
    parts += [f"the label differs: {region.label_text()}" for region in found.regions[:1]]
    sentence = "; ".join(parts)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _draw_features(ax: Axes, features: Mapping[Hashable, float]) -> None:
    names, shares = zip(*list(features.items())[:_MOST_FEATURES])
    ax.barh(range(len(names)), shares, height=0.6, color=BLUE)
    name_rows(ax, [shortened(feature_text(name), _LABEL_LETTERS) for name in names])


def _draw_regions(ax: Axes, regions: Sequence[Region], is_concept: bool) -> None:
    shares = [[getattr(r, period)[r.risen] for r in regions] for period in _PERIODS]
    sizes = [[region.n_before for region in regions], [region.n_after for region in regions]]
    for bars, own, totals in zip(_paired_bars(ax, shares), shares, sizes):
        counts = [f"{round(share * total):,} of {total:,}" for share, total in zip(own, totals)]
        ax.bar_label(bars, counts, padding=2, fontsize="x-small")
    labels = [r.where.split(" and ")[:3] + [outcome_text(r.risen)] * is_concept for r in regions]
    name_rows(ax, ["\n".join(shortened(line, _LABEL_LETTERS) for line in own) for own in labels])
    ax.set_xlim(0, 1.45 * max(map(max, shares)) or 1)
    ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(ax.get_xlim()[1], 1)])


def _draw_histograms(ax: Axes, column: ColumnChange) -> None:
    _paired_bars(ax, [list(column.before.values()), list(column.after.values())])
    name_rows(ax, [shortened(label, _LABEL_LETTERS) for label in column.before])


def _paired_bars(ax: Axes, shares: list[list[float]]) -> list[Any]:
    periods = zip(shares, (-0.2, 0.2), _PERIODS.values())
    return [
        ax.barh(np.arange(len(own)) + offset, own, height=0.38, color=colour)
        for own, offset, colour in periods
    ]
