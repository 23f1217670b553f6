"""Tables and reports, as text for a terminal and as HTML for a notebook.

Whatever a cell, a title or a paragraph holds stays text: markup is escaped in HTML, and control
characters are spelled out in both forms.
"""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

# Characters that move the cursor, start an escape sequence or reverse the direction of a line.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    r"""Return `str(text)` on one line, with control characters spelled out as in `\n` and `\x1b`."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def format_cell(value: object, digits: int = 4) -> str:
    """Write a float to `digits` significant digits, a missing value as "-", and the rest as it is."""
    if value is None:
        return "-"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return "-" if math.isnan(value) else f"{float(value):.{digits}g}"
    return printable(value)


@dataclass(frozen=True)
class Table:
    """Rows under headers. `align` has an "l" or "r" per column; by default only the first is "l"."""

    headers: Sequence[object]
    rows: Sequence[Sequence[object]]
    title: str = ""
    align: str = ""
    digits: int = 4

    def text(self) -> str:
        """Return the table in aligned columns."""
        title = f"{printable(self.title)}\n" if self.title else ""
        return title + self._tabulate("simple")

    def html(self) -> str:
        """Return the table as an HTML fragment."""
        title = f"<h4>{html.escape(printable(self.title))}</h4>\n" if self.title else ""
        # tabulate does not escape the headers of a table without rows.
        return title + self._tabulate("html", self.rows or [[""] * len(self.headers)])

    __str__ = text
    _repr_html_ = html

    def _tabulate(self, style: str, rows: Sequence[Sequence[object]] | None = None) -> str:
        from tabulate import tabulate

        align = self.align or "l".ljust(len(self.headers), "r")
        cells = [[format_cell(value, self.digits) for value in row] for row in rows or self.rows]
        return str(
            tabulate(
                cells,
                [printable(header) for header in self.headers],
                tablefmt=style,
                colalign=[{"l": "left", "r": "right"}[side] for side in align] if cells else None,
                disable_numparse=True,  # a label such as "007" or "1e3" is not a number
            )
        )


def as_text(blocks: Iterable[str | Table], width: int = 100) -> str:
    """Lay out paragraphs and tables for a terminal."""
    return "\n\n".join(
        block.text()
        if isinstance(block, Table)
        else textwrap.fill(printable(block), width, break_long_words=False, break_on_hyphens=False)
        for block in blocks
    )


def as_html(blocks: Iterable[str | Table]) -> str:
    """Lay out paragraphs and tables as an HTML fragment."""
    parts = (
        block.html() if isinstance(block, Table) else f"<p>{html.escape(printable(block))}</p>"
        for block in blocks
    )
    # These classes stop a notebook from reading the text between two dollar signs as mathematics.
    return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"
