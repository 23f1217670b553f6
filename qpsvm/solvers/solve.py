"""The one way from a problem to a certified solution."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.certificate import certify, project
from qpsvm.kernels.cache import KernelCache
from qpsvm.kernels.linear_gram import LinearGram
from qpsvm.problems import (
    Classification,
    HardMargin,
    Hinge,
    IndefiniteKernelError,
    L1Classification,
    LeastSquares,
    Problem,
    Solution,
)
from qpsvm.problems.standard_dual import StandardDual
from qpsvm.solvers.coordinates import descend_coordinates, suits_coordinates
from qpsvm.solvers.exact import better, is_exact, largest_block, make_exact, reached
from qpsvm.solvers.newton import newton, suits_newton
from qpsvm.solvers.options import Answer, SolverOptions
from qpsvm.solvers.rescue import rescued
from qpsvm.solvers.separability import require_separable
from qpsvm.solvers.smo import Smo

HAND_OVER = 3e-4  # the KKT violation at which SMO has all but found the support vectors
L1_TOLERANCE = 1e-7  # L1 models have no refinement

Report = Callable[[float], None]


def _quiet(violation: float) -> None:
    pass


def solve(
    problem: Problem,
    options: SolverOptions,
    start: np.ndarray | None = None,
    cache: KernelCache | None = None,
    report: Report = _quiet,
) -> Solution:
    """Solve and certify. A solution that misses `tol` is returned all the same, and says so.

    `start` is a guess at the multipliers, and need not be feasible. `cache` may be shared by problems
    on the same Gram. `report` is told the KKT violation from time to time.
    """
    by_osqp = options.solver.startswith("osqp")
    if by_osqp:
        from qpsvm.solvers.osqp import check_solvable  # CVXPY is slow to import

        check_solvable(problem)
    if isinstance(problem, L1Classification):
        return _solve_l1(problem, options)
    eigenvalue = problem.gram.spectrum.smallest_eigenvalue
    if eigenvalue is not None and np.isinf(problem.loss.upper).any():
        raise IndefiniteKernelError(
            eigenvalue,
            "With unbounded multipliers it may have no minimum at all. "
            "Use another kernel, or the hinge loss with a finite C.",
        )
    if isinstance(problem, HardMargin):
        decisive = SolverOptions(cache_size=options.cache_size)
        found = require_separable(problem, lambda hulls: solve(hulls, decisive, report=report))
        start = found if start is None and options.refine else start

    if by_osqp:
        from qpsvm.solvers.osqp import solve_by_osqp

        answer = solve_by_osqp(problem, options.solver.removeprefix("osqp-"), options)
        solution = judged(problem, answer, options.solver, options.tol)
        solution = refined(problem, solution, options) if options.refine else solution
    else:
        solution = _solve_standard_dual(problem, options, start, cache, report)
    if options.refine and options.max_iter < 0 and not solution.certificate.optimal:
        return rescued(
            problem,
            solution,
            options,
            lambda easier, start: solve(easier, replace(options, solver="auto"), start),
        )
    return solution


def _solve_standard_dual(
    problem: Problem,
    options: SolverOptions,
    start: np.ndarray | None,
    cache: KernelCache | None,
    report: Report,
) -> Solution:
    dual = problem.standard_dual()
    z = dual.start if start is None else problem.signs * project(problem, start)
    if (
        options.solver == "auto"
        and not isinstance(problem, HardMargin)
        and (suits_newton(dual) or suits_coordinates(dual))
    ):
        return _solve_in_weights(problem, dual, z, options)
    if (
        options.solver == "auto"
        and isinstance(problem.loss, LeastSquares)
        and len(z) <= largest_block(options)
    ):
        # No variable has a bound, so refinement's first step is the direct solve.
        solution = make_exact(
            problem, dual, dual.start, np.zeros(len(problem.gram)), replace(options, max_iter=-1)
        )
        return replace(solution, solver="direct", iterations=1, solver_gap=solution.certificate.gap)
    return _solve_by_smo(
        problem, dual, z, options, cache or KernelCache(problem.gram, options.cache_size), report
    )


def judged(problem: Problem, answer: Answer, solver: str, tol: float) -> Solution:
    """A solver's own answer with its certificate."""
    solution = certify(problem, answer.alpha, coef=answer.coef, weights=answer.weights, tol=tol)
    solution = _stretched(problem, solution, tol)
    gap = solution.certificate.gap
    return replace(
        solution, solver=solver, iterations=answer.iterations, solver_gap=gap, ending=answer.ending
    )


