"""The public kernels against their definitions, one pair of rows at a time."""

import math
import pickle
from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.integrate import quad
from sklearn.base import clone

from qpsvm import SVC
from qpsvm import kernels as k
from tests.models import blobs


def spline(x, z):
    return 1 + x * z + quad(lambda t: (x - t) * (z - t), 0, max(0, min(x, z)))[0]


def dirichlet(x, z):
    return math.sin(2.5 * (x - z)) / math.sin((x - z) / 2) / 2 if x != z else 2.5


def gaussian(x, z):
    return math.exp(-0.3 * math.dist(x, z) ** 2)


def first(rows):
    return rows @ np.array([1.0, 0, 0])


DEFINITIONS = [
    (k.Linear(), np.dot),
    (k.Polynomial(3, 0.5, 2), lambda x, z: (x @ z / 2 + 2) ** 3),
    (k.RBF(0.3), gaussian),
    (k.Laplacian(0.3), lambda x, z: math.exp(-0.3 * sum(abs(x - z)))),
    (k.ExponentialRBF(0.3), lambda x, z: math.exp(-0.3 * math.dist(x, z))),
    (k.Spline(), lambda x, z: math.prod(map(spline, x, z))),
    (k.Fourier(2), lambda x, z: math.prod(map(dirichlet, x, z))),
    (k.ANOVA(2, 0.3), lambda x, z: sum(gaussian(x[[*s]], z[[*s]]) for s in combinations(range(3), 2))),
    (k.RBF(0.3) + k.Linear(), lambda x, z: gaussian(x, z) + x @ z),
    (sum([k.RBF(0.3), k.Linear(), k.Linear()]), lambda x, z: gaussian(x, z) + 2 * x @ z),
    (k.RBF(0.3) * k.Linear(), lambda x, z: gaussian(x, z) * (x @ z)),
    (np.float64(2) * k.RBF(0.3) * 3, lambda x, z: 6 * gaussian(x, z)),
    (k.Conformal(k.RBF(0.3), first), lambda x, z: x[0] * gaussian(x, z) * z[0]),
    (k.FeatureMap(abs), lambda x, z: abs(x) @ abs(z)),
]
UNPROVED = [
    (k.Sigmoid(2, 1), lambda x, z: math.tanh(2 * x @ z + 1)),
    (k.Polynomial(2, 1, -1), lambda x, z: (x @ z - 1) ** 2),
    (k.Sigmoid(2, 1) + 0.1 * k.RBF(0.3), lambda x, z: math.tanh(2 * x @ z + 1) + gaussian(x, z) / 10),
    (k.Function(lambda A, B: -(A @ B.T)), lambda x, z: -x @ z),
]
X, Y = blobs(40, d=3)
X[np.abs(X) < 0.4] = 0


def cases(table):
    return pytest.mark.parametrize(("kernel", "formula"), table, ids=[type(row[0]).__name__ for row in table])


@cases(DEFINITIONS + UNPROVED)
def test_values(kernel, formula):
    A, B = X[:6], X[4:9]
    expected = [[formula(a, b) for b in B] for a in A]
    for left, right in (
        (A, B),
        (A.tolist(), sp.csr_array(B)),
        (sp.coo_matrix(A), B),
        map(sp.csr_array, (A, B)),
    ):
        assert_allclose(kernel(left, right), expected, rtol=1e-12, atol=1e-13)
    assert_allclose(kernel.diagonal(A), kernel(A).diagonal(), rtol=1e-12)
    assert kernel(A, B[:0]).shape == (6, 0)


@cases(DEFINITIONS)
def test_a_kernel_that_claims_to_be_positive_semidefinite_is(kernel, formula):
    assert kernel.positive_semidefinite
    for seed, unit in enumerate([0.01, 1, 30]):
        eigenvalues = np.linalg.eigvalsh(kernel(unit * blobs(60, d=3, seed=seed)[0]))
        assert eigenvalues[0] >= -1e-13 * eigenvalues[-1]


