"""Every model of the family, with data that suits it."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_regressor

import qpsvm
from tests.models import blobs

SOLVERS = ["smo", "osqp-dual", "osqp-primal"]
MODELS = {
    "svc": qpsvm.SVC(C=2),
    "hard": qpsvm.SVC(C=math.inf),
    "squared": qpsvm.SVC(loss="squared_hinge"),
    "no-b": qpsvm.SVC(fit_intercept=False),
    "nu": qpsvm.NuSVC(nu=0.55),
    "ls": qpsvm.LSSVC(C=3),
    "svr": qpsvm.SVR(C=2),
    "squared-svr": qpsvm.SVR(loss="squared_epsilon_insensitive"),
    "nu-svr": qpsvm.NuSVR(nu=0.43),
    "ls-svr": qpsvm.LSSVR(C=3),
    "one-class": qpsvm.OneClassSVM(nu=0.31),
    "linear": qpsvm.LinearSVC(),
    "linear-hinge": qpsvm.LinearSVC(loss="hinge"),
    "linear-svr": qpsvm.LinearSVR(epsilon=0.2),
}
CLASSIFIERS = [name for name, model in MODELS.items() if hasattr(model, "class_weight")]
WITH_KERNEL = [name for name in MODELS if not name.startswith("linear")]

every_model = pytest.mark.parametrize("name", MODELS)
every_solver = pytest.mark.parametrize("solver", SOLVERS)


def example(name, n=24, seed=0, **params):
    """A fresh estimator, rows and targets."""
    model = clone(MODELS[name]).set_params(**params)
    X, y = blobs(n, d=3, gap=5.0 if name == "hard" else 1.2, seed=seed)
    if is_regressor(model):
        y = np.sin(X[:, 0]) + X[:, 1] + 0.3 * np.random.default_rng(seed).normal(size=n)
    return model, X + 3 * (name == "one-class"), y


def column(*values):
    return np.array(values, dtype=float)[:, None]


def f(model, X):
    """The decision values of any kind of model."""
    return getattr(model, "decision_function", model.predict)(X)


def assert_same_fit(first, second, X, other_X=None, atol=1e-7):
    assert first.certificate_.optimal
    assert second.certificate_.optimal
    assert first.certificate_.primal == pytest.approx(second.certificate_.primal, rel=2e-9)
    assert_allclose(f(first, X), f(second, X if other_X is None else other_X), rtol=1e-7, atol=atol)
