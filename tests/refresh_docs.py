"""Redraw the pictures of the docs, and rewrite their "text output" blocks, from the pages' own code.

python -m tests.refresh_docs [PAGE ...]
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

from tests import pages


def save(path, figure):
    with io.BytesIO() as buffer:
        figure.savefig(buffer, format="png", dpi=110, bbox_inches="tight")
        picture = Image.open(buffer).convert("RGB")
    # A palette makes the file a third of the size.
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(
        path, optimize=True
    )
    print(path.relative_to(pages.ROOT))


def refresh(page):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        results = pages.run(page, save)
    lines = page.read_text(encoding="utf-8").splitlines(keepends=True)
    for block, printed in reversed(results):
        if block.output_lines:
            lines[block.output_lines] = [printed]
    page.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or pages.PAGES:
        if any(block.picture or block.output_lines for block in pages.blocks(page)):
            refresh(page)
