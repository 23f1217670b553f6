"""Fit and predict against the peers: python -m tests.benchmarks.speed DATA_FOLDER [--untuned] [--only 0 3]

Each library runs in a process of its own, one after the other, at its defaults.
"""

import argparse
import importlib
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import scipy.sparse as sp

from tests.benchmarks import referee
from tests.benchmarks.cases import SPEED_SUITE, build, untuned_cases
from tests.benchmarks.timing import median_seconds

LIBRARIES = {"qpsvm": "qpsvm", "scikit-learn": "sklearn.svm", "intelex": "sklearnex.svm"}


def measure(module, case):
    """Seconds to fit, to predict 5,000 rows and to predict one, each on its faster input; and the gap."""
    warnings.simplefilter("ignore")
    estimator = getattr(importlib.import_module(module), case.model, None)
    if estimator is None:
        return {}
    forms = [case.X]
    if module != "qpsvm" and np.count_nonzero(case.X) < case.X.size / 2:
        forms.append(sp.csr_matrix(case.X))
    sample = np.random.default_rng(1).integers(len(case.y), size=5000)
    times = []
    for X in forms:
        model, many, one = estimator(**case.params), X[sample], X[:1]
        jobs = ((model.fit, X, case.y), (model.predict, many), (model.predict, one))
        times.append([median_seconds(*job) for job in jobs])
    found = dict(zip(("fit", "many", "one"), np.min(times, axis=0), strict=True))
    if module == "qpsvm":
        found["pass"] = one_pass(model, case)
    return found | {"gap": referee.gap(model, case.X, case.y)}


def one_pass(model, case):
    """Seconds for the float64 kernel values between rows and support vectors, which any proof needs."""
    from qpsvm.runtime.threads import parallel_map, using_threads

    problems = model.plan(case.X, case.y).problems
    coefs = [
        problem.coefficients(part.alpha.ravel())
        for problem, part in zip(problems, model.fit_.parts, strict=True)
    ]
    with using_threads(None):
        return median_seconds(parallel_map, lambda k: problems[k].gram.apply(coefs[k]), range(len(problems)))


def main(cases):
    print(
        "| Case | Fit, ms | scikit-learn | intelex | Ratio | Our gap | Peer's gap | Passes "
        "| Predict 5,000 | Predict 1 |"
    )
    print("|---|---|---|---|---|---|---|---|---|---|")
    ratios = []
    context = multiprocessing.get_context("spawn")
    pools = [ProcessPoolExecutor(1, context) for _ in LIBRARIES]
    for case in cases:
        ours, *peers = (
            pool.submit(measure, module, case).result()
            for pool, module in zip(pools, LIBRARIES.values(), strict=True)
        )
        present = [peer for peer in peers if peer]
        fit, many, one = (min(peer[job] for peer in present) / ours[job] for job in ("fit", "many", "one"))
        ratios.append((fit, many, one))
        times = " | ".join(f"{1000 * side['fit']:,.1f}" if side else "none" for side in (ours, *peers))
        faster = min(present, key=lambda peer: peer["fit"])
        print(
            f"| {case.name} | {times} | {fit:.1f}× | {ours['gap']:.0e} | {faster['gap']:.0e} "
            f"| {ours['fit'] / ours['pass']:.0f} | {many:.1f}× | {one:.1f}× |",
            flush=True,
        )
    fit, many, one = map(geometric_mean, zip(*ratios, strict=True))
    print(f"| **Geometric mean** | | | | **{fit:.1f}×** | | | | **{many:.1f}×** | **{one:.1f}×** |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--untuned", action="store_true", help="other data than the suite's")
    parser.add_argument("--only", type=int, nargs="+", help="positions of the cases to run")
    arguments = parser.parse_args()
    chosen = untuned_cases(arguments.folder) if arguments.untuned else build(arguments.folder, SPEED_SUITE)
    main(case for place, case in enumerate(chosen) if not arguments.only or place in arguments.only)
