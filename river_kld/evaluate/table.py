"""Rows of results as aligned text or HTML."""

import html
import math
from collections.abc import Mapping, Sequence
from typing import Any

Rows = Sequence[Mapping[str, Any]]


def cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else " ".join(str(value).split())


def _cells(rows: Rows) -> list[list[str]]:
    """The header and the rows, without the columns that hold nothing."""
    names = [name for name in rows[0] if any(row[name] is not None for row in rows)] if rows else []
    return [names, *([cell(row[name]) for name in names] for row in rows)]


def as_text(rows: Rows) -> str:
    cells = _cells(rows)
    widths = [max(map(len, column)) for column in zip(*cells)]
    is_text = [any(isinstance(row[name], str) for row in rows) for name in cells[0]]
    aligns = [str.ljust if each else str.rjust for each in is_text]
    cells.insert(1, ["-" * width for width in widths])
    lines = (
        "  ".join(align(text, width) for align, text, width in zip(aligns, line, widths))
        for line in cells
    )
    return "\n".join(line.rstrip() for line in lines)


def as_html(rows: Rows, notes: Sequence[str] = ()) -> str:
    def line(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in cells) + "</tr>"

    header, *body = _cells(rows)
    lines = "".join(line(cells, "td") for cells in body)
    caption = "<br>".join(map(html.escape, notes))
    caption = caption and f'<caption style="caption-side: bottom">{caption}</caption>'
    # The classes keep a notebook from typesetting a name with dollar signs as mathematics.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"{caption}<thead>{line(header, 'th')}</thead><tbody>{lines}</tbody></table>"
    )
