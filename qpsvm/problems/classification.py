"""Two classes, y = ±1, with the constraints y f(x) ≥ 1 − ξ."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpsvm.problems.base import Problem
from qpsvm.problems.losses import Hinge, Loss


@dataclass(frozen=True, eq=False)
class Classification(Problem):
    """Minimise ½‖w‖² + Σ loss(1 − y f(x)), where row i costs C[i]."""

    y: np.ndarray
    C: np.ndarray
    loss_type: type[Loss] = Hinge
    fit_intercept: bool = True

    @cached_property
    def loss(self) -> Loss:
        return self.loss_type(self.C)

    @property
    def signs(self) -> np.ndarray:
        return self.y

    @property
    def totals(self) -> tuple[float, ...]:
        return (0.0,) if self.fit_intercept else ()

    @cached_property
    def targets(self) -> np.ndarray:
        return np.ones(len(self.y))

    def shortfall(self, decision: np.ndarray, level: float) -> np.ndarray:
        return 1 - self.y * decision


class HardMargin(Classification):
    """Minimise ½‖w‖² subject to y f(x) ≥ 1. Every C[i] is infinite."""

    def primal(self, norm2: float, shortfall: np.ndarray, intercept: float, level: float) -> float:
        # Any f that separates the classes is feasible once divided by its smallest margin m.
        m = float(1 - shortfall.max())
        return norm2 / 2 / m / m if m > 0 else math.inf

    def shift_intervals(self, scores: np.ndarray) -> list[tuple[float, float]]:
        middle = -float(scores[self.y > 0].min() + scores[self.y < 0].max()) / 2
        return [(middle, middle)] if self.fit_intercept else []


class L1Classification(Classification):
    """Minimise ‖w‖₁ + Σ loss(1 − y f(x)), with a linear kernel.

    Its dual keeps ‖Xᵀ(y α)‖∞ ≤ 1 where the others pay ½‖w‖², so it is not a standard dual, and w
    is not a sum of the rows. `primal` and `dual` take norm2 = 0, and the certificate adds ‖w‖₁.
    """
