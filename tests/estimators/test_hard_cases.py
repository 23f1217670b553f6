"""Small inputs on which widely used SVM tools go wrong."""

import math
import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale

from qpsvm import SVC, SVR, IndefiniteKernelError, LinearSVC, LinearSVR, NotSeparableError, NuSVC
from tests.estimators.family import assert_same_fit, column, every_solver, example, f
from tests.models import blobs


@every_solver
@pytest.mark.parametrize(
    ("X", "y", "C", "w", "b", "objective"),
    [
        (column(-3, -2, -1, 1, 2, 3, -2.5), [-1, -1, -1, 1, 1, 1, 1], 1, 2 / 3, 1 / 3, 29 / 9),
        (column(1, 3), [-1, 1], 0.01, 0.02, -0.04, 0.0198),
        (column(-1, -1, 1, 1), [-1, -1, 1, 1], 10, 1, 0, 0.5),
        (column(0.1, 0.7, 1.7, 2.3) + 1e4, [-1, -1, 1, 1], 100, 2, -20002.4, 2),
    ],
    ids=["a mislabelled row", "no free multiplier", "twin rows", "far from the origin"],
)
def test_lines(solver, X, y, C, w, b, objective):
    model = SVC(kernel="linear", C=C, solver=solver).fit(X, y)
    found = [model.coef_.item(), model.intercept_.item(), model.certificate_.primal]
    assert_allclose(found, [w, b, objective], rtol=1e-9, atol=1e-12)


@every_solver
def test_features_in_very_different_units(solver):
    X, y = blobs(60)
    model = SVC(kernel="linear", C=10, solver=solver).fit(X * [1, 1e5], y)
    assert model.certificate_.primal == pytest.approx(334.79984, abs=1e-5)


@every_solver
def test_huge_kernel_values_give_the_optimum_or_a_warning_with_the_gap(solver):
    X, y = blobs(40, d=1)
    with warnings.catch_warnings(record=True, action="always") as caught:
        certificate = SVC(kernel="poly", degree=6, gamma=2, C=50, solver=solver).fit(X + 5, y).certificate_
    if certificate.optimal:
        assert certificate.primal == pytest.approx(1719.496, abs=1e-3)
    else:
        assert any(f"gap {certificate.gap:.2g}" in str(warning.message) for warning in caught)


@every_solver
@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_support_indexes_the_rows_as_given(solver, kernel):
    x = column(-9, -8, -1, 1, 8, 9)
    X = x @ x.T if kernel == "precomputed" else x
    model = SVC(kernel=kernel, C=10, solver=solver).fit(X, np.sign(x[:, 0]), [0, 0, 1, 1, 1, 1])
    assert model.support_.tolist() == [2, 3]
    assert_allclose(model.decision_function(X), x[:, 0])


@every_solver
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_weights_count_in_gamma_and_in_balancing(solver, class_weight):
    X, y = blobs(20)
    counts = np.where((y > 0) & (X[:, 0] > 0.8), 6, 1)
    weighted = SVC(class_weight=class_weight, solver=solver).fit(X, y, counts)
    repeated = SVC(class_weight=class_weight, solver=solver).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_same_fit(weighted, repeated, X)


@every_solver
@pytest.mark.parametrize(("kernel", "unit"), [("rbf", 1), ("linear", 1), ("linear", 1e3)])
def test_rounding_does_not_make_a_kernel_matrix_indefinite(solver, kernel, unit):
    X, y = blobs(200, d=3)
    K = pairwise_kernels(X * unit, metric=kernel, filter_params=True, gamma=0.5)
    with warnings.catch_warnings(action="ignore" if unit > 1 else "error", category=ConvergenceWarning):
        found = SVC(kernel="precomputed", solver=solver).fit(K, y).certificate_
    assert found.convexity == "tested"
    # Entries near 1e7 are rounded to 1e-9, which limits what any solver can know of this problem.
    expected = SVC(kernel=kernel, gamma=0.5).fit(X * unit, y).certificate_.primal
    assert found.primal == pytest.approx(expected, rel=1e-7 if unit > 1 else 1e-9)


@every_solver
def test_an_indefinite_kernel_is_refused_or_never_called_optimal(solver):
    X, y = blobs(40)
    model = SVC(kernel="sigmoid", gamma=2, coef0=1, solver=solver)
    eigenvalue = f"{np.linalg.eigvalsh(np.tanh(2 * X @ X.T + 1))[0]:.6g}"
    if solver != "smo":
        with pytest.raises(IndefiniteKernelError, match=eigenvalue):
            model.fit(X, y)
        return
    with pytest.warns(ConvergenceWarning, match=f"{eigenvalue}.*stationary point"):
        model.fit(X, y)
    assert (model.certificate_.convexity, model.certificate_.optimal) == ("indefinite", False)


@every_solver
@pytest.mark.parametrize(
    ("C", "unit", "objective"),
    [(1, 1, 51.625583), (1e4, 1, 508686.161), (1, 1e3, 50.868520), (1e6, 1, 50868519.7)],
)
def test_large_costs(solver, C, unit, objective):
    X, y = blobs(100, d=3)
    model = SVC(kernel="linear", C=C, solver=solver).fit(X * unit, y)
    assert model.certificate_.primal == pytest.approx(objective, rel=2e-8)


