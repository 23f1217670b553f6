"""The hard-margin classifier: the widest band that separates the labels y = ±1."""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import KernelMatrix, balance, linear_model, squared_norm
from qpsvm.kernels.rows import Rows


def hard_margin_primal(X: Rows, y: np.ndarray, *, fit_intercept: bool = True) -> Program:
    """Build the primal, which is infeasible unless the classes can be separated::

    minimise    (1/2) |w|^2
    subject to  y (X w + b) >= 1        "margin" (its multipliers are alpha)
    """
    w, f = linear_model(X, fit_intercept)
    return Program(cp.Minimize(cp.sum_squares(w) / 2), {"margin": cp.multiply(y, f) >= 1}, alpha=["margin"])


def hard_margin_dual(K: KernelMatrix, y: np.ndarray, *, fit_intercept: bool = True) -> Program:
    """Build the dual. With Q[i, j] = y[i] y[j] K[i, j]::

    maximise    sum(alpha) - (1/2) alpha' Q alpha
    subject to  alpha >= 0              "lower"
                y' alpha = 0            "balance" (its multiplier is b)
    """
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.Maximize(cp.sum(alpha) - squared_norm(K, alpha, y) / 2)
    return Program(objective, {"lower": alpha >= 0, **balance(y @ alpha, fit_intercept)})
