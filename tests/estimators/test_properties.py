"""What must hold for every model, whatever the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeClassifier

from qpsvm import LSSVC, LSSVR, SVC
from tests.benchmarks import referee
from tests.estimators.family import (
    CLASSIFIERS,
    MODELS,
    SOLVERS,
    WITH_KERNEL,
    assert_same_fit,
    every_model,
    example,
    f,
)

seeds = pytest.mark.parametrize("seed", range(3))
SHIFTABLE = [name for name in MODELS if name not in ("no-b", "one-class")]


@pytest.mark.parametrize("name", WITH_KERNEL)
@pytest.mark.parametrize(("seed", "kernel"), list(enumerate(["linear", "poly", "rbf"])))
def test_primal_equals_dual_by_every_solver(name, seed, kernel):
    model, X, y = example(name, seed=seed, kernel=kernel, coef0=1.0)
    reference = clone(model).fit(X, y)
    for solver in SOLVERS:
        model.set_params(solver=solver).fit(X, y)
        assert model.solver_ == solver
        assert_same_fit(model, reference, X)
        [(primal, dual)] = referee.intervals(model, X, y)
        assert_allclose([float(primal), float(dual)], model.certificate_.primal, rtol=1e-9)


@every_model
@seeds
def test_row_order_changes_nothing(name, seed):
    model, X, y = example(name, seed=seed)
    order = np.random.default_rng(seed).permutation(len(y))
    assert_same_fit(clone(model).fit(X, y), model.fit(X[order], y[order]), X)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "one-class"])
@seeds
def test_swapping_the_labels_negates_f(name, seed):
    model, X, y = example(name, seed=seed)
    assert_allclose(f(clone(model).fit(X, y), X), -f(model.fit(X, -y), X), atol=1e-8)


@pytest.mark.parametrize("name", SHIFTABLE)
@pytest.mark.parametrize("kernel", ["linear", "rbf", "laplacian"])
def test_translation_changes_nothing(name, kernel):
    model, X, y = example(name, **({"kernel": kernel, "gamma": 0.4} if name in WITH_KERNEL else {}))
    far = X + np.array([1e4, -300, 0.5])
    assert_same_fit(clone(model).fit(X, y), model.fit(far, y), X, far)


@pytest.mark.parametrize("name", WITH_KERNEL)
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_gamma_scale_cancels_a_change_of_units(name, unit):
    model, X, y = example(name)
    assert_same_fit(clone(model).fit(X, y), model.fit(X * unit, y), X, X * unit)


@pytest.mark.parametrize("name", ["svc", "hard", "squared", "no-b", "ls", "svr", "nu-svr", "ls-svr"])
@pytest.mark.parametrize(
    ("solver", "unit"), [("auto", 1e-5), ("smo", 1e5), *zip(SOLVERS[1:], (1e3, 1e-3), strict=True)]
)
def test_c_cancels_a_change_of_units_in_a_linear_model(name, solver, unit):
    model, X, y = example(name, kernel="linear", solver=solver)
    scaled = clone(model).set_params(C=model.C / unit**2).fit(X * unit, y)
    assert_allclose(f(scaled, X * unit), f(model.fit(X, y), X), atol=1e-7)
    assert scaled.certificate_.primal * unit**2 == pytest.approx(model.certificate_.primal, rel=1e-9)


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_regression_follows_the_units_and_origin_of_y(unit):
    model, X, y = example("svr")
    scaled = clone(model).set_params(C=model.C * unit, epsilon=model.epsilon * unit).fit(X, (y + 273) * unit)
    assert_allclose(scaled.predict(X) / unit - 273, model.fit(X, y).predict(X), atol=1e-8)


@every_model
@seeds
def test_doubling_every_row_is_doubling_c(name, seed):
    model, X, y = example(name, seed=seed)
    twice = clone(model).fit(np.vstack([X, X]), np.r_[y, y])
    if "C" in model.get_params():
        model.C *= 2
    assert_allclose(f(twice, X), f(model.fit(X, y), X) * (2 if name == "one-class" else 1), atol=1e-7)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_attributes_describe_one_model(name):
    model, X, y = example(name)
    values, K = f(model.fit(X, y), X), model.kernel_(X)
    beta = model.alpha_ * y
    assert_allclose(K @ beta + model.intercept_, values, atol=1e-9)
    assert_allclose(model.dual_coef_[0], beta[model.support_])
    assert sorted(model.support_) == np.flatnonzero(beta).tolist()
    assert_allclose(model.support_vectors_, X[model.support_])
    assert_allclose(
        model.slack_, 1 - y * values if name == "ls" else np.maximum(0, 1 - y * values), atol=1e-9
    )
    assert model.margin_ == pytest.approx((beta @ K @ beta) ** -0.5)
    assert (model.predict(X) == np.sign(values)).all()


def test_least_squares_is_ridge_regression_by_a_direct_solve():
    _, X, y = example("ls-svr")
    model = LSSVR(C=4, gamma=0.5, fit_intercept=False).fit(X, y)
    assert model.solver_ == "direct"
    assert_allclose(model.predict(X), KernelRidge(alpha=1 / 4, kernel="rbf", gamma=0.5).fit(X, y).predict(X))
    assert_allclose(LSSVR(C=4, kernel="linear").fit(X, y).predict(X), Ridge(1 / 4).fit(X, y).predict(X))
    assert_allclose(
        f(LSSVC(C=4, kernel="linear").fit(X, y > 0), X), f(RidgeClassifier(1 / 4).fit(X, y > 0), X)
    )


@pytest.mark.parametrize(
    "params", [{"shrinking": False}, {"cache_size": 0.01}, {"n_jobs": 1}, {"n_jobs": -2}]
)
def test_settings_for_speed_do_not_change_the_model(params):
    model, X, y = example("svc", n=300)
    assert_same_fit(clone(model).fit(X, y), model.set_params(**params).fit(X, y), X)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_fit_that_stops_early_says_so(solver):
    _, X, y = example("svc", n=100)
    with pytest.warns(ConvergenceWarning, match="gap .* for tol=1e-09.*max_iter=2"):
        model = SVC(C=50, max_iter=2, solver=solver).fit(X, y)
    assert (model.certificate_.optimal, model.fit_status_) == (False, 1)
    assert model.certificate_.dual < SVC(C=50).fit(X, y).certificate_.primal < model.certificate_.primal


@every_model
def test_a_warm_start_reaches_the_same_model(name):
    model, X, y = example(name, n=60, warm_start=True, solver="smo")
    cold = model.fit(X, y).n_iter_
    assert np.all(model.fit(X, y).n_iter_ < np.maximum(cold, 2))
    model.set_params(**({"nu": 0.7} if hasattr(model, "nu") else {"C": 0.3}))
    # Other settings, other rows, other weights, and fewer rows.
    for data in (X, y), (X[::-1], y[::-1]), (X, y, np.arange(60) % 3), (X[:31], y[:31]):
        assert_same_fit(model.fit(*data), clone(model).fit(*data), X)


def test_a_warm_start_survives_other_classes():
    model, X, _ = example("svc", warm_start=True)
    for count in 2, 3, 3, 4, 2:
        y = np.arange(len(X)) % count
        assert_allclose(f(model.fit(X, y), X), f(clone(model).fit(X, y), X), atol=1e-8)
