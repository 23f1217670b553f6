"""Problems whose answers are known in fractions."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from qpsvm import SVC, SVR, NotSeparableError, datasets
from tests.estimators.family import column, every_solver

pytestmark = every_solver
QUADRATIC = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}


def fit(example, solver, **params):
    settings = {"kernel": "linear", "C": math.inf, "solver": solver} | params
    return SVC(**settings).fit(example.X, example.y)


@pytest.mark.parametrize(
    ("data", "C", "w", "b", "alpha", "objective"),
    [
        (
            {},
            math.inf,
            (-1000 / 101, 10 / 101),
            487 / 101,
            {0: 401050 / 30603, 3: 1099100 / 30603, 8: 500050 / 10201},
            500050 / 10201,
        ),
        (
            {"percent": False},
            math.inf,
            (-90000 / 8221, 11000 / 8221),
            47227 / 8221,
            {0: 500000 / 8221, 8: 500000 / 8221},
            500000 / 8221,
        ),
        (
            {"outlier": True},
            math.inf,
            (-760 / 33, -4 / 33),
            389 / 33,
            {6: 243172 / 1089, 8: 15212 / 363, 10: 288808 / 1089},
            288808 / 1089,
        ),
        (
            {"outlier": True},
            10,
            (-3280 / 901, 191 / 901),
            2607 / 4505,
            {0: 3067 / 1802, 3: 10, 5: 10, 6: 3067 / 1802, 8: 10, 10: 10},
            66233 / 1802,
        ),
    ],
)
def test_funds(solver, data, C, w, b, alpha, objective):
    model = fit(datasets.funds(**data), solver, C=C)
    assert_allclose([*model.coef_[0], *model.intercept_], [*w, b], rtol=1e-9)
    assert sorted(model.support_) == list(alpha)
    assert_allclose(model.alpha_[list(alpha)], list(alpha.values()), rtol=1e-9)
    assert_allclose([model.certificate_.primal, model.certificate_.dual], objective, rtol=1e-9)
    assert model.margin_ == pytest.approx(1 / math.hypot(*w))


def test_new_funds(solver):
    values = fit(datasets.funds(), solver).decision_function(
        [[0.46, 3.2], [0.5, 8.2], [0.58, 7.3], [0.62, 2.3]]
    )
    assert_allclose(101 * values, [59, 69, -20, -110], rtol=1e-9)


def test_three_points_with_a_hard_margin(solver):
    model = fit(datasets.three_points(), solver)
    assert_allclose(model.alpha_, [1 / 4, 0, 1 / 4])
    assert_allclose([*model.coef_[0], *model.intercept_], [1 / 2, 1 / 2, -2])
    assert_allclose(model.slack_, 0, atol=1e-12)


def test_three_points_with_an_interval_of_intercepts(solver):
    model = fit(datasets.three_points(), solver, C=0.1)
    assert_allclose(model.alpha_, [0.1, 0, 0.1], atol=1e-15)
    assert_allclose(model.certificate_.intercept_interval, [-2 / 5, -1 / 5])
    assert_allclose([model.certificate_.primal, *model.intercept_], [4 / 25, -3 / 10])
    assert_allclose(model.slack_, [0.1, 0, 1.1], atol=1e-12)


def test_xor(solver):
    model, Z = fit(datasets.xor(), solver, **QUADRATIC), np.array([[0.5, 3], [-2, 1.5]])
    assert_allclose(model.alpha_, 1 / 8)
    assert_allclose(model.decision_function(Z), -Z.prod(axis=1))
    model = fit(datasets.xor(centred=False), solver, **QUADRATIC)
    assert_allclose([*model.alpha_, *model.intercept_], [10 / 3, 8 / 3, 8 / 3, 2, -1])


def test_no_line_separates_xor(solver):
    with pytest.raises(NotSeparableError) as caught:
        fit(datasets.xor(), solver)
    assert_allclose(caught.value.witness, 1 / 2)


def test_an_interval_is_separable_once_lifted(solver):
    model = fit(datasets.interval(lifted=True), solver)
    assert_allclose([*model.coef_[0], *model.intercept_], [25 / 6, -25 / 6, 0], atol=1e-10)
    assert model.certificate_.primal == pytest.approx(625 / 36)


def test_the_flattest_line_in_the_tube(solver):
    # From (0, 0 + ε) to (2, 4 − ε) the slope is 3/2, and w = 2 α.
    model = SVR(kernel="linear", C=10, epsilon=0.5, solver=solver).fit(column(0, 1, 2), [0, 2, 4])
    assert_allclose([*model.coef_[0], *model.intercept_], [1.5, 0.5])
    assert_allclose(model.alpha_, [[0, 0, 0.75], [0.75, 0, 0]])
