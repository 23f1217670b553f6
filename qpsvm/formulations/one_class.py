"""The one-class machine, which separates the rows from the origin. In LIBSVM's scaling."""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import Cost, KernelMatrix, linear_model, squared_norm, total
from qpsvm.kernels.rows import Rows


def one_class_primal(X: Rows, *, nu: float, weights: Cost = 1.0) -> Program:
    """Build the primal. With N = sum(weights), which is the number of rows by default::

    minimise    (1/2) |w|^2 - nu N rho + weights' xi
    subject to  X w >= rho - xi         "margin" (its multipliers are alpha)
                xi >= 0                 "slack"
    """
    N = np.full(X.shape[0], weights).sum()
    w, f = linear_model(X, fit_intercept=False)
    xi, rho = cp.Variable(X.shape[0], name="xi"), cp.Variable(name="rho")
    objective = cp.Minimize(cp.sum_squares(w) / 2 - nu * N * rho + total(weights, xi))
    return Program(objective, {"margin": f >= rho - xi, "slack": xi >= 0}, alpha=["margin"])


def one_class_dual(K: KernelMatrix, *, nu: float, weights: Cost = 1.0) -> Program:
    """Build the dual. With N = sum(weights)::

    maximise    -(1/2) alpha' K alpha
    subject to  0 <= alpha <= weights   "lower", "upper"
                sum(alpha) = nu N       "total" (its multiplier is -rho)
    """
    N = np.full(len(K), weights).sum()
    alpha = cp.Variable(len(K), name="alpha")
    constraints = {"lower": alpha >= 0, "upper": alpha <= weights, "total": cp.sum(alpha) == nu * N}
    return Program(cp.Maximize(-squared_norm(K, alpha) / 2), constraints)
