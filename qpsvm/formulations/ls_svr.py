"""Least-squares regression: kernel ridge regression with an intercept that costs nothing."""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import Cost, KernelMatrix, balance, linear_model, squared_norm, total
from qpsvm.kernels.rows import Rows


def ls_svr_primal(X: Rows, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build the primal, for real targets y::

    minimise    (1/2) |w|^2 + (C/2) sum(xi^2)
    subject to  y - (X w + b) = xi      "residual" (its multipliers are alpha = C xi)
    """
    w, f = linear_model(X, fit_intercept)
    xi = cp.Variable(len(y), name="xi")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + total(C / 2, xi**2))
    return Program(objective, {"residual": y - f == xi}, alpha=["residual"])


def ls_svr_dual(K: KernelMatrix, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build the dual, whose alpha has either sign::

    maximise    y' alpha - (1/2) alpha' K alpha - sum(alpha^2) / (2 C)
    subject to  sum(alpha) = 0          "balance" (its multiplier is b)
    """
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.Maximize(y @ alpha - squared_norm(K, alpha) / 2 - total(1 / (2 * C), alpha**2))
    return Program(objective, balance(cp.sum(alpha), fit_intercept))
