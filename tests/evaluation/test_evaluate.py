"""Whole evaluations, against scikit-learn's own functions on the same splits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, OneClassSVM
from sklearn.tree import DecisionTreeClassifier

from qpsvm import evaluate


def pairs(report, repeat=0):
    return [(split.train, split.test) for split in report.plan.tests if split.repeat == repeat]


@pytest.mark.parametrize("positive", ["ill", "well"])
def test_two_classes(two_classes, positive):
    X, y = two_classes
    y = np.array(["ill", "well"])[y]
    model = make_pipeline(StandardScaler(), SVC())
    report = evaluate(model, X, y, positive=positive)
    predicted = cross_val_predict(model, X, y, cv=pairs(report))
    tn, fp, fn, tp = metrics.confusion_matrix(y == positive, predicted == positive).ravel()
    expected = [
        *(tp, fp, tn, fn),
        metrics.recall_score(y == positive, predicted == positive),
        metrics.recall_score(y != positive, predicted != positive),
        metrics.accuracy_score(y, predicted),
        metrics.matthews_corrcoef(y, predicted),
        cross_val_score(model, X, y, cv=pairs(report), scoring="roc_auc").mean(),
    ]
    assert_allclose(report.scores.loc["SVC"], expected)
    rows = report.predictions.query("model == 'SVC'")
    assert rows.predicted.tolist() == predicted.tolist()
    assert (rows.decision > 0).tolist() == (predicted == positive).tolist()
    curve = report.roc.query("model == 'SVC'")
    assert_allclose(metrics.auc(curve.fpr, curve.tpr), expected[-1])
    assert f"positive class: {positive}" in str(report)
    assert not hasattr(model[-1], "support_")


@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_three_classes(three_classes, shape):
    X, y = three_classes
    report = evaluate(SVC(decision_function_shape=shape), X, y, folds=3)
    predicted = cross_val_predict(SVC(), X, y, cv=pairs(report))
    decision = cross_val_predict(SVC(), X, y, cv=pairs(report), method="decision_function")
    aucs = np.mean(
        [[metrics.roc_auc_score(y[t] == c, decision[t, c]) for c in range(3)] for _, t in pairs(report)],
        axis=0,
    )
    specificities = [metrics.recall_score(y != c, predicted != c) for c in range(3)]
    per_class = report.per_class.loc["SVC"]
    assert_allclose(per_class.sensitivity, metrics.recall_score(y, predicted, average=None))
    assert_allclose(per_class.specificity, specificities)
    assert_allclose(per_class.AUC, aucs)
    assert_allclose(report.confusion(), metrics.confusion_matrix(y, predicted))
    expected = [
        metrics.balanced_accuracy_score(y, predicted),
        np.mean(specificities),
        metrics.accuracy_score(y, predicted),
        metrics.matthews_corrcoef(y, predicted),
        aucs.mean(),
    ]
    assert_allclose(report.scores.loc["SVC"], expected)
    assert_allclose(report.predictions.query("model == 'SVC'").filter(like="decision_"), decision)


def test_regression_with_its_spread_over_repeats(targets):
    X, y = targets
    report = evaluate(Ridge(), X, y, scheme="repeated-kfold", folds=3, repeats=3)
    functions = [
        lambda a, b: stats.pearsonr(a, b)[0],
        metrics.r2_score,
        metrics.mean_squared_error,
        metrics.root_mean_squared_error,
        metrics.mean_absolute_error,
    ]
    predictions = [cross_val_predict(Ridge(), X, y, cv=pairs(report, repeat)) for repeat in range(3)]
    expected = [[function(y, predicted) for function in functions] for predicted in predictions]
    assert_allclose(report.scores.loc["Ridge"], np.mean(expected, axis=0))
    assert_allclose(report.spread.loc["Ridge"], np.std(expected, axis=0, ddof=1))
    assert report.scores.q2["baseline"] == 0
    assert "±" in str(report)


def test_leave_one_out_pools_before_scoring():
    X, y = np.r_[0:9, 35, 30:40][:, None], np.repeat([0, 1], 10)
    model = SVC(kernel="linear")
    report = evaluate(model, X, y, scheme="loo")
    # Only the stray row at 35 is wrong.
    assert_allclose(report.scores.MCC, [90 / np.sqrt(11 * 10 * 10 * 9), 0])
    assert report.folds.MCC.max() == 0
    decision = cross_val_predict(model, X, y, cv=pairs(report), method="decision_function")
    assert_allclose(report.scores.AUC, [metrics.roc_auc_score(y, decision), 0.5])
    assert report.scores.accuracy["baseline"] == 0.5


def test_auc_leaves_out_folds_without_the_rare_class(two_classes):
    X, y = two_classes[0], np.arange(60) < 4
    report = evaluate(SVC(), X, y)
    mixed = [(train, test) for train, test in pairs(report) if y[test].any()]
    assert len(mixed) == 4
    assert_allclose(
        report.scores.AUC["SVC"], cross_val_score(SVC(), X, y, cv=mixed, scoring="roc_auc").mean()
    )


def test_random_labels_show_chance_though_features_are_selected():
    scores = []
    for seed in range(5):
        X, y = np.random.default_rng(seed).normal(size=(100, 500)), np.arange(100) % 2
        scores.append(evaluate(make_pipeline(SelectKBest(), SVC()), X, y).scores.loc["SVC"])
    # The standard error of the mean is about 0.03; selecting outside the folds gives about 0.8.
    assert_allclose(pd.DataFrame(scores)[["accuracy", "AUC"]].mean(), 0.5, atol=0.08)


def test_bootstrap_of_a_model_that_memorises_random_labels():
    X, y = np.random.default_rng(0).normal(size=(100, 5)), np.arange(100) % 2
    plain, plus = (evaluate(DecisionTreeClassifier(), X, y, scheme=s, repeats=20) for s in (".632", ".632+"))
    rows = plain.predictions.query("model != 'baseline'")
    out_of_bag = (rows.actual != rows.predicted).groupby(rows.row).mean().mean()
    assert_allclose(1 - plain.scores.accuracy.iloc[0], 0.632 * out_of_bag)
    rate = min(out_of_bag, 0.5) / 0.5
    extra = min(out_of_bag, 0.5) * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
    scores = plus.scores.iloc[0]
    assert_allclose(1 - scores.accuracy, 0.632 * out_of_bag + extra)
    assert_allclose(scores.TP + scores.TN, 100 * scores.accuracy)
    assert_allclose(scores[["accuracy", "AUC"]], 0.5, atol=0.1)


@pytest.mark.parametrize(("metric", "power"), [("MSE", 2), ("MAE", 1)])
def test_bootstrap_of_regression(targets, metric, power):
    X, y = targets
    report = evaluate(Ridge(), X, y, scheme=".632+", repeats=10)
    rows = report.predictions.query("model == 'Ridge'")
    out_of_bag = (rows.residual.abs() ** power).groupby(rows.row).mean().mean()
    losses = np.abs(y[:, None] - Ridge().fit(X, y).predict(X)) ** power
    training = np.diag(losses).mean()
    w = 0.632 / (1 - 0.368 * (out_of_bag - training) / (losses.mean() - training))
    assert out_of_bag > training
    assert_allclose(report.scores.loc["Ridge", metric], (1 - w) * training + w * out_of_bag)


def test_forms_of_input_agree(two_classes):
    X, y = two_classes
    linear = SVC(kernel="linear", tol=1e-9)
    expected = evaluate(linear, X, y, folds=3).scores.to_numpy()
    for model, features, labels in [
        (linear, X.tolist(), y.tolist()),
        (linear, sparse.coo_matrix(X), y[:, None]),
        (linear, pd.DataFrame(X, index=np.arange(60)[::-1]), pd.Series(y, dtype="Int64")),
        (clone(linear).set_params(kernel="precomputed"), X @ X.T, pd.Categorical(y)),
    ]:
        assert_allclose(evaluate(model, features, labels, folds=3).scores, expected)


def test_text_and_categories():
    words, y = ["good day", "bad day"] * 6, [1, 0] * 6
    assert evaluate(make_pipeline(CountVectorizer(), SVC()), words, y).scores.MCC["SVC"] == 1
    frame = pd.DataFrame({"word": words, "blank": pd.array([None] * 12, "Int64")}, index=list("abcdefghijkl"))
    report = evaluate(make_pipeline(make_column_transformer((OneHotEncoder(), ["word"])), SVC()), frame, y)
    assert report.predictions.id[:12].tolist() == list(frame.index)
    assert [finding.items for finding in report.findings] == [tuple(range(12)), ("blank",)]


def test_outlier_detector():
    X = np.r_[np.linspace(0, 1, 27), 10, 20, 30][:, None]
    report = evaluate(OneClassSVM(gamma=1), X, np.where(X[:, 0] > 5, -1, 1), folds=3, positive=-1)
    assert report.scores.loc["OneClassSVM", ["sensitivity", "AUC"]].tolist() == [1, 1]


def test_seeded_models_give_the_same_report_in_parallel(two_classes):
    forest = RandomForestClassifier(3)
    serial, parallel = (evaluate(forest, *two_classes, folds=3, n_jobs=n) for n in (None, 2))
    pd.testing.assert_frame_equal(serial.predictions, parallel.predictions)
    assert forest.random_state is None


def test_names_and_labels_stay_text(three_classes, capsys):
    X, y = three_classes
    labels = np.array(["<i>a", "<i>b", "\x1b[2J"])[y]
    report = evaluate({"<i>": SVC(), "baseline": SVC(C=9)}, X, labels, folds=3)
    assert report.scores.index.tolist() == ["<i>", "baseline", "baseline 2"]
    assert "<i>" not in report._repr_html_()
    assert "&lt;i&gt;a" in report._repr_html_()
    assert "\x1b" not in str(report)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimators": SVC}, "is a class"),
        ({"estimators": StandardScaler()}, "fit and predict"),
        ({"estimators": []}, "no estimator"),
        ({"estimators": [SVC(), Ridge()]}, "all be classifiers"),
        ({"estimators": Ridge(), "y": ["1", "n/a"] * 30}, "'n/a' in row 1"),
        ({"estimators": OneClassSVM()}, "Recode"),
        ({"y": [0, 1]}, "60 rows"),
        ({"y": [1] * 60}, "Every value of y is 1"),
        ({"y": ["a", "b", np.nan] * 20}, "first in row 2"),
        ({"y": np.arange(60) / 2}, "Use a regressor"),
        ({"positive": "1"}, r"one of \[0, 1\]"),
        ({"groups": [1] * 60}, "one group"),
        ({"X": np.full((60, 2), np.nan)}, "(?s)Every fit failed.*NaN"),
    ],
)
def test_bad_input(two_classes, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(**{"estimators": SVC(), "X": two_classes[0], "y": two_classes[1]} | change)
