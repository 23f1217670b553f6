"""The soft-margin classifier: a row may fall short of the margin by ξ, at the cost C ξ."""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import Cost, KernelMatrix, balance, linear_model, squared_norm, total
from qpsvm.kernels.rows import Rows


def svc_primal(X: Rows, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build the primal, for labels y = ±1::

    minimise    (1/2) |w|^2 + C sum(xi)
    subject to  y (X w + b) >= 1 - xi   "margin" (its multipliers are alpha)
                xi >= 0                 "slack" (its multipliers are C - alpha)
    """
    w, f = linear_model(X, fit_intercept)
    xi = cp.Variable(len(y), name="xi")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + total(C, xi))
    return Program(objective, {"margin": cp.multiply(y, f) >= 1 - xi, "slack": xi >= 0}, alpha=["margin"])


def svc_dual(K: KernelMatrix, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build the dual. With Q[i, j] = y[i] y[j] K[i, j]::

    maximise    sum(alpha) - (1/2) alpha' Q alpha
    subject to  alpha >= 0              "lower"
                alpha <= C              "upper" (its multipliers are xi)
                y' alpha = 0            "balance" (its multiplier is b)
    """
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.Maximize(cp.sum(alpha) - squared_norm(K, alpha, y) / 2)
    return Program(objective, {"lower": alpha >= 0, "upper": alpha <= C, **balance(y @ alpha, fit_intercept)})
