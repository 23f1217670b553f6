"""The .632 and .632+ estimates of Efron (1983) and of Efron and Tibshirani (1997).

The error on the training rows is too low. The out-of-bag error is too high, since a resample holds
only 63.2% of the rows. The estimates mix the two; .632+ trusts the training error less the more the
model overfits, measured against the error it would make if features and target were unrelated.
"""

import numpy as np

from qpsvm.evaluation import metrics


def weights(training: float, out_of_bag: float, no_information: float, plus: bool) -> np.ndarray:
    """Return the share of each of the three errors in the estimate."""
    if not (plus and out_of_bag > training and no_information > training):
        return np.array([0.368, 0.632, 0])
    if out_of_bag > no_information:  # the overfitting rate is capped at 1, and the extra error with it
        return np.array([0, 0.632, 0.368])
    overfitting = (out_of_bag - training) / (no_information - training)
    w = 0.632 / (1 - 0.368 * overfitting)
    return np.array([1 - w, w, 0])


def error(training: float, out_of_bag: float, no_information: float, plus: bool) -> float:
    """Estimate a quantity for which lower is better."""
    return float(weights(training, out_of_bag, no_information, plus) @ [training, out_of_bag, no_information])


def merit(training: float, out_of_bag: float, no_information: float, plus: bool) -> float:
    """Estimate a quantity for which higher is better."""
    return -error(-training, -out_of_bag, -no_information, plus)


def confusion(training: np.ndarray, out_of_bag: np.ndarray, plus: bool) -> np.ndarray:
    """Mix confusion matrices with the error rate's weights, so that all metrics from them agree."""
    n = training.sum()
    no_information = np.outer(training.sum(axis=1), training.sum(axis=0)) / n
    matrices = np.array([training, out_of_bag * n / out_of_bag.sum(), no_information])
    errors = [1 - metrics.accuracy(matrix) for matrix in matrices]
    return np.tensordot(weights(errors[0], errors[1], errors[2], plus), matrices, axes=1)


def regression(
    y: np.ndarray, fitted: np.ndarray, out_of_bag: dict[str, float], plus: bool
) -> dict[str, float]:
    """Estimate r, MSE and MAE each by itself; RMSE and q² follow from MSE."""
    training = metrics.regression(y, fitted)
    # Without information, any target is as likely to meet any fitted value.
    chance_mse = y.var() + fitted.var() + (y.mean() - fitted.mean()) ** 2
    chance_mae = (_distances(np.concatenate([y, fitted])) - _distances(y) - _distances(fitted)) / len(y) ** 2
    return metrics.from_errors(
        merit(training["r"], out_of_bag["r"], 0, plus),
        error(training["MSE"], out_of_bag["MSE"], chance_mse, plus),
        error(training["MAE"], out_of_bag["MAE"], chance_mae, plus),
        y.var(),
    )


def _distances(values: np.ndarray) -> float:
    """Sum |a − b| over all pairs: the i-th gap between sorted values lies within i·(n − i) of them."""
    i = np.arange(1, len(values))
    return float(np.diff(np.sort(values)) @ (i * (len(values) - i)))