def refined(problem: Problem, own: Solution, options: SolverOptions) -> Solution:
    """The exact solution, reached from a solver's own. L1 models are returned as they are."""
    if isinstance(problem, L1Classification) or problem.gram.spectrum.convexity == "indefinite":
        return own
    dual = problem.standard_dual()
    z = problem.signs * _on_bounds(problem, own, dual.diagonal)
    scores = problem.gram.apply(dual.coefficients(z))
    exact = make_exact(problem, dual, z, scores, options, weights=own.weights)
    history: dict[str, Any] = {
        "solver": own.solver,
        "iterations": own.iterations,
        "solver_gap": own.solver_gap,
    }
    return replace(
        better(own, exact), **history, refinement_steps=exact.refinement_steps, ending=exact.ending
    )


def _on_bounds(problem: Problem, own: Solution, curvature: np.ndarray) -> np.ndarray:
    """Feasible multipliers near a solver's, with those on a bound that its own gradient pushes there."""
    loss = problem.loss
    push = (problem.shortfall(own.decision, own.level) - loss.ridge * own.alpha) / np.maximum(
        curvature, 1e-150
    )
    wish = own.alpha + push
    return project(
        problem, np.where(wish <= loss.lower, loss.lower, np.where(wish >= loss.upper, loss.upper, own.alpha))
    )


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


def _solve_by_smo(
    problem: Problem,
    dual: StandardDual,
    z: np.ndarray,
    options: SolverOptions,
    cache: KernelCache,
    report: Report,
) -> Solution:
    limit = options.max_iter if options.max_iter >= 0 else max(3_000_000, 300 * len(z))
    iterations = 0
    if options.refine and problem.gram.spectrum.convexity != "indefinite":
        room = 0.75 * largest_block(options)

        def worth(n_free: int) -> float:
            """The iterations after which SMO is crawling: refinement would have finished by then."""
            return min(limit, 4 * len(z) + n_free * (n_free / 4 + len(z) / 20)) if n_free <= room else limit

        smo = Smo(dual, cache, z, single=True, shrinking=options.shrinking, report=report)
        smo.run(HAND_OVER, worth)
        z, iterations = smo.z, smo.iterations
        if smo.state.n_free <= room:
            if smo.state.n_free > room / 2:  # refinement's block needs the cache's share of memory
                cache.clear()
            exact = make_exact(problem, dual, z, smo.scores, options, after_smo=True, report=report)
            return replace(exact, solver="smo", iterations=iterations, solver_gap=_running_gap(problem, smo))

    # SMO alone, in float64: tighten its tolerance until the certificate is content.
    smo = Smo(dual, cache, z, shrinking=options.shrinking, report=report)
    smo.iterations, tolerance = iterations, min(options.tol * 10, 1e-6)
    while True:
        ending = smo.run(tolerance, lambda n_free: limit)
        answer = Answer(problem.signs * smo.z, iterations=smo.iterations, ending=ending)
        solution = judged(problem, answer, "smo", options.tol)
        if reached(solution.certificate, options.tol):
            return replace(solution, ending="converged")
        if ending != "converged" or tolerance < 1e-15:
            return solution
        tolerance /= 100


def _running_gap(problem: Problem, smo: Smo) -> float:
    """The gap by SMO's own running sums: a record of where it stopped, and no proof of anything."""
    alpha = problem.signs * smo.z
    norm2 = float(smo.z @ smo.scores[problem.rows])
    intercept, level, _ = problem.best_offsets(smo.scores)
    primal = problem.primal(norm2, problem.shortfall(smo.scores + intercept, level), intercept, level)
    dual = problem.dual(norm2, alpha)
    return abs(primal - dual) / (max(abs(primal), abs(dual)) or 1.0) if math.isfinite(primal) else math.inf


def _solve_in_weights(
    problem: Problem, dual: StandardDual, z: np.ndarray, options: SolverOptions
) -> Solution:
    """By one of the two solvers that keep w and never form K."""
    name, method = ("newton", newton) if suits_newton(dual) else ("coordinates", descend_coordinates)
    point, steps = method(dual, z, options.max_iter if options.max_iter >= 0 else 2000)
    own = judged(problem, Answer(problem.signs * point.z, point.weights, iterations=steps), name, options.tol)
    large = np.count_nonzero(dual.free(point.z)) > 1000  # too dear to refine what is already proved
    if not options.refine or is_exact(problem, own, options.tol) or (own.certificate.optimal and large):
        return own
    return refined(problem, own, options)


def _solve_l1(problem: L1Classification, options: SolverOptions) -> Solution:
    if options.solver == "smo":
        raise ValueError(
            'solver="smo" cannot fit penalty="l1": its dual has one constraint per feature, so no pair of '
            'multipliers can move alone. Use solver="auto".'
        )
    if options.solver == "auto":
        from qpsvm.solvers.conic import solve_by_conic

        answer, name = (
            solve_by_conic(problem, "primal", options),
            "highs" if problem.loss_type is Hinge else "clarabel",
        )
    else:
        from qpsvm.solvers.osqp import solve_by_osqp

        answer, name = solve_by_osqp(problem, options.solver.removeprefix("osqp-"), options), options.solver
    return judged(problem, answer, name, max(options.tol, L1_TOLERANCE))
