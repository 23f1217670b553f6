"""ν-regression, whose tube's half-width ε is a variable. In LIBSVM's scaling."""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import Cost, KernelMatrix, linear_model, squared_norm, total
from qpsvm.kernels.rows import Rows


def nu_svr_primal(X: Rows, y: np.ndarray, *, C: Cost, nu: float) -> Program:
    """Build the primal. With f = X w + b::

        minimise    (1/2) |w|^2 + C sum(nu epsilon + xi + xi*)
        subject to  y - f <= epsilon + xi   "above" (its multipliers are alpha)
                    f - y <= epsilon + xi*  "below" (its multipliers are alpha*)
                    xi >= 0, xi* >= 0       "slack", "slack_star"

    For nu <= 1 a negative epsilon gains nothing, so epsilon >= 0 need not be stated.
    """
    w, f = linear_model(X)
    epsilon = cp.Variable(name="epsilon")
    xi, xi_star = cp.Variable(len(y), name="xi"), cp.Variable(len(y), name="xi_star")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + total(C, nu * epsilon + xi + xi_star))
    tube = {"above": y - f <= epsilon + xi, "below": f - y <= epsilon + xi_star}
    return Program(objective, {**tube, "slack": xi >= 0, "slack_star": xi_star >= 0}, alpha=list(tube))


def nu_svr_dual(K: KernelMatrix, y: np.ndarray, *, C: Cost, nu: float) -> Program:
    """Build the dual. With beta = alpha - alpha*, and n rows::

    maximise    y' beta - (1/2) beta' K beta
    subject to  0 <= alpha <= C                 "lower", "upper"
                0 <= alpha* <= C                "lower_star", "upper_star"
                sum(beta) = 0                   "balance" (its multiplier is b)
                sum(alpha + alpha*) = nu n C    "total" (its multiplier is epsilon)
    """
    alpha, alpha_star = cp.Variable(len(y), name="alpha"), cp.Variable(len(y), name="alpha_star")
    beta = alpha - alpha_star
    objective = cp.Maximize(y @ beta - squared_norm(K, beta) / 2)
    box = {
        "lower": alpha >= 0,
        "upper": alpha <= C,
        "lower_star": alpha_star >= 0,
        "upper_star": alpha_star <= C,
    }
    sums = {
        "balance": cp.sum(beta) == 0,
        "total": cp.sum(alpha + alpha_star) == nu * np.full(len(y), C).sum(),
    }
    return Program(objective, box | sums, alpha=["alpha", "alpha_star"])
