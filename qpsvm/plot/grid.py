"""The scores of a search over two parameters."""

from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from qpsvm.plot.style import BLUE, INK, axes, columns, legend, literal
from qpsvm.runtime.checks import check_choice

MOST_TICKS = 8


def grid_contours(
    x: Any,
    y: Any = None,
    scores: Any = None,
    *,
    names: tuple[str, str] | None = None,
    score_name: str = "cross-validated score",
    lower_is_better: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw contours of a search's score over two parameters, and star the best point.

    Pass a fitted search alone; `names` then picks two of its parameters, by default the first two that
    vary. Or pass `x`, `y` and `scores` with one entry per candidate, and `names` to label the axes;
    `scores` may also be a table of shape (len(y), len(x)). Candidates that differ only in other
    parameters are shown by their best. If only one parameter varies, the picture is a curve.
    """
    if scores is None:
        x, y, scores, names = _search_columns(x, names)
    elif np.ndim(scores) == 2 and y is not None:
        if np.shape(scores) != (len(y), len(x)):
            raise ValueError(f"scores has shape {np.shape(scores)}: a table must be {(len(y), len(x))}.")
        x, y, scores = list(x) * len(y), [value for value in y for _ in x], np.ravel(scores)
    across, up = _Axis(x), _Axis([0] * len(x) if y is None else y)
    scores = columns(x=across.index, y=up.index, scores=scores)[2]
    if not np.isfinite(scores).any():
        raise ValueError("No candidate has a finite score, so there is nothing to draw.")
    scores = np.where(np.isfinite(scores), scores, np.nan)
    table = np.full((len(up.places), len(across.places)), np.nan)
    (np.fmin if lower_is_better else np.fmax).at(table, (up.index, across.index), scores)
    best = (np.nanargmin if lower_is_better else np.nanargmax)(scores)
    first, second = names or ("C", "gamma")
    if len(across.places) == 1 < len(up.places):
        across, up, first, second, table = up, across, second, first, table.T

    ax = axes(ax)
    where = f"{literal(first)} = {across.labels[across.index[best]]}"
    if len(up.places) == 1:
        ax.plot(across.places, table[0], color=BLUE, marker="o", markersize=4)
        ax.set_ylabel(literal(score_name))
        height = scores[best]
    else:
        shading = _shade(ax, across, up, table, "viridis_r" if lower_is_better else "viridis")
        ax.figure.colorbar(shading, ax=ax, label=literal(score_name))
        ax.scatter(across.places[across.index], up.places[up.index], 3, color=INK, linewidths=0)
        up.label(ax.yaxis, second)
        height = up.places[up.index[best]]
        where += f", {literal(second)} = {up.labels[up.index[best]]}"
    across.label(ax.xaxis, first)
    star: dict[str, Any] = {
        "marker": "*",
        "markersize": 14,
        "color": "white",
        "markeredgecolor": INK,
        "linestyle": "",
    }
    label = f"best: {scores[best]:.4g} at {where}"
    ax.plot(across.places[across.index[best]], height, clip_on=False, zorder=4, label=label, **star)
    legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return ax


def _shade(ax: Axes, across: "_Axis", up: "_Axis", table: np.ndarray, colours: str) -> Any:
    low, high = np.nanmin(table), np.nanmax(table)
    if not (across.numeric and up.numeric and low < high) or np.isnan(table).any():
        # Contours would invent values between categories, and hide the neighbours of a missing score.
        return ax.pcolormesh(across.places, up.places, table, cmap=colours, shading="nearest")
    levels = np.array(MaxNLocator(12).tick_values(low, high))
    levels[[0, -1]] = min(levels[0], low), max(levels[-1], high)  # rounding would leave a blank corner
    ax.contour(across.places, up.places, table, levels, colors="white", linewidths=0.4, linestyles="-")
    return ax.contourf(across.places, up.places, table, levels, cmap=colours)


class _Axis:
    """One parameter's distinct values, where each stands, and the `index` of each candidate's value."""

    def __init__(self, values: Any) -> None:
        keys = [float(value) if isinstance(value, Real) else str(value) for value in values]
        distinct: list[Any] = list(dict.fromkeys(keys))
        self.numeric = all(isinstance(key, float) for key in distinct)
        if self.numeric:
            distinct.sort()
        self.places = np.arange(len(distinct), dtype=float)
        if self.numeric and len(distinct) > 2 and np.isfinite(distinct).all():
            scales = [np.array(distinct)] + ([np.log(distinct)] if distinct[0] > 0 else [])
            self.places = min(scales, key=lambda places: np.diff(places).max() / np.ptp(places))  # the evener
        position = {key: index for index, key in enumerate(distinct)}
        self.index = np.array([position[key] for key in keys], dtype=int)
        self.labels = [f"{key:.5g}" if isinstance(key, float) else literal(key) for key in distinct]
        if self.numeric and len(distinct) > 2 and all(np.frexp(key)[0] == 0.5 for key in distinct):
            self.labels = [f"$2^{{{np.log2(key):.0f}}}$" for key in distinct]

    def label(self, axis: Any, name: str) -> None:
        step = -(-len(self.places) // MOST_TICKS) if self.numeric else 1
        axis.set_ticks(self.places[::step], self.labels[::step])
        axis.set_label_text(literal(name))


def _search_columns(search: Any, names: tuple[str, str] | None) -> tuple[Any, Any, Any, tuple[str, str]]:
    if not hasattr(search, "cv_results_"):
        raise ValueError("Pass a search that has been fitted, or all three of x, y and scores.")
    results = search.cv_results_
    known = list(dict.fromkeys(name for params in results["params"] for name in params))
    values = {name: [params.get(name, "unused") for params in results["params"]] for name in known}
    varied = sorted(known, key=lambda name: len(set(map(str, values[name]))) == 1)
    chosen = list(names or varied[:2])
    for name in chosen:
        check_choice("names", name, known)
    key = "mean_test_score" if "mean_test_score" in results else f"mean_test_{search.refit}"
    if key not in results or not chosen:
        raise ValueError(
            "The search has no parameters or no single score. Pass x, y and scores from cv_results_."
        )
    short = [name.rpartition("__")[2] for name in chosen]
    return values[chosen[0]], values[chosen[1]] if chosen[1:] else None, results[key], (short[0], short[-1])
