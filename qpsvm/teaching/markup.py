"""A derivation as Markdown and as LaTeX."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from qpsvm.runtime.tables import printable
from qpsvm.teaching.document import Block, Display, Grid, Heading, Literal
from qpsvm.teaching.notation import SUBSCRIPTS, SUPERSCRIPTS

_GREEK = {"α": "alpha", "β": "beta", "γ": "gamma", "ε": "varepsilon", "μ": "mu", "ξ": "xi", "φ": "varphi"}
_SIGNS = {"Σ": "sum", "·": "cdot", "×": "times", "≤": "le", "≥": "ge", "≈": "approx", "∂": "partial"}
_SIGNS |= {"⋯": "cdots", "⋮": "vdots", "⋱": "ddots", "⇒": "Rightarrow", "±": "pm", "∞": "infty", "η": "eta"}
_COMMANDS = {symbol: f"\\{name} " for symbol, name in (_GREEK | _SIGNS).items()}
_SYMBOLS = str.maketrans(_COMMANDS | {"−": "-", "½": r"\tfrac{1}{2}", "*": r"^{\ast}"})


def tex(formula: str) -> str:
    """Translate a formula from Unicode."""
    formula = re.sub("(exp|max|tanh)", r"\\\1", formula)
    formula = re.sub("^−", "{−}", formula).replace("    ", r"\qquad ").replace("  ", r"\quad ")
    formula = re.sub(r"√\((.*?)\)|√([0-9.]+)", lambda root: rf"\sqrt{{{root[1] or root[2]}}}", formula)
    formula = re.sub("‖(.*?)‖", r"\\lVert \1\\rVert ", formula)
    # A built-up fraction needs no brackets to hold it together as a coefficient.
    formula = re.sub(r"\((\d+/\d+)\)(?=[^\s,)²])", r"\1", formula)
    formula = re.sub(r"([0-9]+)/([0-9]+)", r"\\tfrac{\1}{\2}", formula)
    for mark, scripts in (("_", SUBSCRIPTS), ("^", SUPERSCRIPTS)):
        plain = str.maketrans({small: normal for normal, small in scripts.items()})
        small = "".join(scripts.values()).replace(",", "")
        for run in sorted(set(re.findall(f"[{small}]+(?:,[{small}]+)?", formula)), key=len, reverse=True):
            formula = formula.replace(run, f"{mark}{{{run.translate(plain)}}}")
    # After a space, Markdown would read an underscore as the start of emphasis.
    return " ".join(formula.translate(_SYMBOLS).split()).replace(" _", "_").replace(" ^", "^")


def _sentence(text: str, escape: Callable[[str], str]) -> str:
    if isinstance(text, Literal):
        return escape(printable(text))
    return re.sub(r"\$(.*?)\$", lambda match: f"${tex(match[1])}$", text)


def _aligned(block: Display) -> str:
    """The body of an aligned environment: words, formula and note, each flush left."""
    lines = block.wrapped()
    leads = any(line.lead for line in lines)
    return " \\\\\n".join(
        (rf"&\text{{{line.lead}}}\quad &" if line.lead else "& &" * leads)
        + f"& {tex(line.formula)}"
        + (rf" &\quad & \text{{{line.note}}}" if line.note else "")
        for line in lines
    )


def to_markdown(title: str, blocks: Sequence[Block]) -> str:
    return "\n\n".join([f"# {title}", *map(_markdown_block, blocks)]) + "\n"


def _markdown_block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"## {block.text}"
    if isinstance(block, Display):
        return f"$$\n\\begin{{aligned}}\n{_aligned(block)}\n\\end{{aligned}}\n$$"
    if isinstance(block, Grid):
        rule = [":--" if side == "l" else "--:" for side in block.align]
        rows = (
            [_sentence(cell, _markdown_text) for cell in row] for row in (block.headers, rule, *block.rows)
        )
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return _sentence(block, _markdown_text)


def _markdown_text(text: str) -> str:
    if re.fullmatch(r"(?:[^\W_]|[ ()%,+-]|\.(?=\d))*", text):
        return text
    # Backslashes mean different things to different renderers. Entities do not, and maths skips <code>.
    return "<code>" + re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"&#{ord(mark[0])};", text) + "</code>"


_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,array,iftex,longtable}
% \letter{code}{character} prints the character if the font has it, and its code point if not.
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
  \newcommand{\letter}[2]{\ifcsname u8:\detokenize{#2}\endcsname#2\else[U+#1]\fi}
\else
  \newcommand{\letter}[2]{\iffontchar\font"#1 #2\else[U+#1]\fi}
\fi
\allowdisplaybreaks[1]
\setcounter{LTchunksize}{200}
\renewcommand{\arraystretch}{1.25}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\setlength{\emergencystretch}{3em}
"""
_LATEX_SPECIALS = {mark: "\\" + mark for mark in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
}
_PAGE_ROWS = 20  # a table with more may run over a page break
_LONG_CELL = 60  # characters; a column with more is wrapped


def to_latex(title: str, blocks: Sequence[Block]) -> str:
    parts = [_PREAMBLE + r"\begin{document}", rf"\section*{{{title}}}", *map(_latex_block, blocks)]
    # A blank line before a display would set an empty line of text above it.
    return "\n\n".join([*parts, r"\end{document}"]).replace("\n\n\\begin{align", "\n\\begin{align") + "\n"


def _latex_block(block: Block) -> str:
    if isinstance(block, Heading):
        return rf"\subsection*{{{block.text}}}"
    if isinstance(block, Display):
        return f"\\begin{{alignat*}}{{3}}\n{_aligned(block)}\n\\end{{alignat*}}"
    if isinstance(block, Grid):
        return "\n".join(map(_latex_table, block.pieces()))
    return _sentence(block, _latex_text)


def _latex_table(grid: Grid) -> str:
    columns = "".join(
        r">{\raggedright\arraybackslash}p{11cm}" if max(map(len, cells)) > _LONG_CELL else side
        for side, cells in zip(grid.align, zip(*grid.rows, strict=True), strict=True)
    )
    head, *body = (
        " & ".join(_sentence(cell, _latex_text) for cell in row) + r" \\"
        for row in (grid.headers, *grid.rows)
    )
    kind = "tabular" if len(body) <= _PAGE_ROWS else "longtable"
    lines = [rf"\begin{{{kind}}}{{{columns}}}", head + r" \hline", *body, rf"\end{{{kind}}}"]
    return "\n".join([r"\begin{center}\small", *lines, r"\end{center}"])


def _latex_text(text: str) -> str:
    def escaped(character: str) -> str:
        if character in _GREEK:
            return f"$\\{_GREEK[character]}$"
        if not character.isascii():
            return rf"\letter{{{ord(character):04X}}}{{{character}}}"
        # The empty group keeps "--" and "<<" from becoming ligatures.
        return _LATEX_SPECIALS.get(character, character + "{}" * (character in "-<>,"))

    text = unicodedata.normalize("NFC", text)
    joint = r"\allowbreak{}" if any(len(word) > _LONG_CELL for word in text.split()) else ""
    return "{" + joint.join(map(escaped, text)) + "}"
