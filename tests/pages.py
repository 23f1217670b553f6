"""Runs the code in a Markdown page, as a reader would: in order, in the current folder."""

import contextlib
import io
import os
import re
import subprocess
import sys
import tempfile
import types
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import matplotlib
import matplotlib.pyplot as plt
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LANGUAGES = {"python": "python", "py": "python", "bash": "bash", "sh": "bash", "shell": "bash"}

# The README's commands to install and to test. They cannot run inside a test; .ci/run runs them.
INSTALL_OR_TEST = re.compile(
    r"(^|(?<=&& ))((python3? -m )?(pip install|pytest|venv)\b|(source|\.) \S+/activate\b)[^&;\n]*", re.M
)


@dataclass
class Block:
    """A block of code, with what the page shows as its result before the next one."""

    language: str
    code: str
    line: int  # of the opening fence, from 1
    output: str | None = None  # from a fence marked "text output"
    output_lines: slice | None = None
    picture: Path | None = None


def parse(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    found = []
    for token in parse(page):
        words = token.info.lower().split() if token.type == "fence" else []
        if words and words[0] in LANGUAGES:
            found.append(Block(LANGUAGES[words[0]], token.content, token.map[0] + 1))
        elif words == ["text", "output"]:
            found[-1].output, found[-1].output_lines = (
                token.content,
                slice(token.map[0] + 1, token.map[1] - 1),
            )
        for child in token.children or []:
            if child.type == "image" and found and found[-1].language == "python" and page != PAGES[0]:
                found[-1].picture = (page.parent / child.attrs["src"]).resolve()
    return found


def run(page, on_picture=lambda path, figure: None):
    """Run every block, and return each with what it printed. The Python blocks share one namespace."""
    matplotlib.use("agg")
    module, results = types.ModuleType("page"), []
    with (
        mock.patch.dict(vars(plt), show=lambda: None),
        matplotlib.rc_context(),
        tempfile.TemporaryDirectory() as tools,
    ):
        sys.modules["page"] = module  # so that a page's own classes can be pickled
        for block in blocks(page):
            try:
                if block.language == "bash":
                    code = INSTALL_OR_TEST.sub("true ", block.code) if page == PAGES[0] else block.code
                    printed = _bash(code, Path(tools))
                else:
                    with contextlib.redirect_stdout(io.StringIO()) as stream:
                        exec(compile("\n" * block.line + block.code, page, "exec"), vars(module))
                    printed = stream.getvalue()
                    if block.picture and plt.get_fignums():
                        on_picture(block.picture, plt.gcf())
            except Exception as error:
                error.add_note(f"In the block at {page}:{block.line}")
                raise
            finally:
                plt.close("all")
            results.append((block, "".join(line.rstrip() + "\n" for line in printed.splitlines())))
    return results


def _bash(code, tools):
    # The command must be this checkout's, whether or not some copy is installed.
    (tools / "qpsvm").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m qpsvm "$@"\n')
    (tools / "qpsvm").chmod(0o755)
    path = os.pathsep.join([str(tools), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"}
    environment.pop("QPSVM_DATA", None)
    done = subprocess.run(
        ["bash", "-ec", code],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        raise RuntimeError(f"Exit status {done.returncode}:\n{done.stdout[-2000:]}{done.stderr}")
    return done.stdout
