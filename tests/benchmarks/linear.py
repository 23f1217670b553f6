"""The linear models against LIBLINEAR: python -m tests.benchmarks.linear DATA_FOLDER

LIBLINEAR penalises its intercept, so it is judged on that problem: its `tol` is lowered until its
objective is within 1e-6 of the certified optimum. It gets its faster input and its faster solver.
"""

import sys
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import scipy.sparse as sp
import sklearn.svm

import qpsvm
from tests.benchmarks import referee
from tests.benchmarks.cases import LINEAR_SUITE, build
from tests.benchmarks.timing import median_seconds


def liblinear(case, X, dual):
    """Its time at the loosest `tol` that is accurate enough, and the gap there."""
    with_ones = np.column_stack([case.X, np.ones(len(case.y))])
    exact = getattr(qpsvm, case.model)(**case.params, fit_intercept=False).fit(with_ones, case.y)
    y = np.where(case.y > 0, 1.0, -1.0) if case.model == "LinearSVC" else case.y
    coef = np.bincount(exact.support_, exact.dual_coef_[0], len(y))
    for tol in 10.0 ** -np.arange(0, 12, 0.5):
        model = getattr(sklearn.svm, case.model)(
            **case.params, tol=tol, dual=dual, max_iter=10**6, random_state=0
        )
        w = np.append(model.fit(X, case.y).coef_, model.intercept_)
        primal, lower = referee.objectives(case.model, exact.get_params(), with_ones, y, coef, 0.0, w)
        if primal - lower <= 1e-6 * primal:
            break
    return median_seconds(model.fit, X, case.y), (primal - lower) / primal


def main(folder):
    warnings.simplefilter("ignore")
    print("| Case | Fit, ms | LIBLINEAR | Ratio | Our gap | Its gap |\n|---|---|---|---|---|---|")
    ratios = []
    for case in build(folder, LINEAR_SUITE):
        # LIBLINEAR works on sparse rows, so it gets them, and so do we where the data is sparse.
        rows = sp.csr_matrix(case.X)
        model = getattr(qpsvm, case.model)(**case.params)
        ours = median_seconds(model.fit, rows if rows.nnz < case.X.size / 2 else case.X, case.y)
        solvers = [False, True] if case.params["loss"].startswith("squared") else [True]
        theirs, gap = min(liblinear(case, rows, dual) for dual in solvers)
        ratios.append(theirs / ours)
        print(
            f"| {case.name} | {1000 * ours:.1f} | {1000 * theirs:.1f} | {ratios[-1]:.1f}× "
            f"| {referee.gap(model, case.X, case.y):.0e} | {gap:.0e} |",
            flush=True,
        )
    print(f"| **Geometric mean** | | | **{geometric_mean(ratios):.1f}×** | | |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
