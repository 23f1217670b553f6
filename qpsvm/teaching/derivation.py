"""The result of `derive`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from qpsvm.runtime.checks import check_number
from qpsvm.teaching.document import Block, Display, Grid, Heading
from qpsvm.teaching.export import Handout


@dataclass(frozen=True, eq=False, repr=False)
class Derivation(Handout):
    """A worked solution. Print it, leave it as a notebook cell's value, or `save` it."""

    title: str
    blocks: Sequence[Block]
    exact: bool  # whether it was computed in fractions

    def _content(self) -> tuple[str, Sequence[Block]]:
        return self.title, self.blocks

    def sections(self, *numbers: int) -> "Derivation":
        """Only these sections, counted from 1: the data and the program, say, without their answer."""
        starts = [k for k, block in enumerate(self.blocks) if isinstance(block, Heading)]
        ends, kept = [*starts[1:], len(self.blocks)], list[Block]()
        for number in numbers:
            check_number("section", number, at_least=1, at_most=len(starts), whole=True)
            kept += self.blocks[starts[number - 1] : ends[number - 1]]
        return replace(self, blocks=kept)

    def part(self, name: str) -> Display | Grid:
        """One of the displays or tables that hold the user's numbers, such as "primal", "gram" or "dual"."""
        parts = {b.name: b for b in self.blocks if isinstance(b, Display | Grid) and b.name}
        if name not in parts:
            raise ValueError(f"This derivation has no part {name!r}. Choose from {', '.join(parts)}.")
        return parts[name]

    __repr__ = Handout.text
    _repr_markdown_ = Handout.markdown
