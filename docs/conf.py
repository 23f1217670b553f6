"""Builds these pages as a site: python -m sphinx --fail-on-warning docs site

The pages are plain GitHub Markdown. What only a site needs (navigation, typeset maths and the
docstrings) is added here, as they are read.
"""

import inspect
import re
import sys
import textwrap
from pathlib import Path

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.util.logging import getLogger

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent))

import qpsvm  # noqa: E402

project, release = "qpsvm", qpsvm.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx_copybutton"]
myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_digits = myst_dmath_allow_space = False  # as on GitHub, "$5 and $6" is no formula
myst_heading_anchors = 4
highlight_language = "text"
smartquotes = False  # it would turn --flag into a dash
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 400
html_theme, html_title = "furo", "qpsvm"
html_static_path, html_css_files = ["_static"], ["site.css"]
html_math_renderer = "mathml"
html_show_copyright = False

LINK = re.compile(r"(?<!!)\[([^\]\n]+)\]\(([^)#:\s]+)(#[^)]*)?\)")


def navigation(index):
    """A list for each section of the index, of the pages that it links to; then any other pages."""
    left = sorted(page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md"))
    left.remove("index.md")
    lists = {}
    for section in index.split("\n## ")[1:]:
        pages = [target for _, target, _ in LINK.findall(section) if target in left]
        lists[section.partition("\n")[0]] = list(dict.fromkeys(pages))
        left = [page for page in left if page not in pages]
    return "".join(
        f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n" + "\n".join(pages) + "\n```\n"
        for caption, pages in (lists | {"More": left}).items()
        if pages
    )


def reference():
    """The signature and docstring of every public name."""
    modules = [value for name in qpsvm.__all__ if inspect.ismodule(value := getattr(qpsvm, name))]
    text = ""
    for module in [qpsvm, *modules]:
        text += f"\n## `{module.__name__}`\n\n```{{eval-rst}}\n.. currentmodule:: {module.__name__}\n"
        for name in module.__all__:
            if inspect.isclass(value := getattr(module, name)):
                text += f"\n.. autoclass:: {name}\n   :members:\n"
            elif inspect.isfunction(value):
                text += f"\n.. autofunction:: {name}\n"
        text += "```\n"
    return text + "\n## What the estimators share\n\n```{eval-rst}\n.. automodule:: qpsvm.estimators\n```\n"


def complete_page(app, name, source):
    def within_site(link):
        """Scripts become downloads. The repository's folders and its README are not part of the site."""
        target = ((DOCS / name).parent / link[2]).resolve()
        outside = target.is_dir() or (
            target.exists() and target.suffix == ".md" and DOCS not in target.parents
        )
        return link[1] if outside else link[0]

    source[0] = LINK.sub(within_site, source[0])
    source[0] += navigation(source[0]) if name == "index" else reference() if name == "api" else ""


def plain_docstring(app, what, name, value, options, lines):
    """Docstrings are written for help(), where |w| and alpha_ are not markup."""
    paragraphs = []
    for paragraph in filter(None, "\n".join(lines).strip("\n").split("\n\n")):
        if section := re.fullmatch(r"(.+)\n-{3,}\n((?s:.+))", paragraph):
            paragraphs.append(f".. rubric:: {section[1]}")
            for entry in re.split(r"\n(?=\S)", section[2]):
                term, *meaning = re.split(r" : |\n", entry, maxsplit=1)
                paragraphs.append(f"``{term.strip()}``\n    {prose(''.join(meaning))}")
        elif re.search(r"^\s|^- |\S   ", paragraph, re.M):  # a formula, a list or a table
            paragraphs.append("::\n\n" + textwrap.indent(textwrap.dedent(paragraph), "    "))
        else:
            paragraphs.append(prose(paragraph))
    lines[:] = [*"\n\n".join(paragraphs).split("\n"), ""]


def prose(text):
    """One line of reStructuredText, in which only backticks mean something."""
    pieces = re.split("`+", " ".join(text.replace("::", ":").split()))
    pieces[::2] = [re.sub(r"([\\*|_])", r"\\\1", piece) for piece in pieces[::2]]
    pieces[1::2] = [rf"\ ``{piece.strip()}``\ " for piece in pieces[1::2]]
    return "".join(pieces)


def typeset(writer, node):
    """Write a formula as MathML, which browsers show without a script or a network."""
    block = isinstance(node, nodes.math_block)
    markup = convert(node.astext(), display="block" if block else "inline")
    # Left to itself a bar grows to the height of the whole formula, and min has its variable at the side.
    markup = re.sub(r"<mo>(&#x02016;|&#x0007C;)", r'<mo stretchy="false" lspace="0" rspace="0">\1', markup)
    if block:
        markup = re.sub(
            r"<msub>(<mo>m(?:in|ax)</mo>(?:(?!<msub>).)*?)</msub>", r"<munder>\1</munder>", markup
        )
    if unknown := re.search(r">(\\[a-zA-Z]+)<", markup):
        getLogger(__name__).warning(f"cannot typeset {unknown[1]}", location=node)
    writer.body.append(f'<div class="formula">{markup}</div>' if block else markup)
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (typeset, None), (typeset, None))
    app.connect("source-read", complete_page)
    app.connect("autodoc-process-docstring", plain_docstring)
    app.connect("autodoc-skip-member", lambda app, what, name, *_: name.endswith("_request") or None)
    app.connect("env-get-outdated", lambda *_: ["index", "api"])  # they depend on more than their text
