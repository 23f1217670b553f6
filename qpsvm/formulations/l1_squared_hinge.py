"""The linear classifier that pays ‖w‖₁ for its weights and C ξ² for its slacks."""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import Cost, balance, linear_model, total
from qpsvm.kernels.rows import Rows


def l1_squared_hinge_primal(X: Rows, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build the primal, for labels y = ±1::

    minimise    |w|_1 + C sum(xi^2)
    subject to  y (X w + b) >= 1 - xi   "margin" (its multipliers are alpha = 2 C xi)
    """
    w, f = linear_model(X, fit_intercept)
    xi = cp.Variable(len(y), name="xi")
    objective = cp.Minimize(cp.norm1(w) + total(C, xi**2))
    return Program(objective, {"margin": cp.multiply(y, f) >= 1 - xi}, alpha=["margin"])


def l1_squared_hinge_dual(X: Rows, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build the dual. It takes X, since an L1 penalty has no kernel form::

    maximise    sum(alpha) - sum(alpha^2) / (4 C)
    subject to  alpha >= 0              "lower"
                X' (y alpha) <= 1       "w_plus" (its multipliers are the positive part of w)
                X' (y alpha) >= -1      "w_minus" (its multipliers are the negative part)
                y' alpha = 0            "balance" (its multiplier is b)
    """
    alpha = cp.Variable(len(y), name="alpha")
    pull = X.T @ cp.multiply(y, alpha)
    objective = cp.Maximize(cp.sum(alpha) - total(1 / (4 * C), alpha**2))
    constraints = {"lower": alpha >= 0, "w_plus": pull <= 1, "w_minus": pull >= -1}
    return Program(objective, constraints | balance(y @ alpha, fit_intercept))
