"""Each SVM as data, settings and two objectives. Nothing here solves anything."""

from qpsvm.problems.base import Problem
from qpsvm.problems.classification import Classification, HardMargin, L1Classification
from qpsvm.problems.errors import IndefiniteKernelError, NotSeparableError
from qpsvm.problems.losses import Hinge, LeastSquares, Loss, SquaredHinge
from qpsvm.problems.nu import NuClassification, NuRegression, OneClass
from qpsvm.problems.regression import LeastSquaresRegression, Regression
from qpsvm.problems.solution import Certificate, Solution

__all__ = [
    "Certificate",
    "Classification",
    "HardMargin",
    "Hinge",
    "IndefiniteKernelError",
    "L1Classification",
    "LeastSquares",
    "LeastSquaresRegression",
    "Loss",
    "NotSeparableError",
    "NuClassification",
    "NuRegression",
    "OneClass",
    "Problem",
    "Regression",
    "Solution",
    "SquaredHinge",
]
