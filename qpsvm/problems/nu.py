"""Models whose margin or tube is a variable, in LIBSVM's scaling. N is the sum of the rows' weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpsvm.problems.base import Problem
from qpsvm.problems.losses import Hinge, Loss
from qpsvm.problems.regression import Regression


@dataclass(frozen=True, eq=False)
class NuClassification(Problem):
    """Minimise ½‖w‖² − νN ρ + Σ weights ξ subject to y f(x) ≥ ρ − ξ. The level is ρ."""

    y: np.ndarray
    weights: np.ndarray
    nu: float

    def __post_init__(self) -> None:
        smaller, total = (
            min(self.weights[self.y > 0].sum(), self.weights[self.y < 0].sum()),
            self.weights.sum(),
        )
        if self.nu * total / 2 > smaller * (1 + 1e-14):
            what = "rows" if (self.weights == 1).all() else "in weight"
            raise ValueError(
                f"nu={self.nu} is infeasible: the smaller class has {smaller:g} of {total:g} {what}, so nu "
                f"can be at most 2 * {smaller:g} / {total:g} = {2 * smaller / total:.15g}. Lower nu, or use "
                "SVC, which accepts any C > 0."
            )

    @cached_property
    def loss(self) -> Loss:
        return Hinge(self.weights)

    @property
    def signs(self) -> np.ndarray:
        return self.y

    @cached_property
    def totals(self) -> tuple[float, ...]:
        half = float(self.nu * self.weights.sum() / 2)
        return half, -half

    def shortfall(self, decision: np.ndarray, level: float) -> np.ndarray:
        return level - self.y * decision

    def offset_cost(self, intercept: float, level: float) -> float:
        return -2 * self.totals[0] * level

    def level(self, up_shift: float, down_shift: float) -> float:
        return (down_shift - up_shift) / 2

    def unit(self, intercept: float, level: float) -> float:
        return abs(level)


@dataclass(frozen=True, eq=False)
class NuRegression(Regression):
    """Minimise ½‖w‖² + ν ε Σ C[i] + Σ C[i] (ξ + ξ*). The level is the tube's half-width ε."""

    nu: float = 0.5

    @cached_property
    def totals(self) -> tuple[float, ...]:
        half = float(self.nu * self.C.sum() / 2)
        return half, -half

    def offset_cost(self, intercept: float, level: float) -> float:
        return 2 * self.totals[0] * level

    def level(self, up_shift: float, down_shift: float) -> float:
        return (up_shift - down_shift) / 2


@dataclass(frozen=True, eq=False)
class OneClass(Problem):
    """Minimise ½‖w‖² − νN ρ + Σ weights ξ subject to w·φ(x) ≥ ρ − ξ. The intercept is b = −ρ."""

    weights: np.ndarray
    nu: float

    @cached_property
    def loss(self) -> Loss:
        return Hinge(self.weights)

    @cached_property
    def signs(self) -> np.ndarray:
        return np.ones(len(self.weights))

    @cached_property
    def totals(self) -> tuple[float, ...]:
        return (float(self.nu * self.weights.sum()),)

    def shortfall(self, decision: np.ndarray, level: float) -> np.ndarray:
        return -decision

    def offset_cost(self, intercept: float, level: float) -> float:
        return self.totals[0] * intercept

    def unit(self, intercept: float, level: float) -> float:
        return abs(intercept)
