"""solver="osqp-dual" against the dual written by hand in CVXPY, on the exactness suite's settings.

python -m tests.benchmarks.osqp_route DATA_FOLDER [--rows 1000] [--every 1]
"""

import argparse
import warnings
from pathlib import Path
from statistics import geometric_mean

import cvxpy as cp
import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from tests.benchmarks import referee
from tests.benchmarks.cases import exactness_suite
from tests.benchmarks.exactness import fit
from tests.benchmarks.timing import median_seconds


def targets(case):
    return case.y if case.model == "SVR" else np.where(case.y == case.y.max(), 1.0, -1.0)


def by_hand(case):
    """The coefficients and intercept from the textbook dual, at OSQP's defaults. None if it fails."""
    y, C, n = targets(case), case.params["C"], len(case.y)
    K = pairwise_kernels(case.X, metric=case.params["kernel"], filter_params=True, **case.params)
    alpha = cp.Variable(n)
    box = [alpha >= 0, alpha <= C]
    if case.model == "SVC":
        coef = cp.multiply(y, alpha)
        objective = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(np.outer(y, y) * K)) / 2
    else:
        star = cp.Variable(n)
        coef, box = alpha - star, [*box, star >= 0, star <= C]
        tube = case.params["epsilon"] * cp.sum(alpha + star)
        objective = y @ coef - tube - cp.quad_form(coef, cp.psd_wrap(K)) / 2
    balance = cp.sum(coef) == 0
    try:
        with warnings.catch_warnings(action="ignore"):
            cp.Problem(cp.Maximize(objective), [*box, balance]).solve(solver=cp.OSQP)
    except cp.SolverError:
        return None
    return None if coef.value is None else (coef.value, float(balance.dual_value))


def gap_by_hand(case, answer):
    if answer is None:
        return np.inf
    P, D = referee.objectives(case.model, {"degree": 3, **case.params}, case.X, targets(case), *answer)
    return float(abs(P - D) / max(abs(P), abs(D)))


def ours(case):
    return fit(case, solver="osqp-dual")


def timed(solve, case):
    results = []
    return median_seconds(lambda: results.append(solve(case))), results[-1]


def main(folder, rows, every):
    cases = list(exactness_suite(folder, rows))[::every]
    for case in list(exactness_suite(folder, 50))[:16]:
        ours(case), by_hand(case)
    print("| Case | Ours (s) | By hand (s) | Ratio | Our gap | Its gap |\n|---|---|---|---|---|---|")
    ratios = {"linear": [], "poly": [], "rbf": []}
    for case in cases:
        (our_time, model), (its_time, answer) = timed(ours, case), timed(by_hand, case)
        ratios[case.params["kernel"]].append(its_time / our_time)
        print(
            f"| {case.name} | {our_time:.3f} | {its_time:.3f} | {its_time / our_time:.2f} "
            f"| {referee.gap(model, case.X, case.y):.0e} | {gap_by_hand(case, answer):.0e} |",
            flush=True,
        )
    print()
    ratios["all"] = [ratio for some in ratios.values() for ratio in some]
    for name, some in ratios.items():
        if some:
            print(
                f"{name}: geometric mean {geometric_mean(some):.2f}, least {min(some):.2f}, {len(some)} cases"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument(
        "--every", type=int, default=1, help="take every Nth case; an odd N mixes the settings"
    )
    main(**vars(parser.parse_args()))
