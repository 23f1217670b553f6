"""Candidates fitted one at a time by the ordinary solver, each starting from the solution before."""

import copy
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qpsvm.estimators.plan import Plan
from qpsvm.estimators.training import Fit, train
from qpsvm.evaluation.answers import Answers
from qpsvm.evaluation.setups import Setup
from qpsvm.kernels.gram import PrecomputedGram
from qpsvm.kernels.rows import Rows


class Starts:
    """The last multipliers of each subproblem, by row of the whole data, to start the next split from."""

    def __init__(self, n: int) -> None:
        self.n = n
        self.alpha: dict[str, np.ndarray] = {}
        self.fit: Fit | None = None

    def keep(self, name: str, rows: np.ndarray, alpha: np.ndarray) -> None:
        lines = alpha.reshape(-1, len(rows))
        self.alpha[name] = np.zeros((len(lines), self.n))
        self.alpha[name][:, rows] = lines

    def recall(self, name: str, rows: np.ndarray) -> np.ndarray | None:
        return self.alpha[name][:, rows].ravel() if name in self.alpha else None

    def keep_fit(self, fit: Fit, rows: np.ndarray) -> None:
        self.fit = fit
        for part in fit.parts:
            self.keep(part.name, rows[part.rows], part.alpha)

    def recall_fit(self, plan: Plan, rows: np.ndarray) -> Fit | None:
        """The last fit, as if it had been made on these rows."""
        if self.fit is None or [p.name for p in self.fit.parts] != [p.name for p in plan.subproblems]:
            return None
        parts = [
            replace(
                old,
                rows=new.rows,
                alpha=self.alpha[new.name][:, rows[new.rows]].reshape(*old.alpha.shape[:-1], -1),
            )
            for old, new in zip(self.fit.parts, plan.subproblems, strict=True)
        ]
        return replace(self.fit, parts=tuple(parts), n_rows=len(rows))


def grown(fit: Fit, growth: float) -> Fit:
    """A start for `growth` times the fit's C: multipliers on their bound stay on it."""
    if not any((part.slack > 1e-6).any() for part in fit.parts) or not np.isfinite(growth):
        return fit  # no row falls short, so a larger C changes nothing
    return replace(fit, parts=tuple(replace(part, alpha=growth * part.alpha) for part in fit.parts))


def train_each(
    setup: Setup,
    plan: Plan,
    X: Rows,
    answers: Answers,
    starts: Starts | None,
    rows: np.ndarray,
    gram: PrecomputedGram | None,
    places: np.ndarray,
    tied: Callable[[np.ndarray], np.ndarray],
) -> None:
    """Fill in the missing answers for the rows X. Without `starts`, every fit is made from nothing.

    The plan is on `rows` of the data, which are `places` in `gram`. A fit is also made from nothing if
    any of its values are `tied`.
    """
    options = setup.svm.solver_options()
    plan, shared = copy.copy(plan), copy.copy(plan)
    if starts and gram is not None and plan.shared_gram is not None and not plan.shared_gram.cheap:
        shared.shared_gram = gram.subset(places[plan.subproblems[0].rows])
    previous, last_C = starts.recall_fit(plan, rows) if starts else None, setup.settings[0].get("C", 1)
    for member in np.flatnonzero(np.isnan(answers.gaps[:, 0])).tolist():
        setting = setup.settings[member]
        try:
            plan.make_problem = shared.make_problem = setup.member(setting).problem_maker()
            fit = None
            if starts:
                fit = train(
                    shared, options, previous=previous and grown(previous, setting.get("C", 1) / last_C)
                )
                values = fit.model.decision_values(X)
            if fit is None or not fit.certificate.optimal or tied(values).any():
                fit = train(plan, options)
                values = fit.model.decision_values(X)
        except ValueError:
            continue
        previous, last_C = fit, setting.get("C", 1)
        if starts and member == 0:
            starts.keep_fit(fit, rows)
        answers.values[member], answers.gaps[member] = values, fit.certificate.gap
        if not fit.certificate.optimal:
            answers.shortcomings[member] = max(fit.parts, key=lambda part: len(part.shortcoming)).shortcoming
