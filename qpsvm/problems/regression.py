"""Real targets y."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpsvm.problems.base import Problem
from qpsvm.problems.losses import Hinge, LeastSquares, Loss


@dataclass(frozen=True, eq=False)
class Regression(Problem):
    """Minimise ½‖w‖² + Σ loss(y − f(x) − ε) + Σ loss(f(x) − y − ε), where row i costs C[i].

    The multipliers are α (targets above the tube) for every row, and then α* (below it).
    """

    y: np.ndarray
    C: np.ndarray
    epsilon: float = 0.0
    loss_type: type[Loss] = Hinge
    fit_intercept: bool = True

    @cached_property
    def loss(self) -> Loss:
        return self.loss_type(self.C[self.rows])

    @cached_property
    def signs(self) -> np.ndarray:
        return np.repeat([1.0, -1.0], len(self.y))

    @property
    def totals(self) -> tuple[float, ...]:
        return (0.0,) if self.fit_intercept else ()

    @cached_property
    def _centred_y(self) -> np.ndarray:
        # Coefficients that sum to zero cancel a constant in y. Taking it out first saves digits.
        return self.y - self.y.mean() if self.fit_intercept else self.y

    @cached_property
    def targets(self) -> np.ndarray:
        return self.signs * self._centred_y[self.rows] - self.epsilon

    def shortfall(self, decision: np.ndarray, level: float) -> np.ndarray:
        return self.signs * (self.y - decision)[self.rows] - (self.epsilon + level)

    def unit(self, intercept: float, level: float) -> float:
        return float(np.abs(self._centred_y).max())


@dataclass(frozen=True, eq=False)
class LeastSquaresRegression(Regression):
    """Minimise ½‖w‖² + ½ Σ C[i] (y − f(x))²: one multiplier per row, of either sign."""

    loss_type: type[Loss] = LeastSquares

    @cached_property
    def signs(self) -> np.ndarray:
        return np.ones(len(self.y))
