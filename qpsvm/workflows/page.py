"""An evaluation as one HTML page that needs no other file, no network and no script."""

import base64
import html
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

import qpsvm
from qpsvm.io import atomic_write
from qpsvm.io.text import FilePath
from qpsvm.runtime.tables import Table, as_html, printable
from qpsvm.verification.cross_check_report import CrossCheck
from qpsvm.workflows.evaluate import NAME, Evaluation

_HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 60rem;
       margin: 2rem auto; padding: 0 1rem; }
h1, p { overflow-wrap: anywhere; }
h2 { margin-top: 2rem; border-bottom: 1px solid #ccc; }
h4 { margin-bottom: 0.3rem; }
table { display: block; overflow-x: auto; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 0.8rem; border-bottom: 1px solid #e4e4e4; }
th { text-align: left; border-color: #888; }
img { width: 29rem; max-width: 100%; vertical-align: top; }
footer { margin-top: 2rem; color: #666; }
</style>"""
MOST_CURVES = 12  # beyond which a legend hides the curves, and a confusion matrix is too wide to read


def write_page(path: FilePath, evaluation: Evaluation, check: CrossCheck | None, remark: str) -> None:
    report, title = evaluation.report, html.escape(printable(evaluation.title))
    notes = [f"Note: {note}" for note in evaluation.data.notes]
    sections = {
        "Data": as_html([*evaluation.about_data(), *notes]),
        "Estimate": report.to_html(),
        "Held-out predictions": _predictions(evaluation),
        "Chosen model": as_html(evaluation.about_model()) + _grid(evaluation),
        "Cross-check": (as_html([remark]) if remark else "") + (check._repr_html_() if check else ""),
    }
    body = "\n".join(f"<h2>{name}</h2>\n{content}" for name, content in sections.items() if content)
    with atomic_write(path) as file:
        file.write(f"{_HEAD}\n<title>{title}</title>\n</head>\n<body>\n<h1>{title}</h1>\n{body}\n")
        file.write(f"<footer>qpsvm {qpsvm.__version__}</footer>\n</body>\n</html>\n")


def _predictions(evaluation: Evaluation) -> str:
    report = evaluation.report
    if report.classes is None:
        return _picture(partial(qpsvm.plot.predicted_against_observed, report), "Predicted against observed")
    counts = report.confusion(NAME)
    rows = [[str(label), *(f"{count:.6g}" for count in row)] for label, row in counts.iterrows()]
    table = as_html([Table(["actual \\ predicted", *report.classes], rows, "Confusion matrix")])
    if report.roc.empty:
        return table
    if len(report.classes) <= MOST_CURVES:
        return _picture(partial(qpsvm.plot.roc_curves, report), "ROC curve") + table
    worst = report.per_class.loc[NAME, "AUC"].nsmallest(MOST_CURVES // 2).index
    roc = report.roc[report.roc["model"] == NAME]
    curves = {label: roc.loc[roc["class"] == label, ["fpr", "tpr"]].to_numpy().T for label in worst}
    caption = as_html([f"The {len(worst)} classes with the lowest AUC:"])
    return caption + _picture(partial(qpsvm.plot.roc_curves, curves), "ROC curves") + table


def _grid(evaluation: Evaluation) -> str:
    if evaluation.grid is None:
        return ""
    candidates, scores = evaluation.grid["params"], evaluation.grid["mean_test_score"]
    names = [name for name in ("C", "nu", "gamma", "epsilon") if name in candidates[0]]
    x, y = ([candidate[name] for candidate in candidates] for name in (names[0], names[:2][-1]))
    scoring = evaluation.report.tuning.at[NAME, "scoring"]
    is_error = scoring.startswith("neg_")
    draw = partial(
        qpsvm.plot.grid_contours,
        x,
        y if names[1:] else None,
        -scores if is_error else scores,
        names=(names[0], names[:2][-1]),
        score_name=scoring.removeprefix("neg_").replace("_", " ") + " (optimistic)",
        lower_is_better=is_error,
    )
    caption = "The search on all rows" + (f", with the best {names[2]} at each point:" if names[2:] else ":")
    return as_html([caption]) + _picture(draw, "Scores over the grid")


def _picture(draw: Callable[..., Any], description: str) -> str:
    figure, image = Figure((5.6, 4.6), layout="constrained"), io.BytesIO()
    # The browser draws the text, and so has the letters that matplotlib's font lacks.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "qpsvm"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support|constrained_layout")
        draw(ax=figure.subplots())
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
    return f'<img alt="{description}" src="{source}">'
