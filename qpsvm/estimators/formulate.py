"""An estimator's optimisation problem, as a CVXPY program."""

from typing import Any

from qpsvm.estimators.foreign import as_ours
from qpsvm.formulations import Program
from qpsvm.formulations.mapping import FORMS, program_for
from qpsvm.runtime.checks import check_choice


def formulate(
    estimator: Any,
    X: Any,
    y: Any = None,
    form: str = "primal",
    *,
    sample_weight: Any = None,
    subproblem: int | None = None,
) -> Program:
    """The program that fitting `estimator` to X and y solves, in textbook units: nothing centred or scaled.

    Parameters
    ----------
    estimator
        One of qpsvm's, or scikit-learn's SVC or SVR. It is not fitted or changed.
    form
        "primal" or "dual". A kernel's primal is the linear primal on a factor K = ΦΦᵀ.
    sample_weight
        Multiplies each row's C. Rows of weight 0 are left out of the program.
    subproblem
        With more than two classes, which binary problem, in the order of `intercept_`.

    Labels become −1 and +1, with +1 for `classes_[1]`; with more classes, for the first of a pair.
    """
    check_choice("form", form, FORMS)
    plan = as_ours(estimator).plan(X, y, sample_weight)
    count = len(plan.subproblems)
    if subproblem is None and count == 1:
        subproblem = 0
    if subproblem is None or subproblem not in range(count):
        names = ", ".join(
            f"{k} ({part.name or 'the only one'})" for k, part in enumerate(plan.subproblems[:6])
        )
        raise ValueError(
            f"subproblem={subproblem!r} does not name one program: this fit has {count}. "
            f"Choose from {names}{', ...' if count > 6 else ''}."
        )
    return program_for(plan.problem(int(subproblem)), form)