@pytest.mark.parametrize("solver", ["auto", "osqp-dual", "osqp-primal"])
@pytest.mark.parametrize(("price", "objective"), [(0.001, 0.401999), (0.1, 0.694405)])
def test_mean_hinge_loss_plus_a_price_on_the_l1_norm(solver, price, objective):
    X, y = blobs(150, d=10, gap=0.6)
    model = LinearSVC("l1", "hinge", C=1 / (150 * price), solver=solver).fit(X, y)
    value = np.maximum(0, 1 - y * f(model, X)).mean() + price * np.abs(model.coef_).sum()
    assert_allclose([value, price * model.certificate_.dual], objective, atol=1e-6)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_higher_price_on_the_l1_norm_gives_exact_zeros(loss):
    X, y = blobs(150, d=10, gap=0.6)
    prices = [0.001, 0.01, 0.03, 0.1, 0.3, 1]
    weights = np.vstack([LinearSVC("l1", loss, C=1 / (150 * p)).fit(X, y).coef_ for p in prices])
    used = np.count_nonzero(weights, axis=1)
    assert (used[0], used[-1]) == (10, 0)
    assert 0 < used[-2] < 10
    assert (np.diff(np.abs(weights).sum(axis=1)) < 0).all()


@every_solver
def test_identical_rows_with_opposite_labels(solver):
    X, y = column(1, 1, 2, 2), [-1, 1, -1, 1]
    model = SVC(gamma=1, solver=solver).fit(X, y)
    assert_allclose(
        [*model.alpha_, *model.intercept_, model.certificate_.primal], [1, 1, 1, 1, 0, 4], atol=1e-12
    )
    with pytest.raises(ValueError, match=r"nu=0\.5 leaves no margin"):
        NuSVC(gamma=1, solver=solver).fit(X, y)


@every_solver
def test_both_widths_of_sparse_index(solver):
    X, y = blobs(10, d=3)
    wide = sp.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    assert_same_fit(*(SVC(kernel="linear", solver=solver).fit(rows, y) for rows in (wide, X)), wide, X)


@every_solver
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "precomputed"])
def test_the_witness_proves_that_no_hard_margin_exists(solver, kernel, fit_intercept):
    X, y = blobs(40, gap=0.3)
    if kernel == "rbf":  # which separates all rows but identical ones
        X[7] = X[4]
    metric = "linear" if kernel == "precomputed" else kernel
    shape = {"gamma": 1, "degree": 2, "coef0": 1}
    K, weights = pairwise_kernels(X, metric=metric, filter_params=True, **shape), np.arange(40) > 1
    model = SVC(C=math.inf, kernel=kernel, fit_intercept=fit_intercept, solver=solver, **shape)
    with pytest.raises(NotSeparableError, match="finite C") as caught:
        model.fit(K if kernel == "precomputed" else X, y, weights)
    u = pickle.loads(pickle.dumps(caught.value)).witness
    assert u.min() == u[0] == u[1] == 0
    assert_allclose([u[y > 0].sum(), u[y < 0].sum()] if fit_intercept else u.sum(), 1)
    assert_allclose(K @ (u * y), 0, atol=1e-12)


def test_the_witness_of_several_classes_names_the_pair():
    with pytest.raises(NotSeparableError, match="Class b against c") as caught:
        SVC(C=math.inf, kernel="linear").fit(column(-9, 0, 2, 1), ["a", "b", "b", "c"])
    assert_allclose(caught.value.witness, [0, 0.5, 0.5, 1])


def test_breast_cancer_is_separable_though_barely():
    X, y = load_breast_cancer(return_X_y=True)
    model = SVC(C=math.inf, kernel="linear").fit(scale(X), y)
    assert model.certificate_.primal == pytest.approx(255158, abs=1)
    assert model.score(scale(X), y) == 1


@every_solver
@pytest.mark.parametrize("name", ["svr", "squared-svr", "nu-svr", "ls-svr", "linear-svr"])
@pytest.mark.parametrize("n", [1, 9])
def test_a_constant_target_is_predicted(solver, name, n):
    model, X, _ = example(name, solver=solver)
    assert_allclose(model.fit(X[:n], np.full(n, 0.7)).predict(X), 0.7, rtol=1e-12)


def test_a_constant_target_with_no_tube():
    X, _ = blobs(5)
    assert_allclose(LinearSVR().fit(X, np.full(5, 2.0)).predict(X), 2)


@every_solver
def test_a_tube_around_all_the_targets_needs_no_support_vector(solver):
    model = SVR(epsilon=5, solver=solver).fit(column(0, 1, 2), [1, 2, 7])
    assert len(model.support_) == 0
    assert_allclose(model.predict(column(-3, 8)), 4)


@pytest.mark.parametrize("params", [{"gamma": 0}, {"kernel": "poly", "degree": 0}])
def test_a_constant_kernel_predicts_the_larger_class(params):
    X, _ = blobs(9)
    assert_allclose(f(SVC(**params).fit(X, [0] * 3 + [1] * 6), X), 1)
