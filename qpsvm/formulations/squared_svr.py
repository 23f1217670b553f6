"""ε-regression whose slacks cost C ξ²."""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import Cost, KernelMatrix, balance, linear_model, squared_norm, total
from qpsvm.kernels.rows import Rows


def squared_svr_primal(
    X: Rows, y: np.ndarray, *, C: Cost, epsilon: float, fit_intercept: bool = True
) -> Program:
    """Build the primal. With f = X w + b::

    minimise    (1/2) |w|^2 + C sum(xi^2 + xi*^2)
    subject to  y - f <= epsilon + xi   "above" (its multipliers are alpha = 2 C xi)
                f - y <= epsilon + xi*  "below" (its multipliers are alpha* = 2 C xi*)
    """
    w, f = linear_model(X, fit_intercept)
    xi, xi_star = cp.Variable(len(y), name="xi"), cp.Variable(len(y), name="xi_star")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + total(C, xi**2 + xi_star**2))
    tube = {"above": y - f <= epsilon + xi, "below": f - y <= epsilon + xi_star}
    return Program(objective, tube, alpha=list(tube))


def squared_svr_dual(
    K: KernelMatrix, y: np.ndarray, *, C: Cost, epsilon: float, fit_intercept: bool = True
) -> Program:
    """Build the dual. With beta = alpha - alpha*::

    maximise    y' beta - epsilon sum(alpha + alpha*) - (1/2) beta' K beta
                - sum(alpha^2 + alpha*^2) / (4 C)
    subject to  alpha >= 0, alpha* >= 0 "lower", "lower_star"
                sum(beta) = 0           "balance" (its multiplier is b)
    """
    alpha, alpha_star = cp.Variable(len(y), name="alpha"), cp.Variable(len(y), name="alpha_star")
    beta = alpha - alpha_star
    ridge = total(1 / (4 * C), alpha**2 + alpha_star**2)
    objective = cp.Maximize(
        y @ beta - epsilon * cp.sum(alpha + alpha_star) - squared_norm(K, beta) / 2 - ridge
    )
    constraints = {"lower": alpha >= 0, "lower_star": alpha_star >= 0, **balance(cp.sum(beta), fit_intercept)}
    return Program(objective, constraints, alpha=["alpha", "alpha_star"])
