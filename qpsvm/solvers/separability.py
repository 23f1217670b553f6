"""Whether a hard margin exists, from the nearest points of the two classes' convex hulls.

That problem is bounded whatever the data, so the verdict never rests on a solver diverging. If the
nearest points differ, the hyperplane between them separates the classes. If they coincide, their
weights are a witness that nothing does.
"""

import math
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from qpsvm.kernels.gram import EPS, Gram, PrecomputedGram
from qpsvm.kernels.linear_gram import LinearGram
from qpsvm.kernels.rows import dense, squared_norms
from qpsvm.problems import HardMargin, NotSeparableError, NuClassification, OneClass, Problem, Solution


def nearest_points(problem: HardMargin) -> Problem:
    """Minimise ½‖Σ u y φ(x)‖² over weights u ≥ 0 that sum to 1 in each class (with no intercept, in all)."""
    gram, y = problem.gram, problem.y
    n = len(y)
    if isinstance(
        gram, LinearGram
    ):  # separability does not depend on the columns' units, so choose good ones
        sizes = dense(abs(gram.features).max(axis=0)).ravel()
        scaled = gram.features @ sp.diags_array(2.0 ** -np.frexp(sizes)[1])
        gram = LinearGram(scaled if problem.fit_intercept else sp.diags_array(y) @ scaled, centring=False)
    elif not problem.fit_intercept:
        gram = PrecomputedGram(y[:, None] * gram.matrix() * y, gram.input_eps, gram.kernel)
    # Weights that sum to 1 never reach an upper bound of 2.
    if problem.fit_intercept:
        return NuClassification(gram, y, np.full(n, 2.0), nu=1 / n)
    return OneClass(gram, np.full(n, 2.0), nu=1 / (2 * n))


def require_separable(problem: HardMargin, solve: Callable[[Problem], Solution]) -> np.ndarray | None:
    """Raise unless the classes are separable. May return the hard margin's multipliers, as a start."""
    hulls = nearest_points(problem)
    nearest = solve(hulls)
    u, margins = nearest.alpha, hulls.signs * nearest.scores
    clearance = sum(float(margins[among].min()) for among in hulls.members)
    if isinstance(hulls.gram, LinearGram):
        assert nearest.weights is not None
        noise = hulls.gram.score_rounding(nearest.weights).max()
        meet = np.abs(hulls.gram.weights(nearest.coef)).max() <= 64 * EPS * math.sqrt(np.count_nonzero(u))
    else:
        noise = hulls.gram.rounding(nearest.coef).max() * hulls.gram.input_eps / EPS
        meet = (
            abs(nearest.norm2) <= 16 * EPS * float(u @ hulls.gram.lengths) ** 2 * hulls.gram.input_eps / EPS
        )
    if clearance > 8 * noise and not meet:
        linear = isinstance(problem.gram, LinearGram)
        return None if linear else u * len(hulls.totals) / nearest.norm2

    # Identical rows are a witness for every kernel, and for some kernels no other can be true.
    if problem.gram.kernel.strictly_definite or not meet:
        u = _twins(problem.gram, problem.y) / (1 if problem.fit_intercept else 2)
        meet = bool(u.any())
    if meet:
        where = (
            "the two classes' convex hulls share a point (to within rounding)"
            if problem.fit_intercept
            else ("the origin lies in the convex hull of the points y φ(x)")
        )
        raise NotSeparableError(
            f"C=inf asks for a hard margin, but the classes are not separable with this kernel: {where}, "
            f"a mixture of {np.count_nonzero(u)} rows (see this error's `witness`). "
            "Use a finite C, or a richer kernel.",
            u,
        )
    raise ValueError(
        "C=inf asks for a hard margin, but in feature space the classes' convex hulls come within "
        f"{math.sqrt(abs(nearest.norm2)):.2g} of each other, too close for float64 to find a margin or "
        "to rule one out. Use a finite C, scale the features, or choose a narrower kernel."
    )


def _twins(gram: Gram, y: np.ndarray) -> np.ndarray:
    """1 on two identical rows with opposite labels, if there are any, and 0 elsewhere."""
    # Identical rows are neighbours when sorted by a projection, which separates all others.
    projection = (gram.X * np.random.default_rng(0).normal(size=gram.X.shape[1])).sum(axis=1)
    order = np.lexsort((y, projection))
    first, second = order[:-1], order[1:]
    same = np.flatnonzero((y[first] != y[second]) & (squared_norms(gram.X[first] - gram.X[second]) == 0))
    witness = np.zeros(len(y))
    witness[first[same[:1]]] = witness[second[same[:1]]] = 1
    return witness
