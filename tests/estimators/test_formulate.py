import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose

import qpsvm
from qpsvm import SVC, formulate
from tests.models import blobs

ESTIMATORS = ["SVC", "NuSVC", "LSSVC", "LinearSVC", "SVR", "NuSVR", "LSSVR", "LinearSVR", "OneClassSVM"]


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_program_has_the_fitted_models_objective(name, form):
    X, y = blobs(25)
    estimator, weights = getattr(qpsvm, name)(), np.arange(25) % 3
    objective = formulate(estimator, X, y, form=form, sample_weight=weights).solve().objective
    assert objective == pytest.approx(estimator.fit(X, y, weights).certificate_.primal, rel=1e-7)


def test_units_are_the_users_own():
    X, y = np.array([[1000.0], [1020.0]]), ["no", "yes"]
    primal, dual = (formulate(SVC(kernel="linear"), X, y, form).solve() for form in ("primal", "dual"))
    assert_allclose([*primal["w"], primal["b"], dual["balance"]], [0.1, -101, -101], rtol=1e-6)
    assert_allclose([primal["margin"], dual["alpha"]], 0.005, rtol=1e-6)


def test_several_classes_need_a_choice():
    X, y, model = blobs(30)[0], np.array(list("abc") * 10), SVC(kernel="linear")
    with pytest.raises(ValueError, match=r"has 3. Choose from 0 \(a against b\)"):
        formulate(model, X, y)
    assert_allclose(formulate(model, X, y, subproblem=2).solve()["w"], model.fit(X, y).coef_[2], atol=1e-6)


@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_a_scikit_learn_estimator_states_the_same_problem(name):
    X, y = blobs(15)
    settings = {"C": 3, "kernel": "poly", "degree": 2, "gamma": 0.5, "coef0": 1}
    objective = formulate(getattr(sklearn.svm, name)(**settings), X, y).solve().objective
    assert objective == pytest.approx(getattr(qpsvm, name)(**settings).fit(X, y).certificate_.primal)


def test_refusals():
    with pytest.raises(ValueError, match="form='both'"):
        formulate(SVC(), *blobs(10), form="both")
    with pytest.raises(TypeError, match=r"is a LinearSVC\. Pass one of qpsvm's"):
        formulate(sklearn.svm.LinearSVC(), *blobs(10))
    with pytest.raises(ValueError, match="limit is 5,000 rows"):
        formulate(SVC(), *blobs(5001))
    with pytest.raises(qpsvm.IndefiniteKernelError):
        formulate(SVC(kernel="sigmoid", gamma=2.0, coef0=1.0), *blobs(40), form="dual")
