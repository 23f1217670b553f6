"""Writing a derivation or a trace to a file, in the format that its name asks for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from qpsvm.io.text import FilePath
from qpsvm.io.writing import atomic_write, check_outputs
from qpsvm.teaching.document import Block, to_text
from qpsvm.teaching.markup import to_latex, to_markdown

FORMATS = {".txt": "text", ".md": "markdown", ".tex": "latex"}


class Handout(ABC):
    @abstractmethod
    def _content(self) -> tuple[str, Sequence[Block]]:
        """The title, and what stands under it."""

    def text(self) -> str:
        return to_text(*self._content())

    def markdown(self) -> str:
        """GitHub-flavoured Markdown, with mathematics between dollar signs."""
        return to_markdown(*self._content())

    def latex(self) -> str:
        """A whole document, which needs only the packages of a basic LaTeX installation."""
        return to_latex(*self._content())

    def save(self, path: FilePath) -> None:
        """Write a .txt, .md or .tex file."""
        content = getattr(self, format_of(path))()
        check_outputs([path], [])
        with atomic_write(path) as file:
            file.write(content)


def format_of(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise ValueError(f"{path} does not say which format to write. End its name in .txt, .md or .tex.")
    return FORMATS[suffix]
