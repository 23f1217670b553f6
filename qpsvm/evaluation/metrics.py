"""The metrics. A value that is not defined, such as sensitivity without positives, is NaN.

Those of classification are written on the confusion matrix, because the bootstrap blends such
matrices and scikit-learn's functions start from labels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import auc, mean_absolute_error, mean_squared_error, roc_curve

COUNTS = ["TP", "FP", "TN", "FN"]


def confusion(
    actual: np.ndarray, predicted: np.ndarray, k: int, weight: np.ndarray | None = None
) -> np.ndarray:
    """Count the rows of class i that were predicted as class j, for classes numbered 0 to k − 1."""
    return np.bincount(actual * k + predicted, weight, minlength=k * k).reshape(k, k).astype(float)


def accuracy(matrix: np.ndarray) -> float:
    return float(np.trace(matrix) / matrix.sum())


def mcc(matrix: np.ndarray) -> float:
    """Return Matthews' correlation coefficient; by convention 0 if either side has a single class.

    For two classes this is (TP·TN − FP·FN) / √((TP + FP)(TP + FN)(TN + FP)(TN + FN)).
    """
    actual, predicted = matrix.sum(axis=1), matrix.sum(axis=0)
    covariance = np.trace(matrix) * matrix.sum() - actual @ predicted
    variances = (actual @ (actual.sum() - actual)) * (predicted @ (predicted.sum() - predicted))
    return float(covariance / np.sqrt(variances)) if variances > 0 else 0.0


def one_against_rest(matrix: np.ndarray, positive: int) -> dict[str, float]:
    """Score one class as positive, and all others as negative."""
    rest = np.arange(len(matrix)) != positive
    tp, fn = matrix[positive, positive], matrix[positive, rest].sum()
    fp, tn = matrix[rest, positive].sum(), matrix[rest][:, rest].sum()
    two_classes = np.array([[tn, fp], [fn, tp]])
    return {
        "TP": tp,
        "FP": fp,
        "TN": tn,
        "FN": fn,
        "sensitivity": tp / (tp + fn) if tp + fn else np.nan,
        "specificity": tn / (tn + fp) if tn + fp else np.nan,
        "accuracy": accuracy(two_classes),
        "MCC": mcc(two_classes),
    }


def classification(matrix: np.ndarray, aucs: np.ndarray, positive: int | None) -> dict[str, float]:
    """Score the positive class, or without one give every class the same weight."""
    if positive is not None:
        return one_against_rest(matrix, positive) | {"AUC": aucs[positive]}
    classes = [one_against_rest(matrix, k) for k in range(len(matrix))]
    return {
        "sensitivity": mean_of_defined([scores["sensitivity"] for scores in classes]),
        "specificity": mean_of_defined([scores["specificity"] for scores in classes]),
        "accuracy": accuracy(matrix),
        "MCC": mcc(matrix),
        "AUC": mean_of_defined(aucs),
    }


def mean_of_defined(values: Sequence[float] | np.ndarray) -> float:
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))


class Curve(NamedTuple):
    """A ROC curve: the rates of false and true positives as the threshold falls."""

    fpr: np.ndarray
    tpr: np.ndarray

    @property
    def area(self) -> float:
        return float(auc(self.fpr, self.tpr))


def roc(is_positive: np.ndarray, decision: np.ndarray) -> Curve:
    """Return the ROC curve. NaN, from a model that never saw the class, ranks lowest."""
    ranks = np.unique(np.where(np.isnan(decision), -np.inf, decision), return_inverse=True)[1]
    return Curve(*roc_curve(is_positive, ranks)[:2])


def mean_curve(curves: Sequence[Curve]) -> Curve:
    """Average curves vertically. Both ends of each jump are kept, so the area is exactly the mean AUC."""
    fpr = np.unique(np.concatenate([curve.fpr for curve in curves]))
    # At a jump np.interp gives the last value, so the mirrored curve gives the first.
    below = np.mean([np.interp(-fpr, -curve.fpr[::-1], curve.tpr[::-1]) for curve in curves], axis=0)
    above = np.mean([np.interp(fpr, curve.fpr, curve.tpr) for curve in curves], axis=0)
    return Curve(np.repeat(fpr, 2), np.column_stack([below, above]).ravel())


def regression(y: np.ndarray, predicted: np.ndarray, weight: np.ndarray | None = None) -> dict[str, float]:
    """Return Pearson's r, q² = 1 − PRESS / Σ(y − ȳ)², MSE, RMSE and MAE."""
    r = variance = np.nan
    if np.ptp(y) > 0:
        (variance, covariance), (_, spread) = np.cov(y, predicted, aweights=weight, ddof=0)
        if np.ptp(predicted) > 0:
            r = np.clip(covariance / np.sqrt(variance) / np.sqrt(spread), -1, 1)
    mse = mean_squared_error(y, predicted, sample_weight=weight)
    return from_errors(r, mse, mean_absolute_error(y, predicted, sample_weight=weight), variance)


def from_errors(r: float, mse: float, mae: float, variance: float) -> dict[str, float]:
    """Complete the metrics of regression, given the variance of the target."""
    q2 = 1 - mse / variance
    # Predicting the mean gives q² = 0, but the two sums are rounded differently.
    return {"r": r, "q2": 0.0 if abs(q2) < 1e-14 else q2, "MSE": mse, "RMSE": np.sqrt(mse), "MAE": mae}
