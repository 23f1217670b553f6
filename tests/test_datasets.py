import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from qpsvm import SVC, NotSeparableError, datasets


@pytest.mark.parametrize(
    ("example", "C", "w", "b"),
    [
        (datasets.funds(), math.inf, [-1000 / 101, 10 / 101], 487 / 101),
        (datasets.funds(percent=False), math.inf, [-90000 / 8221, 11000 / 8221], 47227 / 8221),
        (datasets.funds(outlier=True), math.inf, [-760 / 33, -4 / 33], 389 / 33),
        (datasets.funds(outlier=True), 10, [-3280 / 901, 191 / 901], 2607 / 4505),
        (datasets.three_points(), math.inf, [1 / 2, 1 / 2], -2),
        (datasets.interval(lifted=True), math.inf, [25 / 6, -25 / 6], 0),
    ],
)
def test_examples_have_their_known_answers(example, C, w, b):
    model = SVC(kernel="linear", C=C).fit(*example)
    assert_allclose([*model.coef_[0], *model.intercept_], [*w, b], atol=1e-9)


def test_new_funds_have_their_known_scores():
    funds = datasets.funds()
    model = SVC(kernel="linear", C=math.inf).fit(*funds)
    assert_allclose(model.decision_function(funds.new), np.array([59, 69, -20, -110]) / 101)


@pytest.mark.parametrize(("centred", "alpha"), [(True, [1 / 8] * 4), (False, [10 / 3, 8 / 3, 8 / 3, 2])])
def test_xor_needs_a_kernel(centred, alpha):
    X, y = datasets.xor(centred=centred)
    assert_allclose(SVC(kernel="poly", degree=2, gamma=1, coef0=1, C=math.inf).fit(X, y).alpha_, alpha)
    with pytest.raises(NotSeparableError):
        SVC(kernel="linear", C=math.inf).fit(X, y)


def test_frame_names_the_columns_and_classes():
    frame = datasets.funds().frame()
    assert list(frame) == ["risk", "yearly return (%)", "rating"]
    assert frame.iloc[0].tolist() == [0.62, 3.2, "bad"]
