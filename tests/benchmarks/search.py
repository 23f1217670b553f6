"""Grid search and leave-one-out against scikit-learn, both on all cores.

    python -m tests.benchmarks.search DATA_FOLDER [WORD]

WORD keeps the cases whose name holds it, such as "Grid" or "diabetes". Where scikit-learn would take
many minutes, it is timed on a seeded sample of its fits, and "≈" marks the time scaled up from that.
The gaps are those of one fit by each side: to all the rows, with the best candidate's parameters in a search.
"""

import sys
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn import model_selection, svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, LeaveOneOut, ParameterGrid, StratifiedKFold

import qpsvm
from tests.benchmarks import referee
from tests.benchmarks.cases import read
from tests.benchmarks.timing import median_seconds

MOST_POINTS = 600  # of a grid, for scikit-learn
MOST_WORK = 600_000  # fits times rows, for its leave-one-out


def powers(first, last, step=1):
    return [2.0**k for k in range(first, last + 1, step)]


LIBSVM_GRID = {"C": powers(-5, 15, 2), "gamma": powers(-15, 3, 2)}
SVR_GRID = {"C": powers(-1, 6), "gamma": powers(-8, 0), "epsilon": powers(-8, -1)}
CUBE = dict.fromkeys(("C", "gamma", "epsilon"), powers(-10, 10))


def sample(count, most):
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def search(X, y, model, grid, folds=5):
    """Our seconds, scikit-learn's, the share of the fits that it made, and a fitted model from each."""
    cv = (StratifiedKFold if model == "SVC" else KFold)(folds, shuffle=True, random_state=0)
    points = ParameterGrid(grid)
    chosen = [{name: [value] for name, value in points[k].items()} for k in sample(len(points), MOST_POINTS)]
    ours = qpsvm.GridSearchCV(getattr(qpsvm, model)(), grid, cv=cv, n_jobs=-1)
    theirs = model_selection.GridSearchCV(getattr(svm, model)(), chosen, cv=cv, n_jobs=-1)
    seconds = [median_seconds(side.fit, X, y) for side in (ours, theirs)]
    peer = getattr(svm, model)(**ours.best_params_).fit(X, y)
    return *seconds, len(chosen) / len(points), [ours.best_estimator_, peer]


def prediction(model, X, y):
    return model.predict(X)[0]


def leave_one_out(X, y, model, params):
    """The same as `search` returns."""
    n, (ours, theirs) = len(y), (getattr(library, model)(**params) for library in (qpsvm, svm))
    rows = sample(n, MOST_WORK // n)
    peer = partial(model_selection.cross_val_predict, theirs, cv=LeaveOneOut(), n_jobs=-1)
    if len(rows) < n:  # cross_val_predict accepts only a whole partition
        splits = [(np.delete(np.arange(n), row), [row]) for row in rows]
        peer = partial(model_selection.cross_val_score, theirs, cv=splits, scoring=prediction, n_jobs=-1)
    own = partial(qpsvm.cross_val_predict, ours, cv=LeaveOneOut(), n_jobs=-1)
    seconds = [median_seconds(side, X, y) for side in (own, peer)]
    return *seconds, len(rows) / n, [ours.fit(X, y), theirs.fit(X, y)]


# For each kind of work, its function and its cases: file, scaling, rows, model, and grid or parameters.
SUITE = {
    "Grid search": (
        search,
        [
            ("diabetes", "std", None, "SVC", LIBSVM_GRID),
            ("german.numer", "std", None, "SVC", LIBSVM_GRID),
            ("svmguide3", "std", None, "SVC", LIBSVM_GRID),
            ("mpg_scale", None, None, "SVR", SVR_GRID),
        ],
    ),
    "21 × 21 × 21 search": (partial(search, folds=10), [("mpg_scale", "std", 150, "SVR", CUBE)]),
    "Leave-one-out": (
        leave_one_out,
        [
            ("german.numer", "std", 300, "SVC", {"C": 1, "gamma": 1 / 24}),
            ("mpg_scale", "std", 392, "SVR", {"C": 10, "gamma": 1 / 7, "epsilon": 0.5}),
            ("diabetes", "std", 768, "SVC", {"C": 1, "gamma": 1 / 8}),
            ("german.numer", "std", 1000, "SVC", {"C": 10, "gamma": 1 / 24}),
            ("spambase", "std", 3000, "SVC", {"C": 10, "gamma": 1 / 57}),
        ],
    ),
}


def main(folder, word=""):
    warnings.simplefilter("error", ConvergenceWarning)  # so every fit of ours that is timed is proved
    print("| Case | qpsvm, s | scikit-learn, s | Ratio | Our gap | Its gap |\n|---|---|---|---|---|---|")
    for kind, (run, cases) in SUITE.items():
        ratios = []
        for file, scaling, rows, model, settings in cases:
            X, y = read(folder, file, scaling, rows)
            if word not in (name := f"{kind}, {file}, {len(y):,} rows"):
                continue
            ours, theirs, share, fitted = run(X, y, model, settings)
            ratios.append(theirs / share / ours)
            gaps = " | ".join(f"{referee.gap(each, X, y):.0e}" for each in fitted)
            peer = "≈ " * (share < 1) + f"{theirs / share:.2f}"
            print(f"| {name} | {ours:.3f} | {peer} | {ratios[-1]:.0f}× | {gaps} |", flush=True)
        if len(ratios) > 1:
            print(f"| **{kind}, geometric mean** | | | **{geometric_mean(ratios):.0f}×** | | |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
