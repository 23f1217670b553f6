"""A CVXPY problem whose parts have names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from qpsvm.formulations.outcome import Outcome, solve_and_judge


class Program:
    """One optimisation problem, to read, to solve or to vary.

    `program["w"]` is the variable or constraint of that name.

    Attributes
    ----------
    problem
        The `cvxpy.Problem`, which any solver that CVXPY knows can be given.
    variables, constraints
        Dictionaries by name.
    """

    def __init__(
        self,
        objective: cp.Minimize | cp.Maximize,
        constraints: Mapping[str, cp.Constraint],
        alpha: Sequence[str] = ("alpha",),
    ) -> None:
        """`alpha` names the variables that are α, or in a primal the constraints whose multipliers are."""
        self.constraints = dict(constraints)
        self.problem = cp.Problem(objective, list(constraints.values()))
        self.variables = {variable.name(): variable for variable in self.problem.variables()}
        self._alpha = tuple(alpha)

    def __getitem__(self, name: str) -> Any:
        parts = self.variables | self.constraints
        if name not in parts:
            raise KeyError(f"{name!r} is not part of this program. Choose from {', '.join(parts)}.")
        return parts[name]

    def value(self, name: str) -> np.ndarray:
        """A variable's value or a constraint's multiplier, after any solver has solved `problem`."""
        value = self[name].value if name in self.variables else self[name].dual_value
        if value is None:
            raise ValueError(f"{name!r} has no value yet. Solve the program first.")
        return np.array(value, dtype=float)

    @property
    def objective(self) -> float:
        """The objective at the variables' present values."""
        value: Any = self.problem.objective.value
        if value is None:
            raise ValueError("The objective has no value yet. Solve the program first.")
        return float(value)

    @property
    def alpha(self) -> np.ndarray:
        """The multipliers α, read from either form. In regression α* follows α."""
        return np.concatenate([self.value(name) for name in self._alpha])

    def with_constraints(self, *unnamed: cp.Constraint | Iterable[cp.Constraint], **named: Any) -> "Program":
        """A new program with these CVXPY constraints too, such as `positive=program["w"] >= 0`.

        Unnamed ones are called "extra_1", "extra_2" and so on.
        """
        if taken := named.keys() & (self.variables | self.constraints).keys():
            raise ValueError(f"The program already has a part called {min(taken)!r}. Choose another name.")
        constraints = self.constraints | named
        number = 0
        for given in unnamed:
            for constraint in given if isinstance(given, list | tuple) else [given]:
                while f"extra_{(number := number + 1)}" in constraints:
                    pass
                constraints[f"extra_{number}"] = constraint
        for name, constraint in constraints.items():
            if not isinstance(constraint, cp.Constraint):
                raise TypeError(
                    f"{name} is a {type(constraint).__name__}, not a CVXPY constraint. Build it from the "
                    'program\'s variables, as in program["w"] >= 0.'
                )
            if not constraint.is_dcp():
                raise ValueError(
                    f"The constraint {name} is not convex by CVXPY's rules. Use affine == affine, or "
                    "convex <= concave."
                )
            for variable in constraint.variables():
                if self.variables.get(variable.name(), variable) is not variable:
                    raise ValueError(
                        f"The constraint {name} uses a {variable.name()!r} that is not this program's. "
                        f"Take it from the same program, as program[{variable.name()!r}]."
                    )
        return Program(self.problem.objective, constraints, self._alpha)

    def solve(self, tol: float = 1e-6, **settings: Any) -> Outcome:
        """Solve the program as it stands, by Clarabel with these settings. Nothing is refined.

        The outcome is `optimal` if its own relative residuals are within `tol`, and warns if not.
        """
        residuals = solve_and_judge(self.problem, **settings)
        values = {name: self.value(name) for name in self.variables}
        # CVXPY gives some cones' multipliers in pieces, which are passed on as they are.
        multipliers = {name: constraint.dual_value for name, constraint in self.constraints.items()}
        return Outcome.judged(self.objective, values, multipliers, residuals, tol)

    def __repr__(self) -> str:
        def listing(parts: Mapping[str, Any]) -> str:
            return ", ".join(f"{name}[{part.size}]" if part.shape else name for name, part in parts.items())

        sense = "minimise" if isinstance(self.problem.objective, cp.Minimize) else "maximise"
        constraints = listing(self.constraints) or "nothing"
        return f"<Program: {sense} over {listing(self.variables)}; subject to {constraints}>"
