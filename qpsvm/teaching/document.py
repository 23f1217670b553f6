"""The parts of a derivation, and how they look in a terminal.

Mathematics is written once, in Unicode, and between dollar signs where it stands in a sentence or a
cell. Users' text is only ever a `Literal` cell, so no renderer can mistake it for markup.
"""

import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from qpsvm.runtime.tables import Table, as_text

WIDTH = 96  # characters; a grid this wide also fits a printed page
FORMULA_WIDTH = 66


class Literal(str):
    """A label or a column's name."""


@dataclass(frozen=True)
class Heading:
    text: str


class Line(NamedTuple):
    formula: str
    lead: str = ""  # words before it, such as "minimise"
    note: str = ""  # words after it, such as "row 3"


class _Part:
    """Shown alone, as by `Derivation.part`, it looks as it does in the whole."""

    def __str__(self: Any) -> str:
        return _block(self)


@dataclass(frozen=True)
class Display(_Part):
    """Formulas on lines of their own."""

    lines: Sequence[Line]
    name: str = ""  # for finding it again

    def wrapped(self) -> list[Line]:
        """The lines, with long formulas broken before a sign or after a comma."""
        lines = []
        for line in self.lines:
            parts = [""]
            for piece in _pieces(line.formula):
                if parts[-1] and piece and len(parts[-1] + piece) > FORMULA_WIDTH:
                    parts.append("    " + piece.lstrip())
                else:
                    parts[-1] += piece
            lines += [
                Line(part.rstrip(), line.lead * (k == 0), line.note * (k == len(parts) - 1))
                for k, part in enumerate(parts)
            ]
        return lines


def _pieces(formula: str) -> list[str]:
    """Where a formula may break. A bracket that fits on a line stays whole."""
    terms: list[list[str]] = [[]]
    for piece in re.split(r"(?= [+−=≈] )|(?<=, )(?! )", formula):
        terms[-1].append(piece)
        if (term := "".join(terms[-1])).count("(") == term.count(")"):
            terms.append([])
    return [p for term in terms for p in (["".join(term)] if len("".join(term)) < FORMULA_WIDTH else term)]


@dataclass(frozen=True)
class Grid(_Part):
    """A table. `align` has an "l" or "r" for each column."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    name: str = ""

    def pieces(self) -> list["Grid"]:
        """Side-by-side parts that each fit the width, and each repeat the first column."""
        if "l" in self.align:  # words, which can be wrapped
            return [self]
        widths = [
            4 + max(len(_plain(cell)) for cell in c) for c in zip(self.headers, *self.rows, strict=True)
        ]
        count = math.ceil(sum(widths[1:]) / (WIDTH - widths[0]))
        size = math.ceil((len(widths) - 1) / count)
        groups = [[0, *range(k, min(k + size, len(widths)))] for k in range(1, len(widths), size)]
        return [
            Grid(
                [self.headers[c] for c in group], [[r[c] for c in group] for r in self.rows], "r" * len(group)
            )
            for group in groups
        ]


Block: TypeAlias = str | Heading | Display | Grid


def display(*formulas: str | Line, name: str = "") -> Display:
    return Display([Line(each) if isinstance(each, str) else each for each in formulas], name)


def program(sense: str, objective: str, constraints: Sequence[str | Line], name: str = "") -> Display:
    first, *others = display(*constraints).lines
    return display(Line(objective, sense), first._replace(lead="subject to"), *others, name=name)


def maths(formula: object) -> str:
    return f"${formula}$"


def class_legend(names: Sequence[str]) -> list[list[str]]:
    """Lines of a table of symbols, for the names of the classes −1 and +1."""
    return [[maths(f"y = {sign}1"), Literal(name)] for sign, name in zip("−+", names, strict=False)]


def to_text(title: str, blocks: Sequence[Block]) -> str:
    return "\n\n".join([f"{title}\n{'=' * len(title)}", *map(_block, blocks)]) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"\n{block.text}\n{'-' * len(block.text)}"
    if isinstance(block, Display):
        lines = block.wrapped()
        lead = max(len(line.lead) + 2 if line.lead else 0 for line in lines)
        width = max((len(line.formula) for line in lines if line.note), default=0)
        return "\n".join(f"    {a.lead:<{lead}}{a.formula:<{width}}    {a.note}".rstrip() for a in lines)
    if isinstance(block, Grid):
        tables = [
            Table([*map(_plain, part.headers)], [[*map(_plain, row)] for row in part.rows], align=part.align)
            for part in block.pieces()
        ]
        return textwrap.indent(as_text(tables), "  ")
    # A formula in a sentence stays on one line.
    glued = re.sub(r"\$(.*?)\$", lambda match: match[1].replace(" ", "\xa0"), block)
    return textwrap.fill(glued, WIDTH, break_on_hyphens=False).replace("\xa0", " ")


def _plain(cell: str) -> str:
    return cell if isinstance(cell, Literal) else cell.replace("$", "")
