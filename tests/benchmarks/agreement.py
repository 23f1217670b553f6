"""Do other solvers find the same models? python -m tests.benchmarks.agreement DATA_FOLDER [SET ...]

Kernel models are compared with scikit-learn at tol=1e-10. Linear models are compared with LIBLINEAR
where it solves the same problem (no intercept), and with Clarabel elsewhere.
"""

import sys
import warnings
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
from sklearn import svm
from sklearn.preprocessing import scale

import qpsvm
from tests.benchmarks import referee
from tests.benchmarks.cases import read

ROWS = 2000
PEER_STEPS = 300_000  # LIBSVM caches the kernel in float32, so it may never reach 1e-10
CLASSIFICATION = [
    *("heart_scale", "sonar_scale", "diabetes", "german.numer", "svmguide1", "svmguide1.t", "svmguide2"),
    *("svmguide3", "svmguide3.t", "a1a", "a5a", "a9a", "w1a", "phishing", "spambase", "glass.scale"),
    *("vehicle.scale", "satimage.scale", "satimage.scale.t", "letter.scale"),
]
TABLES = {  # the columns of the features, and last the target
    "delaney_descriptors.csv": [0, 1, 2, 3, 4],
    "delaney-processed.csv": [2, 3, 4, 5, 6, 7, 8],
}
REGRESSION = ["pyrim", "mpg_scale", "mg_scale", "abalone", "cpusmall", *TABLES]


@dataclass
class Comparison:
    model: str
    gap: float = 0.0  # ours
    excess: float = 0.0  # of our objective over the peer's, relative; negative if ours is better
    difference: float = 0.0  # the largest in decision values
    explained: bool = True  # whether the two sides' gaps allow for the difference in w·φ(x)
    peer_stopped: bool = False  # at its limit on iterations
    degenerate: bool = False  # the optimum is w = 0 with objective 0, so nothing relative is defined
    tol: float = 1e-9

    @property
    def agrees(self):
        return self.gap <= self.tol and self.excess <= self.tol and self.explained


def load(folder, name):
    if name not in TABLES:
        return read(folder, name, "std", ROWS)
    table = pd.read_csv(folder / name).iloc[:, TABLES[name]].to_numpy(float)
    return scale(table[:, :-1]), table[:, -1]


def fitted(model, X, y):
    with warnings.catch_warnings(action="ignore"):  # shortfalls are measured here
        return model.fit(X, y)


def decision(model, X):
    return getattr(model, "decision_function", model.predict)(X).reshape(len(X), -1)


def margins(model, y):
    """The ρ that each subproblem's f was divided by: 1, but for a ν classifier."""
    if type(model).__name__ != "NuSVC":
        return 1.0
    sizes, owner = np.abs(model.dual_coef_), y[model.support_]
    return np.array(
        [
            model.nu
            * np.isin(y, (a, b)).sum()
            / (sizes[j - 1, owner == a].sum() + sizes[i, owner == b].sum())
            for (i, a), (j, b) in combinations(enumerate(model.classes_), 2)
        ]
    )


def compare_kernel_model(name, params, X, y):
    label = f"{name}, {params['kernel']}"
    peer = getattr(svm, name)(**params, tol=1e-10, max_iter=PEER_STEPS)
    longest = (X * X).sum(axis=1).max()
    diagonal = {"linear": longest, "poly": (params["gamma"] * longest + 1) ** 3, "rbf": 1}[params["kernel"]]
    try:
        ours = fitted(getattr(qpsvm, name)(**params), X, y)
    except ValueError as error:
        if "leaves no margin" not in str(error):
            raise
        # Then some subproblem's optimum is 0, and there the peer cannot have found a negative objective.
        highest = np.array(referee.intervals(fitted(peer, X, y), X, y), float)[:, 0].max()
        return Comparison(label, degenerate=True, explained=highest >= -1e-12 * len(y) * diagonal)
    fitted(peer, X, y)
    (P, D), (peer_P, _) = (np.array(referee.intervals(model, X, y), float).T for model in (ours, peer))
    size = np.maximum(np.abs(P), np.abs(D))
    difference = np.abs(decision(ours, X) - decision(peer, X)).max()
    if name == "OneClassSVM" and size[0] <= 1e-12 * len(y) * diagonal:
        return Comparison(label, difference=difference, degenerate=True, explained=ours.certificate_.optimal)
    # ‖w − w*‖² ≤ 2 (P − D) for either model, and |w·φ(x)| ≤ ‖w‖ √k(x, x).
    radius = sum(np.sqrt(2 * (np.abs(primal - D) + 1e-15 * size)) for primal in (P, peer_P))
    scores = [(decision(model, X) - model.intercept_) * margins(model, y) for model in (ours, peer)]
    return Comparison(
        label,
        gap=(np.abs(P - D) / size).max(),
        excess=((P - peer_P) / size).max(),
        difference=difference,
        explained=(np.abs(scores[0] - scores[1]) <= radius * np.sqrt(diagonal)).all(),
        peer_stopped=bool(peer.fit_status_),
    )


