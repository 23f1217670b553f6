"""The OSQP route: a problem's primal or dual program, solved by OSQP."""

from qpsvm.formulations.mapping import check_dense
from qpsvm.problems import Problem
from qpsvm.solvers.options import Answer, SolverOptions
from qpsvm.solvers.osqp_run import run_osqp
from qpsvm.solvers.scaled_program import ScaledProgram


def solve_by_osqp(problem: Problem, form: str, options: SolverOptions) -> Answer:
    """OSQP's own answer to the "primal" or the "dual" program. Of the options, only `max_iter` counts."""
    check_dense(problem.gram)
    scaled = ScaledProgram(problem, form)
    # A primal's constraints are all in the unit of f already, and equilibrating them only slows OSQP.
    run = run_osqp(scaled.program.problem, options.max_iter, equilibrate=form == "dual")
    return scaled.answer(*run)
