"""The classifier whose slacks cost C ξ²."""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import Cost, KernelMatrix, balance, linear_model, squared_norm, total
from qpsvm.kernels.rows import Rows


def squared_hinge_primal(X: Rows, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build the primal. A negative xi would only cost more, so xi >= 0 need not be stated::

    minimise    (1/2) |w|^2 + C sum(xi^2)
    subject to  y (X w + b) >= 1 - xi   "margin" (its multipliers are alpha = 2 C xi)
    """
    w, f = linear_model(X, fit_intercept)
    xi = cp.Variable(len(y), name="xi")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + total(C, xi**2))
    return Program(objective, {"margin": cp.multiply(y, f) >= 1 - xi}, alpha=["margin"])


def squared_hinge_dual(K: KernelMatrix, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build the dual: the hard margin's, with 1 / (2 C) added to the diagonal of Q = y y' * K::

    maximise    sum(alpha) - (1/2) alpha' Q alpha - sum(alpha^2) / (4 C)
    subject to  alpha >= 0              "lower"
                y' alpha = 0            "balance" (its multiplier is b)
    """
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.Maximize(cp.sum(alpha) - squared_norm(K, alpha, y) / 2 - total(1 / (4 * C), alpha**2))
    return Program(objective, {"lower": alpha >= 0, **balance(y @ alpha, fit_intercept)})