@cases(UNPROVED)
def test_no_other_kernel_claims_it(kernel, formula):
    assert not kernel.positive_semidefinite
    assert np.linalg.eigvalsh(kernel(X))[0] < -0.1


@cases(DEFINITIONS)
def test_a_fitted_model_is_that_of_the_precomputed_matrix(kernel, formula):
    model = SVC(kernel=clone(kernel)).fit(X[:30], Y[:30])
    given = SVC(kernel="precomputed").fit(kernel(X[:30]), Y[:30])
    assert (model.certificate_.convexity, given.certificate_.convexity) == ("by construction", "tested")
    restored = pickle.loads(pickle.dumps(model))
    assert_allclose(restored.decision_function(X), given.decision_function(kernel(X, X[:30])), atol=1e-8)


@pytest.mark.parametrize("kind", [k.RBF, k.ExponentialRBF, k.Laplacian])
def test_near_neighbours_far_from_the_origin(kind):
    rows = np.array([[0.0], [0], [0], [2.0**27], [2.0**27 + 1]])
    assert_allclose(kind(1)(rows)[3, 3:], [1, math.exp(-1)], rtol=1e-14)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (k.RBF(-1), "gamma=-1"),
        (k.Laplacian("scale"), "gamma='scale'"),
        (k.Polynomial(1.5), "degree=1.5"),
        (k.Sigmoid(1, math.nan), "coef0=nan"),
        (k.Fourier(-1), "degree=-1"),
        (k.ANOVA(4), "only 3. Lower the degree"),
        (k.Linear() + k.RBF(-1), "gamma=-1"),
        (k.Scaled(k.RBF(), -2), "factor=-2"),
        (k.Sum(k.RBF(), "linear"), "right='linear'"),
        (k.FeatureMap(3), "function=3"),
        (k.FeatureMap(first), "one row of features for each row"),
        (k.Conformal(k.RBF(), abs), r"returned shape \(40, 3\), not \(40,\)"),
    ],
)
def test_bad_parameters(kernel, message):
    with pytest.raises(ValueError, match=message):
        kernel(X)


def test_operations_that_give_no_kernel():
    with pytest.raises(ValueError, match="negative multiple"):
        -1 * k.RBF()
    with pytest.raises(TypeError):
        k.RBF() - k.Linear()
    with pytest.raises(ValueError, match="equal length"):
        k.RBF()(X, X[:, :2])


def test_nested_parameters():
    kernel = 2 * k.RBF(0.5) + k.Linear()
    assert kernel.get_params()["left__kernel__gamma"] == 0.5
    kernel.set_params(right__degree=2, right=k.Polynomial(), left__factor=3)
    assert kernel == 3 * k.RBF(0.5) + k.Polynomial(degree=2)
    with pytest.raises(ValueError, match=r"no parameter 'gamma'.*left__kernel__gamma"):
        kernel.set_params(gamma=1)


class Cauchy(k.Kernel):
    def __init__(self, width=1.0):
        self.width = width

    def matrix(self, A, B):
        return 1 / (1 + ((A[:, None] - B) ** 2).sum(axis=2) / self.width)


def test_a_plain_subclass_keeps_its_parameters():
    model = clone(SVC(kernel=Cauchy(3.0)))
    assert repr(model.kernel) == "Cauchy(width=3.0)"
    assert model.kernel == Cauchy(3.0) != Cauchy(2.0)
    assert model.set_params(kernel__width=2.0).fit(X, Y).certificate_.convexity == "tested"


def test_a_subclass_inherits_no_proof():
    class Bent(k.RBF):
        def matrix(self, A, B):
            return 2 * super().matrix(A, B) - 0.5

    class Vouched(Bent):
        positive_semidefinite = True

    assert not Bent().positive_semidefinite
    assert not (Bent() + k.Linear()).positive_semidefinite
    assert_allclose(Bent().diagonal(X), 1.5)
    assert Vouched().positive_semidefinite
