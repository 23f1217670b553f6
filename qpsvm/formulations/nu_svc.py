"""The ν-classifier, whose margin ρ is a variable. In LIBSVM's scaling, before it divides by ρ."""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import Cost, KernelMatrix, linear_model, squared_norm, total
from qpsvm.kernels.rows import Rows


def nu_svc_primal(X: Rows, y: np.ndarray, *, nu: float, weights: Cost = 1.0) -> Program:
    """Build the primal. With N = sum(weights), which is the number of rows by default::

        minimise    (1/2) |w|^2 - nu N rho + weights' xi
        subject to  y (X w + b) >= rho - xi "margin" (its multipliers are alpha)
                    xi >= 0                 "slack"

    The optimal value is at most 0, which a negative rho cannot reach, so rho >= 0 need not be stated.
    """
    N = np.full(len(y), weights).sum()
    w, f = linear_model(X)
    xi, rho = cp.Variable(len(y), name="xi"), cp.Variable(name="rho")
    objective = cp.Minimize(cp.sum_squares(w) / 2 - nu * N * rho + total(weights, xi))
    return Program(objective, {"margin": cp.multiply(y, f) >= rho - xi, "slack": xi >= 0}, alpha=["margin"])


def nu_svc_dual(K: KernelMatrix, y: np.ndarray, *, nu: float, weights: Cost = 1.0) -> Program:
    """Build the dual. With Q[i, j] = y[i] y[j] K[i, j] and N = sum(weights)::

    maximise    -(1/2) alpha' Q alpha
    subject to  0 <= alpha <= weights   "lower", "upper"
                y' alpha = 0            "balance" (its multiplier is b)
                sum(alpha) = nu N       "total" (its multiplier is -rho)
    """
    N = np.full(len(y), weights).sum()
    alpha = cp.Variable(len(y), name="alpha")
    box = {"lower": alpha >= 0, "upper": alpha <= weights}
    sums = {"balance": y @ alpha == 0, "total": cp.sum(alpha) == nu * N}
    return Program(cp.Maximize(-squared_norm(K, alpha, y) / 2), box | sums)
