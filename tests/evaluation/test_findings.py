import numpy as np
import pytest
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from qpsvm import evaluate


def found(report):
    return {finding.kind: finding for finding in report.findings}


def test_clean_data_give_no_findings(two_classes):
    assert evaluate(SVC(), *two_classes).findings == []


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, np.ndarray.tolist])
def test_duplicates_and_constant_columns(two_classes, form):
    X, y = two_classes
    X[:, 1], X[:, 3] = 7, 0
    X[50] = X[2]
    X[50, 3] = -0.0
    findings = found(evaluate(SVC(), form(X), y, scheme=[(range(30), range(30, 60))]))
    assert findings["duplicate rows"].items == (50,)
    assert findings["constant columns"].items == (1, 3)


def test_grouping_duplicates_stops_the_leak():
    X, y = np.tile(np.random.default_rng(0).normal(size=(40, 5)), (3, 1)), np.arange(120) % 2
    leaky, grouped = (evaluate(SVC(gamma=10), X, y, groups=groups) for groups in (None, "duplicates"))
    assert leaky.scores.accuracy["SVC"] > 0.9
    assert "duplicate rows" in found(leaky)
    assert grouped.scores.accuracy["SVC"] < 0.7
    assert grouped.findings == []


def test_leave_one_out_artefact_is_named_only_where_it_shows():
    y = np.arange(30) % 2
    X = np.random.default_rng(0).normal(size=(30, 2)) + 3 * y[:, None]
    report = evaluate({"small": SVC(C=1e-3), "large": SVC()}, X, y, scheme="loo")
    assert report.scores.accuracy["small"] == 0
    assert [(f.kind, f.model) for f in report.findings] == [("leave-one-out artefact", "small")]
    assert evaluate(SVC(C=1e-3), X, y).findings == []


def test_leave_one_out_artefact_in_regression(targets):
    assert "leave-one-out artefact" in found(evaluate(Ridge(1e9), *targets, scheme="loo"))


def test_grid_edge_and_failed_candidates(targets):
    findings = found(evaluate(GridSearchCV(Ridge(), {"alpha": [-1, 1e3, 1e4]}, cv=2), *targets, folds=2))
    assert set(findings) == {"failed candidates", "warnings"}
    findings = found(evaluate(GridSearchCV(Ridge(), {"alpha": [1e2, 1e3, 1e4]}, cv=2), *targets, folds=2))
    assert "100 is the lowest" in findings["grid edge"].message


class Fragile(SVC):
    def fit(self, X, y):
        if X.max() < 99:
            raise RuntimeError("broken")
        return super().fit(X, y)


def test_one_failed_fit_withholds_that_models_scores(two_classes):
    X, y = two_classes
    X[0, 0] = 99
    report = evaluate([Fragile(), SVC()], X, y)
    assert report.scores.loc["Fragile"].isna().all()
    assert report.scores.loc["SVC"].notna().all()
    assert report.fits.error.dropna().tolist() == ["RuntimeError: broken"]
    assert len(report.predictions.query("model == 'Fragile'")) == 54
    assert "1 of 10 fits failed" in str(report)


def test_warnings_are_gathered(two_classes):
    finding = found(evaluate(SVC(max_iter=1), *two_classes, folds=3))["warnings"]
    assert finding.message.startswith("3 of 3 fits warned. ConvergenceWarning")


def test_a_class_of_one_row_keeps_the_decision_columns_in_place(two_classes):
    X, y = two_classes
    y[0] = -1
    report = evaluate(SVC(), X, y, folds=3)
    assert found(report)["small classes"].items == (-1,)
    row = report.predictions.iloc[0]
    assert np.isnan(row["decision_-1"])
    assert row["decision_0"] == -row["decision_1"]


def test_a_frozen_model_is_named(two_classes):
    assert "frozen model" in found(evaluate(FrozenEstimator(SVC().fit(*two_classes)), *two_classes, folds=2))
