"""ε-regression: a target costs nothing within ε of f, and C for each unit beyond."""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import Cost, KernelMatrix, balance, linear_model, squared_norm, total
from qpsvm.kernels.rows import Rows


def svr_primal(X: Rows, y: np.ndarray, *, C: Cost, epsilon: float, fit_intercept: bool = True) -> Program:
    """Build the primal. With f = X w + b::

    minimise    (1/2) |w|^2 + C sum(xi + xi*)
    subject to  y - f <= epsilon + xi   "above" (its multipliers are alpha)
                f - y <= epsilon + xi*  "below" (its multipliers are alpha*)
                xi >= 0, xi* >= 0       "slack", "slack_star"
    """
    w, f = linear_model(X, fit_intercept)
    xi, xi_star = cp.Variable(len(y), name="xi"), cp.Variable(len(y), name="xi_star")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + total(C, xi + xi_star))
    tube = {"above": y - f <= epsilon + xi, "below": f - y <= epsilon + xi_star}
    return Program(objective, {**tube, "slack": xi >= 0, "slack_star": xi_star >= 0}, alpha=list(tube))


def svr_dual(
    K: KernelMatrix, y: np.ndarray, *, C: Cost, epsilon: float, fit_intercept: bool = True
) -> Program:
    """Build the dual. With beta = alpha - alpha*::

    maximise    y' beta - epsilon sum(alpha + alpha*) - (1/2) beta' K beta
    subject to  0 <= alpha <= C         "lower", "upper"
                0 <= alpha* <= C        "lower_star", "upper_star"
                sum(beta) = 0           "balance" (its multiplier is b)
    """
    alpha, alpha_star = cp.Variable(len(y), name="alpha"), cp.Variable(len(y), name="alpha_star")
    beta = alpha - alpha_star
    objective = cp.Maximize(y @ beta - epsilon * cp.sum(alpha + alpha_star) - squared_norm(K, beta) / 2)
    box = {
        "lower": alpha >= 0,
        "upper": alpha <= C,
        "lower_star": alpha_star >= 0,
        "upper_star": alpha_star <= C,
    }
    return Program(objective, box | balance(cp.sum(beta), fit_intercept), alpha=["alpha", "alpha_star"])
