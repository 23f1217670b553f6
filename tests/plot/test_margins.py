import math
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.text import Text
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.datasets import load_iris, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qpsvm
from qpsvm import SVC, SVR, datasets, plot

MOONS = make_moons(40, noise=0.25, random_state=0)


def level(ax, value):
    return next(c for c in ax.collections if c.get_gid() == f"f={value}").get_paths()[0].vertices


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, sp.csr_array, pd.DataFrame])
def test_three_points_have_the_textbook_lines(ax, drawn, form):
    X, y = datasets.three_points()
    assert plot.boundary(SVC(kernel="linear", C=math.inf).fit(form(X), y), form(X), y, ax=ax) is ax
    for value in (-1, 0, 1):
        assert_allclose(level(ax, value) @ [0.5, 0.5] - 2, value, atol=1e-9)
    assert drawn("α > 0, no slack").tolist() == [[3, 3], [1, 1]]
    assert drawn("slack") is None
    assert ax.get_aspect() == 1


def test_funds_are_marked_by_case_and_slacks_end_on_the_margin(ax, drawn):
    X, y = datasets.funds(outlier=True)
    plot.boundary(SVC(kernel="linear", C=10).fit(X, y), X, y, ax=ax)
    w, b, bounded = np.array([-3280, 191]) / 901, 2607 / 4505, [3, 5, 8, 10]
    assert_allclose(drawn("α > 0, no slack"), X[[0, 6]])
    assert_allclose(drawn("α = C, with slack"), X[bounded])
    starts, ends = np.transpose(drawn("slack"), (1, 0, 2))
    assert_allclose(starts, X[bounded])
    assert_allclose(ends @ w + b, y[bounded])
    assert_allclose((ends - starts) @ [w[1], -w[0]], 0, atol=1e-9)


@pytest.mark.parametrize("model", [SVC(C=3), make_pipeline(StandardScaler(), SVC(C=3)), svm.SVC(C=3)])
def test_curved_slacks_end_on_the_margin(ax, drawn, model):
    X, y = MOONS
    plot.boundary(model.fit(X, y), X, y, ax=ax)
    ends = np.array(drawn("slack"))[:, 1]
    assert len(ends) == len(drawn("α = C")) > 3
    assert_allclose(np.abs(model.decision_function(ends)), 1, atol=2e-3)


@pytest.mark.parametrize(
    "model", [SVC(loss="squared_hinge"), SVC(class_weight={1: 3}), qpsvm.NuSVC(), qpsvm.LSSVC()]
)
def test_alpha_is_called_C_only_where_it_is(ax, drawn, model):
    plot.boundary(model.fit(*MOONS), *MOONS, resolution=20, ax=ax)
    assert drawn("α = C") is None
    assert len(drawn("α > 0, with slack") if drawn("α ≠") is None else drawn("α ≠ 0, with slack")) > 3


def test_other_rows_than_the_training_rows_have_no_cases(ax, drawn):
    X, y = MOONS
    plot.boundary(SVC().fit(X, y), X[::-1], y[::-1], resolution=20, ax=ax)
    assert drawn("α") is None


def test_a_function_has_margins_and_logistic_regression_has_none(ax, drawn):
    plot.boundary(LogisticRegression().fit(*MOONS), *MOONS, ax=ax)
    assert drawn("margins") is None
    ax.clear()
    plot.boundary(lambda X: 2 * X[:, 0], *MOONS, window=[[-1, -2], [3, 2]], ax=ax)
    assert_allclose(level(ax, 1)[:, 0], 0.5)
    assert (ax.get_xlim(), ax.get_ylim()) == ((-1, 3), (-2, 2))


def test_a_constant_model_can_be_drawn(ax):
    X, y = datasets.xor()
    plot.boundary(SVC(kernel="linear").fit(X, y), X, y, ax=ax).figure.draw_without_rendering()
    assert not len(level(ax, 1))


def test_one_class_slacks_are_the_rows_outside(ax, drawn):
    X = MOONS[0]
    model = qpsvm.OneClassSVM(nu=0.3).fit(X)
    plot.boundary(model, X, ax=ax)
    assert_allclose(np.array(drawn("slack"))[:, 0], X[model.predict(X) < 0])


def test_each_class_gets_its_region(ax, drawn):
    X, y = load_iris(return_X_y=True)
    model = SVC().fit(X[:, 2:], y)
    plot.boundary(model, X[:, 2:], y, ax=ax)
    regions = [c.get_paths()[0] for c in ax.collections if getattr(c, "filled", False)]
    assert [[r.contains_point(X[y == c, 2:].mean(axis=0)) for r in regions] for c in range(3)] == np.eye(
        3
    ).tolist()
    assert len(drawn("support vector")) == len(model.support_)


