"""Two smooth losses to compare with the hinge. Neither is ever zero, so every row is a support vector.

They are not quadratic programs: `Program.solve` solves them on Clarabel's exponential cone.
"""

import cvxpy as cp
import numpy as np

from qpsvm.formulations.program import Program
from qpsvm.formulations.terms import Cost, linear_model, total
from qpsvm.kernels.rows import Rows


def logistic_primal(X: Rows, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build logistic regression, for labels y = ±1::

    minimise    (1/2) |w|^2 + C sum(log(1 + exp(-m)))
    subject to  m = y (X w + b)         "margin" (its multipliers are alpha = C / (1 + exp(m)))
    """
    w, f = linear_model(X, fit_intercept)
    m = cp.Variable(len(y), name="m")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + total(C, cp.logistic(-m)))
    return Program(objective, {"margin": m == cp.multiply(y, f)}, alpha=["margin"])


def exponential_primal(X: Rows, y: np.ndarray, *, C: Cost, fit_intercept: bool = True) -> Program:
    """Build the classifier with AdaBoost's loss, for labels y = ±1::

    minimise    (1/2) |w|^2 + C sum(exp(-m))
    subject to  m = y (X w + b)         "margin" (its multipliers are alpha = C exp(-m))
    """
    w, f = linear_model(X, fit_intercept)
    m = cp.Variable(len(y), name="m")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + total(C, cp.exp(-m)))
    return Program(objective, {"margin": m == cp.multiply(y, f)}, alpha=["margin"])
