"""Every example runs, and shows what it sets out to show."""

import os
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parent.parent
EXPECTED = {
    "funds.py": r"b = 487/101.*b = 389/33.*b = 2607/4505",
    "iris.py": r"hinge +l1 +0.03 +0.00 +0.00",
    "mark_smo.py": r"Step 2: wrong.*Passed:.*careful.*Failed:.*careless.*averaged over the wrong rows",
    "diabetes.py": r"RBF, defaults",
    "libsvm_steps.py": r"6\. Test.*Accuracy = (9\d|100).*For comparison.*Accuracy = [3-6]\d",
    "custom_constraint.py": r"\(-23.0303, -0.1212\).*constrained +w = \(-28.5714, 0.0000\)",
}


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_script(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().canvas.draw())
    try:
        runpy.run_path(str(script), run_name="__main__")
    finally:
        plt.close("all")
    if script.name in EXPECTED:
        assert re.search(EXPECTED[script.name], capsys.readouterr().out, re.DOTALL)
    assert not list(tmp_path.iterdir()), "an example leaves no files behind"


def test_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(ROOT / "examples" / "lecture.ipynb", as_version=4)
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": str(tmp_path)}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 4
    assert sum("Primal equals dual" in data.get("text/markdown", "") for data in shown) == 2
    assert any("36/169" in data.get("text/html", "") for data in shown)
