"""Problems that float64 can solve, but only just."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from qpsvm import SVC, SVR
from tests.benchmarks import referee


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_a_hard_margin_along_a_column_far_narrower_than_another(seed, fit_intercept):
    # Four rows (±1e-4, ±1e5) lie on the margins, and the others beyond them, so w = (1e4, 0).
    X = np.random.default_rng(seed).normal(size=(60, 2))
    X[:, 0] += np.sign(X[:, 0])
    X = np.r_[X, [[1, 1], [1, -1], [-1, 1], [-1, -1]]] * [1e-4, 1e5]
    model = SVC(C=math.inf, kernel="linear", fit_intercept=fit_intercept).fit(X, X[:, 0] > 0)
    assert model.certificate_.optimal
    assert_allclose(model.decision_function(X), 1e4 * X[:, 0], atol=1e-7)


def test_aiming_inside_the_tube_does_not_itself_cost_the_proof():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = X[:, 0] * X[:, 1] + rng.normal(size=200) / 2
    model = SVR(C=3e5, tol=2e-9).fit(X, y)
    assert model.certificate_.optimal
    assert referee.gap(model, X, y) < 4e-9
