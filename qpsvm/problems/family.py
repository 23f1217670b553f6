"""Many problems that differ only in their costs and targets, as in a search or in leave-one-out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qpsvm.kernels.linear_gram import LinearGram
from qpsvm.problems.base import Problem
from qpsvm.problems.classification import Classification
from qpsvm.problems.regression import LeastSquaresRegression, Regression


def has_family(problem: Problem) -> bool:
    """Whether the problem has a finite C, an L2 penalty, and no equality but the intercept's."""
    return type(problem) in (Classification, Regression, LeastSquaresRegression)


@dataclass(frozen=True, eq=False)
class Family:
    """Problems on one kernel matrix, in z = signs α. Constraint j asks for f − offset = wanted[j] at rows[j].

    Member p has line `costs[p]` of `lower`, `upper`, `ridge` and `C`, and line `targets[p]` of `wanted`
    and `tube`. It has no constraints on row `absent[p]`, nor on rows of K that `rows` does not name.
    """

    K: np.ndarray
    rows: np.ndarray
    signs: np.ndarray
    fit_intercept: bool
    is_linear: bool  # then a single fit keeps w itself, which is more exact than a sum over K
    offset: float  # the constant that was taken out of y
    lower: np.ndarray
    upper: np.ndarray
    ridge: np.ndarray
    C: np.ndarray  # of the first constraint
    wanted: np.ndarray
    tube: np.ndarray  # ε; infinite for a classifier
    costs: np.ndarray
    targets: np.ndarray
    absent: np.ndarray

    @staticmethod
    def of(
        K: np.ndarray, rows: np.ndarray, problems: Sequence[Problem], costs: np.ndarray, targets: np.ndarray
    ) -> "Family":
        """Combine the costs and targets of `problems`, which are on the rows `rows` of K."""
        first, signs = problems[0], problems[0].signs
        ends = [
            signs * np.array([getattr(each.loss, end) for each in problems]) for end in ("lower", "upper")
        ]
        at_zero = first.shortfall(np.zeros(len(rows)), 0.0)
        return Family(
            K=K,
            rows=rows[first.rows].astype(np.int64),
            signs=signs,
            fit_intercept=bool(first.totals),
            is_linear=isinstance(first.gram, LinearGram),
            offset=float(signs[0] * (at_zero[0] - first.targets[0])),
            lower=np.minimum(*ends),
            upper=np.maximum(*ends),
            ridge=np.array([each.loss.ridge for each in problems]),
            C=np.array([each.loss.cost[0] for each in problems]),
            wanted=signs * np.array([each.targets for each in problems]),
            tube=np.array([getattr(each, "epsilon", math.inf) for each in problems]),
            costs=np.array(costs, np.int64),
            targets=np.array(targets, np.int64),
            absent=np.full(len(costs), -1, np.int64),
        )

    def __len__(self) -> int:
        return len(self.costs)

    def only(self, members: np.ndarray) -> "Family":
        return replace(
            self, costs=self.costs[members], targets=self.targets[members], absent=self.absent[members]
        )

    def leaving_out(self, member: int, rows: np.ndarray) -> "Family":
        """One member without each of these rows of K in turn."""
        return replace(self.only(np.full(len(rows), member)), absent=rows.astype(np.int64))

    def vectors(self, member: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """One member's lower, upper, ridge and wanted."""
        line = self.costs[member]
        return self.lower[line], self.upper[line], self.ridge[line], self.wanted[self.targets[member]]

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """What compiled loops need of it."""
        return (
            self.rows,
            self.lower,
            self.upper,
            self.ridge,
            self.wanted,
            self.costs,
            self.targets,
            self.absent,
        )
