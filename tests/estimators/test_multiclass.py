"""More than two classes."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier

import qpsvm
from qpsvm import SVC, LinearSVC, NuSVC
from tests.estimators.family import column, every_solver, f

X, Y = make_blobs(64, centers=4, cluster_std=1.6, random_state=0)
GRID = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (3000, 2))
MODELS = [SVC(gamma=0.3), NuSVC(nu=0.7, gamma=0.3), qpsvm.LSSVC(gamma=0.3), LinearSVC()]


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("count", [2, 4])
def test_the_layout_is_that_of_scikit_learn(name, kernel, count):
    data = X[count > Y], Y[count > Y]
    params = {"kernel": kernel, "break_ties": True} | ({"nu": 0.73} if name == "NuSVC" else {})
    ours, theirs = (
        getattr(qpsvm, name)(**params).fit(*data),
        getattr(svm, name)(**params, tol=1e-10).fit(*data),
    )
    for attribute in "classes_", "support_", "n_support_", "support_vectors_", "class_weight_", "shape_fit_":
        assert_array_equal(getattr(ours, attribute), getattr(theirs, attribute), strict=True)
    for attribute in ["dual_coef_", "intercept_"] + ["coef_"] * (kernel == "linear"):
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), atol=1e-3, strict=True)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    for shape in "ovr", "ovo":
        ours.decision_function_shape = theirs.decision_function_shape = shape
        assert_allclose(f(ours, X), f(theirs, X), atol=1e-3, strict=True)


@every_solver
@pytest.mark.parametrize("model", MODELS[:3], ids=lambda model: type(model).__name__)
def test_one_vs_one_fits_each_pair(model, solver):
    whole = clone(model).set_params(decision_function_shape="ovo", solver=solver).fit(X, Y)
    for index, pair in enumerate(combinations(range(4), 2)):
        rows = np.isin(Y, pair)
        alone = clone(model).fit(X[rows], Y[rows] == pair[0])
        assert_allclose(f(whole, X)[:, index], f(alone, X), atol=1e-7)
        assert_allclose(whole.slack_[index, rows], alone.slack_, atol=1e-7)
        assert not whole.alpha_[index, ~rows].any()
        assert whole.certificate_.parts[index].primal == pytest.approx(alone.certificate_.primal)
    assert whole.certificate_.gap == max(part.gap for part in whole.certificate_.parts)


@pytest.mark.parametrize(
    "model", [SVC(), NuSVC(nu=0.4), qpsvm.LSSVC(), LinearSVC(), LinearSVC("l1", "hinge")], ids=repr
)
def test_one_vs_rest_fits_each_class(model):
    whole = clone(model).set_params(multi_class="ovr").fit(X, Y)
    assert_allclose(f(whole, X), f(OneVsRestClassifier(model).fit(X, Y), X), atol=1e-7)


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_precomputed_and_callable_kernels(multi_class):
    rbf = qpsvm.kernels.RBF(0.3)
    expected = f(SVC(gamma=0.3, multi_class=multi_class).fit(X, Y), GRID)
    model = SVC(kernel="precomputed", multi_class=multi_class).fit(rbf(X), Y)
    assert_allclose(f(model, rbf(GRID, X)), expected, atol=1e-8)
    assert_allclose(f(model.set_params(kernel=rbf.matrix).fit(X, Y), GRID), expected, atol=1e-8)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_predict_follows_decision_function(model):
    model = clone(model).fit(X, Y)
    assert_array_equal(model.predict(GRID), f(model, GRID).argmax(axis=1))
    assert_allclose(np.vstack([f(model, row[None]) for row in GRID[:20]]), f(model, GRID)[:20], atol=1e-12)


def test_break_ties_false_counts_votes_alone():
    y = np.where(np.arange(64) % 3, Y, Y[::-1])  # overlapping classes tie more often
    model = SVC(gamma=0.3).fit(X, y)
    by_score = model.predict(GRID)
    by_votes = model.set_params(break_ties=False).predict(GRID)
    assert (by_score != by_votes).any()
    assert_array_equal(by_votes, svm.SVC(gamma=0.3, tol=1e-10).fit(X, y).predict(GRID))


def test_exactly_zero_is_the_first_of_two_classes():
    model = SVC(kernel="linear").fit(column(-1, 1), ["a", "b"])
    assert (f(model, [[0]])[0], model.predict([[0]])[0]) == (0, "a")


@pytest.mark.parametrize("model", [SVC(), LinearSVC()], ids=repr)
def test_output_codes_on_top(model):
    ours, theirs = (
        OutputCodeClassifier(inner, code_size=3, random_state=0).fit(X, Y).predict(X)
        for inner in (model, svm.SVC())
    )
    assert (ours == theirs).mean() > 0.7
    assert (ours == Y).mean() > 0.6


def test_calibration_on_top():
    ours, theirs = (
        CalibratedClassifierCV(inner, ensemble=False, cv=3).fit(X, Y) for inner in (SVC(), svm.SVC(tol=1e-10))
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


@every_solver
def test_a_calibrated_label_is_the_most_probable_class(solver):
    x, y = column(-2, -1, 1, 2), np.array([0, 1, 1, 1])
    everything = [(np.arange(4), np.arange(4))]
    model = CalibratedClassifierCV(SVC(kernel="linear", C=10, solver=solver), cv=everything).fit(x, y)
    assert_array_equal(model.predict(x), model.predict_proba(x).argmax(axis=1))
