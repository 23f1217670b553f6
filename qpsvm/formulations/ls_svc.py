"""The least-squares classifier: every row is pulled onto its margin, from either side."""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import Cost, KernelMatrix, balance, linear_model, squared_norm, total
from qpsvm.kernels.rows import Rows


def ls_svc_primal(X: Rows, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build the primal, for labels y = ±1::

    minimise    (1/2) |w|^2 + (C/2) sum(xi^2)
    subject to  1 - y (X w + b) = xi    "margin" (its multipliers are alpha = C xi)
    """
    w, f = linear_model(X, fit_intercept)
    xi = cp.Variable(len(y), name="xi")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + total(C / 2, xi**2))
    return Program(objective, {"margin": 1 - cp.multiply(y, f) == xi}, alpha=["margin"])


def ls_svc_dual(K: KernelMatrix, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build the dual, whose alpha has either sign. With Q[i, j] = y[i] y[j] K[i, j]::

    maximise    sum(alpha) - (1/2) alpha' Q alpha - sum(alpha^2) / (2 C)
    subject to  y' alpha = 0            "balance" (its multiplier is b)
    """
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.Maximize(cp.sum(alpha) - squared_norm(K, alpha, y) / 2 - total(1 / (2 * C), alpha**2))
    return Program(objective, balance(y @ alpha, fit_intercept))
