"""A data file's rows and targets, in the form that models are fitted on."""

from typing import Any

import numpy as np

from qpsvm.io.dataset import Dataset, narrowed
from qpsvm.io.text import DataError, listed, quoted
from qpsvm.workflows.settings import ModelSettings


def features(data: Dataset) -> tuple[Any, np.ndarray]:
    """Return the matrix to fit on, and each column's index in the file (or its serial number)."""
    if data.serials is not None:
        return data.training_matrix(), data.serials
    if data.is_table:
        return data.X, np.arange(1, data.X.shape[1] + 1)
    indices, (X,) = narrowed(data.by_index())
    return X.toarray() if X.nnz > X.shape[0] * X.shape[1] / 4 else X, indices


def targets(data: Dataset, settings: ModelSettings) -> np.ndarray:
    """Return y, once it is seen to suit the type of model."""
    if settings.svm_type == "one_class":
        return inlier_signs(data)
    assert data.y is not None
    if settings.is_regression and data.y.dtype == object:
        raise DataError(
            f"{data.source}: regression needs a target of numbers, but {quoted(data.target_name)} holds "
            f"{listed(dict.fromkeys(data.y), 3)}. Use -s 0 to classify, or name another --target."
        )
    if settings.is_classifier and data.y.dtype != object and (fractional := data.y % 1 != 0).any():
        i, way_out = fractional.argmax(), "give --text-labels" if data.is_table else "use whole numbers"
        raise DataError(
            f"{place(data, i)}: the label {data.y[i]} is not a whole number, so this looks like regression. "
            f"Use -s 3 for that; if the labels are classes, {way_out}."
        )
    return data.y


def check_varies(data: Dataset) -> None:
    if data.y is not None and len(np.unique(data.y)) == 1:
        raise DataError(
            f"{data.source}: the target is always {quoted(label_text(data.y[0]))}, so there is nothing to "
            f"predict. {'Name another --target, or' if data.is_table else 'Add other rows, or'} use "
            "`qpsvm train -s 2` for novelty detection."
        )


def inlier_signs(data: Dataset) -> np.ndarray:
    """What a one-class model's +1 and −1 are compared with. Rows without labels all count as normal."""
    if data.y is None:
        return np.ones(len(data.rows))
    if data.positive is not None:
        return np.where(data.y == data.positive, 1.0, -1.0)
    if data.y.dtype == object:
        raise DataError(
            f"{data.source}: a one-class model predicts 1 or -1, but {quoted(data.target_name)} holds text. "
            "Name the normal class with --positive, or give the column to --drop."
        )
    return data.y


def place(data: Dataset, i: Any) -> str:
    return f"{data.source}, {'row' if data.is_table else 'line'} {data.rows[i]}"


def label_text(label: Any) -> str:
    """A label or a prediction as LIBSVM prints it."""
    return label if isinstance(label, str) else f"{label:.17g}"


def accuracy(predicted: np.ndarray, actual: np.ndarray) -> tuple[float, int]:
    """Return the percentage and the number that are right."""
    right = int(np.count_nonzero(predicted == actual))
    return 100 * right / len(actual), right


def regression_scores(predicted: np.ndarray, actual: np.ndarray) -> tuple[float, float]:
    """Return the mean squared error and the square of Pearson's r, which is NaN for a constant."""
    p, a = predicted - predicted.mean(), actual - actual.mean()
    with np.errstate(all="ignore"):
        varies = np.ptp(predicted) > 0 and np.ptp(actual) > 0
        r = p @ a / np.linalg.norm(p) / np.linalg.norm(a) if varies else np.nan
        return float(np.mean((predicted - actual) ** 2)), float(r**2)
