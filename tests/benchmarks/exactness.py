"""The exactness suite: python -m tests.benchmarks.exactness DATA_FOLDER [SOLVER ...]"""

import sys
import time
import warnings
from pathlib import Path

import qpsvm
from tests.benchmarks import referee
from tests.benchmarks.cases import exactness_suite


def fit(case, **settings):
    with warnings.catch_warnings(action="ignore"):
        return getattr(qpsvm, case.model)(**case.params, **settings).fit(case.X, case.y)


def main(folder, solvers):
    cases = list(exactness_suite(folder))
    mild = [case for case in cases if "std" in case.name and case.params["C"] <= 1]
    print("| Solver | Gap ≤ 1e-9 | Gap ≤ 1e-6 | `optimal` | False claims | Unrefined ≤ 1e-6 | Seconds |")
    print("|---|---|---|---|---|---|---|")
    for solver in solvers:
        fit(cases[-1], solver=solver)
        start = time.perf_counter()
        models = [fit(case, solver=solver) for case in cases]
        seconds = time.perf_counter() - start
        gaps = [referee.gap(model, case.X, case.y) for model, case in zip(models, cases, strict=True)]
        claims = [model.certificate_.optimal for model in models]
        false = sum(claim and gap > 1e-8 for claim, gap in zip(claims, gaps, strict=True))
        own = [referee.gap(fit(case, solver=solver, refine=False), case.X, case.y) for case in mild]
        print(
            f"| `{solver}` | {sum(gap <= 1e-9 for gap in gaps)} | {sum(gap <= 1e-6 for gap in gaps)} "
            f"| {sum(claims)} | {false} | {sum(gap <= 1e-6 for gap in own)} of {len(mild)} | {seconds:.2f} |"
        )
        for case, model, gap in zip(cases, models, gaps, strict=True):
            if gap > 1e-9 or not model.certificate_.optimal:
                print(f"{case.name}: referee {gap:.1e}, {model.certificate_}", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["smo", "osqp-dual", "osqp-primal"])
