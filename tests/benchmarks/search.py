"""Grid search and leave-one-out against scikit-learn, both on all cores.

    python -m tests.benchmarks.search DATA_FOLDER [--only WORD] [--sample N] [--peer-times FILE]

Where scikit-learn would take minutes, `--sample` times it on a random sample of its fits and scales
the result up; such rows say "estimated". `--sample 0` runs everything whole.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from joblib import Parallel, delayed
from sklearn import model_selection, svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, LeaveOneOut, ParameterGrid, StratifiedKFold

import qpsvm
from tests.benchmarks.cases import read


def powers(first, last, step=1):
    return [2.0**k for k in range(first, last + 1, step)]


LIBSVM_GRID = {"C": powers(-5, 15, 2), "gamma": powers(-15, 3, 2)}
SVR_GRID = {"C": powers(-1, 6), "gamma": powers(-8, 0), "epsilon": powers(-8, -1)}
CUBE = dict.fromkeys(("C", "gamma", "epsilon"), powers(-10, 10))

# kind, file, scaling, rows, estimator, grid or parameters, folds
ROWS = [
    ("grid", "diabetes", "std", None, "SVC", LIBSVM_GRID, 5),
    ("grid", "german.numer", "std", None, "SVC", LIBSVM_GRID, 5),
    ("grid", "svmguide3", "std", None, "SVC", LIBSVM_GRID, 5),
    ("grid", "mpg_scale", None, None, "SVR", SVR_GRID, 5),
    ("cube", "mpg_scale", "std", 150, "SVR", CUBE, 10),
    ("loo", "german.numer", "std", 300, "SVC", {"C": 1, "gamma": 1 / 24}, None),
    ("loo", "mpg_scale", "std", 392, "SVR", {"C": 10, "gamma": 1 / 7, "epsilon": 0.5}, None),
    ("loo", "diabetes", "std", 768, "SVC", {"C": 1, "gamma": 1 / 8}, None),
    ("loo", "german.numer", "std", 1000, "SVC", {"C": 10, "gamma": 1 / 24}, None),
    ("loo", "spambase", "std", 3000, "SVC", {"C": 10, "gamma": 1 / 57}, None),
]


def timed(function, repeats=1):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return median(seconds), result


def splitter(model, folds):
    return (StratifiedKFold if model == "SVC" else KFold)(folds, shuffle=True, random_state=0)


def peer_search(kind, X, y, model, grid, folds, sample):
    """Seconds, and whether they are an estimate."""
    points = list(ParameterGrid(grid))
    chosen = points
    if kind == "cube" and sample:
        chosen = [points[k] for k in np.random.default_rng(0).permutation(len(points))[:sample]]
    grids = [{name: [value] for name, value in point.items()} for point in chosen]
    search = model_selection.GridSearchCV(getattr(svm, model)(), grids, cv=splitter(model, folds), n_jobs=-1)
    return timed(lambda: search.fit(X, y))[0] * len(points) / len(chosen), len(chosen) < len(points)


def peer_leave_one_out(X, y, model, params, sample):
    peer, n = getattr(svm, model)(**params), len(y)
    if n < 1000 or not sample:
        run = lambda: model_selection.cross_val_predict(peer, X, y, cv=LeaveOneOut(), n_jobs=-1)  # noqa: E731
        return timed(run, 3 if n < 500 else 1)[0], False
    rows = np.random.default_rng(0).permutation(n)[: max(2, sample * 700 // n)]
    splits = [(np.delete(np.arange(n), row), [row]) for row in rows]
    seconds, _ = timed(lambda: model_selection.cross_val_score(peer, X, y, cv=splits, n_jobs=-1))
    return seconds * n / len(rows), True


def ours(kind, X, y, model, settings, folds, repeats):
    """Seconds, and what was proved."""
    estimator = getattr(qpsvm, model)
    if kind == "loo":  # a fit that is not proved would raise its warning
        run = lambda: qpsvm.cross_val_predict(estimator(**settings), X, y, cv=LeaveOneOut(), n_jobs=-1)  # noqa: E731
        run()
        return timed(run, repeats)[0], "all proved"
    qpsvm.GridSearchCV(estimator(), {"C": [1, 2]}).fit(X, y)
    search = qpsvm.GridSearchCV(estimator(), settings, cv=splitter(model, folds), n_jobs=-1)
    seconds, _ = timed(lambda: search.fit(X, y), repeats)
    return (
        seconds,
        f"{search.optimal_.sum()} of {search.optimal_.size} proved, worst gap {search.gaps_.max():.1e}",
    )


def warm_up_workers():
    Parallel(n_jobs=-1)(
        delayed(model_selection.cross_val_score)(svm.SVR(), np.eye(10), range(10)) for _ in range(8)
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--only", default="", help='run the rows whose name holds this, say "grid" or "loo diab"'
    )
    parser.add_argument("--repeats", type=int, default=3, help="of qpsvm's runs")
    parser.add_argument("--sample", type=int, default=300, help="grid points on which to time a slow peer")
    parser.add_argument("--peer-times", type=Path, help="keep the peer's times in this file, and reuse them")
    parser.add_argument("--peer-only", action="store_true", help="only fill that file")
    options = parser.parse_args()
    warnings.simplefilter("error", ConvergenceWarning)
    kept = options.peer_times
    peers = json.loads(kept.read_text()) if kept and kept.exists() else {}

    ratios = {}
    for kind, file, scaling, rows, model, settings, folds in ROWS:
        name = f"{kind} {file} {rows or 'all'}"
        if options.only not in name:
            continue
        X, y = read(options.data, file, scaling, rows)
        reused = name in peers
        if not reused:
            warm_up_workers()
            if kind == "loo":
                peers[name] = peer_leave_one_out(X, y, model, settings, options.sample)
            else:
                peers[name] = peer_search(kind, X, y, model, settings, folds, options.sample)
            if kept:
                kept.write_text(json.dumps(peers))
        if options.peer_only:
            continue
        peer, estimated = peers[name]
        seconds, proof = ours(kind, X, y, model, settings, folds, options.repeats)
        ratios.setdefault(kind, []).append(peer / seconds)
        notes = ", ".join(
            filter(None, [proof, "peer estimated" * estimated, "peer from an earlier run" * reused])
        )
        print(f"{name:24} {peer:8.2f} s  qpsvm {seconds:7.3f} s {peer / seconds:7.1f}x  {notes}", flush=True)
    for kind, values in ratios.items():
        print(f"{kind}: geometric mean {geometric_mean(values):.1f}x")


if __name__ == "__main__":
    main()