def test_users_text_stays_text(ax):
    X, y = pd.DataFrame(MOONS[0], columns=[r"$\oops$", "a $^$"]), np.array(["_low", "$_$"])[MOONS[1]]
    before = dict(matplotlib.rcParams)
    plot.boundary(SVC().fit(X, y), X, y, resolution=20, ax=ax).figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == [r"\$_\$", "_low"]
    assert dict(matplotlib.rcParams) == before


def test_tube_of_five_measurements(ax, drawn):
    X, y = datasets.five_measurements()
    model = SVR(kernel="linear", C=1, epsilon=0.5).fit(X, y)
    plot.tube(model, X, y, ax=ax)
    assert_allclose(drawn("slack"), [[(3, model.predict([[3]])[0] + 0.5), (3, 6)]])
    assert drawn("α = C").tolist() == [[3, 6]]
    assert_allclose(drawn("f")[:, 1], model.predict(drawn("f")[:, :1]))


def test_tube_of_residuals_has_the_fitted_epsilon(ax, drawn):
    X, y = MOONS[0], MOONS[0][:, 0] + MOONS[1]
    model = qpsvm.NuSVR().fit(X, y)
    plot.tube(model, X, y, ax=ax)
    assert_allclose(np.abs(drawn("α > 0, no slack")[:, 1]), model.epsilon_)


def test_hulls_of_xor_meet_at_the_centre(ax, drawn):
    plot.hulls(*datasets.xor(centred=False), ax=ax)
    assert_allclose(drawn("witness"), [[0.5, 0.5]])


def test_hulls_apart_show_their_nearest_points(ax, drawn):
    plot.hulls([[0, -1], [0, 0.5], [0, 2], [0, 1], [3, 0], [5, 1]], list("aaaabb"), ax=ax)
    assert_allclose(drawn("nearest points, 3 apart"), [[0, 0], [3, 0]], atol=1e-9)


def test_the_weights_of_nearby_rows_do_not_overlap(ax):
    plot.hulls([[0, 0.02], [0.02, 0], [-3, -2], [1, 1], [3, 2]], [0, 0, 0, 1, 1], ax=ax)
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in ax.texts]  # without the lines that lead to them
    assert len(boxes) == 3
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_lift_of_the_interval(ax):
    plot.lift(*datasets.interval(), ax=ax)
    assert_allclose(level(ax, 1) @ [25 / 6, -25 / 6], 1)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda X, y: plot.boundary(SVC(), X, y), "not fitted"),
        (lambda X, y: plot.boundary(SVC().fit(X, y), X), "Pass y too"),
        (lambda X, y: plot.boundary(SVC(), np.c_[X, X], y), "needs 2 features, but X has 4"),
        (lambda X, y: plot.boundary(SVC().fit(X, y), X, y[1:]), "40 rows but y has 39"),
        (lambda X, y: plot.boundary(SVC().fit(X, y), X, y + 1), "y holds 2"),
        (lambda X, y: plot.boundary(SVC().fit(X, y), X, y, window=[0, 1]), "not a rectangle"),
        (lambda X, y: plot.boundary(SVR().fit(X, y), X, y), "tube"),
        (lambda X, y: plot.tube(SVC().fit(X, y), X, y), "boundary"),
        (lambda X, y: plot.hulls(X, np.arange(40) % 3), "two classes, but y has 3"),
        (lambda X, y: plot.lift(X, y), "one feature"),
        (lambda X, y: plot.lift(X[:, 0], y), "not separable"),
    ],
)
def test_bad_input_is_named(draw, message, ax, monkeypatch):
    monkeypatch.setattr("matplotlib.pyplot.subplots", lambda **_: (None, ax))
    with pytest.raises(ValueError, match=message):
        draw(*MOONS)


def test_a_bare_figure_needs_no_pyplot():
    code = (
        "import sys, qpsvm; from matplotlib.figure import Figure; X, y = qpsvm.datasets.xor();"
        "[getattr(qpsvm.plot, name) for name in qpsvm.plot.__all__];"
        "qpsvm.plot.losses(ax=Figure().subplots()); sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_wide_sparse_regression_has_its_cases(ax, drawn):
    X = sp.csr_array((np.ones(30), (np.arange(30), np.arange(30) * 1000)), shape=(30, 10**6))
    y = np.linspace(-3, 3, 30)
    plot.tube(SVR(kernel="linear").fit(X, y), X, y, ax=ax)
    assert len(drawn("α = C")) == np.sum(np.abs(y) > 1.1)  # a row of its own can move f by C = 1
