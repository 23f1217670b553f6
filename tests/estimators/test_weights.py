"""A weight is a number of copies of a row."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone

from qpsvm import SVC, LinearSVC, kernels
from tests.estimators.family import CLASSIFIERS, WITH_KERNEL, assert_same_fit, example, f

KERNELS = [
    *("linear", "poly", "rbf", "laplacian", "precomputed"),
    kernels.ExponentialRBF(0.5),
    kernels.Spline(),
    kernels.Fourier(1),
    kernels.ANOVA(2),
    0.5 * kernels.RBF() + kernels.Linear(),
    lambda A, B: (A @ B.T + 1) ** 2,
]
COUNTS = np.random.default_rng(3).integers(0, 4, 24)
REPEATED = np.arange(24).repeat(COUNTS)


@pytest.mark.parametrize("name", WITH_KERNEL)
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda k: k if isinstance(k, str) else type(k).__name__)
def test_weights_are_repeats_and_zeros_are_absences(name, kernel):
    model, X, y = example(name, kernel=kernel)
    copies, new = X[REPEATED], X
    if kernel == "precomputed":
        X = kernels.RBF(0.3)(X)
        copies, new = X[np.ix_(REPEATED, REPEATED)], X[:, REPEATED]
    assert_same_fit(model.fit(X, y, COUNTS), clone(model).fit(copies, y[REPEATED]), X, new)
    assert COUNTS[model.support_].all()
    assert not model.alpha_[..., COUNTS == 0].any()


@pytest.mark.filterwarnings("ignore:The kernel matrix is not positive")
def test_zeros_are_absences_for_the_sigmoid_kernel():
    model, X, y = example("svc", kernel="sigmoid")
    kept = COUNTS > 0
    assert_allclose(f(model.fit(X, y, kept), X), f(clone(model).fit(X[kept], y[kept]), X), atol=1e-7)


@pytest.mark.parametrize("name", ["linear", "linear-hinge", "linear-svr", "svc"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_linear_models_and_sparse_rows(name, form):
    model, X, y = example(name)
    X[X < 0] = 0
    X[COUNTS == 0] *= 1e9  # what has no weight has no say in gamma or in the centre
    weighted = clone(model).fit(form(X), y, COUNTS)
    assert_same_fit(weighted, model.fit(X[REPEATED], y[REPEATED]), X[REPEATED])


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_l1_models(loss):
    _, X, y = example("linear")
    weighted = LinearSVC("l1", loss).fit(X, y, COUNTS)
    repeated = LinearSVC("l1", loss).fit(X[REPEATED], y[REPEATED])
    assert weighted.certificate_.primal == pytest.approx(repeated.certificate_.primal, rel=1e-7)
    assert_allclose(f(weighted, X), f(repeated, X), atol=1e-5)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_class_weights_multiply_sample_weights(name):
    model, X, y = example(name, **({"gamma": 0.3} if name in WITH_KERNEL else {}))
    by_row = clone(model).fit(X, y, COUNTS * np.where(y > 0, 1.5, 1))
    assert_same_fit(model.set_params(class_weight={1: 1.5}).fit(X, y, COUNTS), by_row, X)
    assert model.class_weight_.tolist() == [1, 1.5]


def test_balanced_classes_have_equal_total_weight():
    _, X, _ = example("svc")
    y = np.arange(24) % 5 % 3
    model = SVC(class_weight="balanced").fit(X, y, COUNTS)
    assert_allclose(model.class_weight_ * np.bincount(y, COUNTS), COUNTS.sum() / 3)


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize("by", ["sample_weight", "class_weight"])
def test_a_class_with_no_weight_is_absent(multi_class, count, by):
    model, X, _ = example("svc", multi_class=multi_class)
    y = np.arange(24) % count
    without = clone(model).fit(X[y != 1], y[y != 1])
    if by == "class_weight":
        model.set_params(class_weight={1: 0}).fit(X, y)
    else:
        model.fit(X, y, y != 1)
    assert model.classes_.tolist() == without.classes_.tolist()
    assert_allclose(f(model, X), f(without, X), atol=1e-8)