def linear_objective(params, X, y, w, b):
    """The primal at C = 1, as a CVXPY expression in variables or in numbers."""
    f = X @ w + b
    shortfall = cp.abs(y - f) - params["epsilon"] if "epsilon" in params else 1 - cp.multiply(y, f)
    loss = cp.sum_squares(cp.pos(shortfall)) if "squared" in params["loss"] else cp.sum(cp.pos(shortfall))
    return (cp.norm1(w) if params.get("penalty") == "l1" else cp.sum_squares(w) / 2) + loss


def by_clarabel(params, X, y):
    w, b = cp.Variable(X.shape[1]), cp.Variable() if params["fit_intercept"] else cp.Constant(0.0)
    with warnings.catch_warnings(action="ignore"):
        cp.Problem(cp.Minimize(linear_objective(params, X, y, w, b))).solve(solver=cp.CLARABEL)
    return w.value, b.value


def compare_linear_model(name, params, X, y):
    ours, l1 = fitted(getattr(qpsvm, name)(**params), X, y), params.get("penalty") == "l1"
    targets = [y]
    if name == "LinearSVC":
        targets = [np.where(y == c, 1.0, -1.0) for c in ours.classes_[len(ours.classes_) == 2 :]]
    stopped = False
    if params["fit_intercept"] or (l1 and params["loss"] == "hinge"):
        peer, theirs = "Clarabel", [by_clarabel(params, X, target) for target in targets]
    else:
        model = fitted(getattr(svm, name)(**params, tol=1e-10, max_iter=2000, random_state=0), X, y)
        peer, theirs = "LIBLINEAR", [(w, 0.0) for w in np.atleast_2d(model.coef_)]
        stopped = model.n_iter_ >= model.max_iter
    mine = list(zip(np.atleast_2d(ours.coef_), ours.intercept_, strict=True))
    P, peer_P = (
        np.array([linear_objective(params, X, t, *f).value for t, f in zip(targets, side, strict=True)])
        for side in (mine, theirs)
    )
    D = np.array([part.dual for part in ours.certificate_.parts or [ours.certificate_]])
    apart = [(w - v, b - c) for (w, b), (v, c) in zip(mine, theirs, strict=True)]
    radius = sum(np.sqrt(2 * (np.abs(primal - D) + 1e-15 * P)) for primal in (P, peer_P))
    return Comparison(
        f"{name}, {params.get('penalty', 'l2')}, {params['loss']}, against {peer}",
        gap=(np.abs(P - D) / P).max(),
        excess=((P - peer_P) / P).max(),
        difference=0.0 if l1 else max(np.abs(X @ w + b).max() for w, b in apart),  # an L1 w is not unique
        explained=l1 or (np.array([np.linalg.norm(w) for w, _ in apart]) <= radius).all(),
        peer_stopped=stopped,
        tol=1e-7 if l1 else 1e-9,
    )


def comparisons(folder, name):
    X, y = load(folder, name)
    counts = np.unique(y, return_counts=True)[1]
    kernel_models, linear_models = {"OneClassSVM": {"nu": 0.2}}, []
    if name in REGRESSION:
        tube = {"epsilon": 0.1 * y.std()}
        kernel_models |= {"SVR": tube, "NuSVR": {"nu": 0.5}}
        losses = ("epsilon_insensitive", "squared_epsilon_insensitive")
        linear_models = [("LinearSVR", {"loss": loss, **tube}) for loss in losses]
    elif len(counts) > 1:
        pairs = {"decision_function_shape": "ovo"}
        largest_nu = 2 * counts.min() / (counts.min() + counts.max())
        kernel_models |= {"SVC": pairs, "NuSVC": {"nu": 0.9 * largest_nu, **pairs}}
        choices = product(("l2", "l1"), ("hinge", "squared_hinge"))
        linear_models = [("LinearSVC", {"penalty": penalty, "loss": loss}) for penalty, loss in choices]
    for (model, params), kernel in product(kernel_models.items(), ("linear", "poly", "rbf")):
        shape = {"kernel": kernel, "gamma": 1 / X.shape[1], "coef0": 1.0}
        yield compare_kernel_model(model, params | shape, X, y)
    for (model, params), fit_intercept in product(linear_models, (False, True)):
        yield compare_linear_model(model, params | {"fit_intercept": fit_intercept}, X, y)


def main(folder, names):
    print(
        "| Set | Agree | Of them w = 0 | Peer stopped | Our gap | Our gap, L1 | Decision values differ by |"
    )
    print("|---|---|---|---|---|---|---|")
    failed = False
    for name in names:
        found = list(comparisons(folder, name))
        gaps = [max((c.gap for c in found if c.tol == tol), default=0) for tol in (1e-9, 1e-7)]
        differences = [c.difference for c in found if not (c.degenerate or c.peer_stopped)]
        print(
            f"| {name} | {sum(c.agrees for c in found)} of {len(found)} | {sum(c.degenerate for c in found)} "
            f"| {sum(c.peer_stopped for c in found)} | {gaps[0]:.0e} | {gaps[1]:.0e} "
            f"| {max(differences):.0e} |",
            flush=True,
        )
        for comparison in found:
            if not comparison.agrees:
                failed = True
                print(f"{name}: {comparison}", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:] or CLASSIFICATION + REGRESSION))
