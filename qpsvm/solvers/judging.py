"""A solver's own answer, judged as it stands and then made exact."""

from dataclasses import replace

import numpy as np

from qpsvm.certificate import certify, project
from qpsvm.kernels.linear_gram import LinearGram
from qpsvm.problems import Classification, Hinge, L1Classification, Problem, Solution
from qpsvm.solvers.exact import better, make_exact
from qpsvm.solvers.options import Answer, SolverOptions


def judged(problem: Problem, answer: Answer, solver: str, tol: float) -> Solution:
    """A solver's own answer with its certificate."""
    solution = certify(problem, answer.alpha, coef=answer.coef, weights=answer.weights, tol=tol)
    solution = _stretched(problem, solution, tol)
    gap = solution.certificate.gap
    return replace(
        solution, solver=solver, iterations=answer.iterations, solver_gap=gap, ending=answer.ending
    )


def refined(problem: Problem, own: Solution, options: SolverOptions) -> Solution:
    """The exact solution, reached from a solver's own. An L1 or a non-convex one is returned as it is."""
    if isinstance(problem, L1Classification) or problem.gram.spectrum.convexity == "indefinite":
        return own
    dual = problem.standard_dual()
    z = problem.signs * _on_bounds(problem, own, dual.diagonal)
    scores = problem.gram.apply(dual.coefficients(z))
    exact = make_exact(problem, dual, z, scores, options, weights=own.weights)
    return credited(replace(better(own, exact), ending=exact.ending), own, exact.refinement_steps)


def credited(solution: Solution, own: Solution, steps: int) -> Solution:
    """`solution` with the record of the solver that it started from, and the steps taken since."""
    return replace(
        solution,
        solver=own.solver,
        iterations=own.iterations,
        solver_gap=own.solver_gap,
        refinement_steps=steps,
    )


def _on_bounds(problem: Problem, own: Solution, curvature: np.ndarray) -> np.ndarray:
    """Feasible multipliers near a solver's, with those on a bound that its own gradient pushes there."""
    loss = problem.loss
    push = problem.shortfall(own.decision, own.level) - loss.ridge * own.alpha
    wish = own.alpha + push / np.maximum(curvature, 1e-150)  # where each would go if it could move alone
    snapped = np.where(wish <= loss.lower, loss.lower, np.where(wish >= loss.upper, loss.upper, own.alpha))
    return project(problem, snapped)


def _stretched(problem: Problem, solution: Solution, tol: float) -> Solution:
    """The model scaled to a smallest margin just above 1, if better: a large C magnifies shortfalls."""
    if (
        not isinstance(problem, Classification)
        or problem.loss_type is not Hinge
        or solution.certificate.optimal
    ):
        return solution
    smallest = float((problem.y * solution.decision).min())
    if not 0.5 < smallest < 1 or isinstance(problem, L1Classification):
        return solution
    factor = (1 + 1e-12) / smallest
    if isinstance(problem.gram, LinearGram):
        assert solution.weights is not None
        return better(
            solution, certify(problem, factor * solution.alpha, weights=factor * solution.weights, tol=tol)
        )
    return better(solution, certify(problem, factor * solution.alpha, coef=factor * solution.coef, tol=tol))
