"""A linear kernel with many more rows than features: Newton's method in the space of w.

The standard dual plus a proximal term Σ σ (z − z₀)² / 2 has, for given w and levels λ, the minimiser

    z(w, λ) = clip((σ z₀ − linear − Φ w − λ) / (ridge + σ), lower, upper).

It remains to solve w = Φᵀ z and the equalities. They are the gradient of a convex, piecewise
quadratic function of (w, λ), so Newton's method ends in a few steps of size features². A squared loss
needs no σ. For the hinge, z₀ moves to each answer in turn while σ shrinks.
"""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from qpsvm.kernels.gram import EPS
from qpsvm.kernels.linear_gram import LinearGram
from qpsvm.kernels.rows import Rows
from qpsvm.problems.standard_dual import StandardDual
from qpsvm.runtime.compiler import compiled
from qpsvm.runtime.threads import checkpoint
from qpsvm.solvers.refine import Point

MOST_FEATURES = 2000
NARROWING = 0.2  # of the band of margins in which z lies between its bounds, per stage


def suits_newton(dual: StandardDual) -> bool:
    gram = dual.gram
    return (
        isinstance(gram, LinearGram)
        and len(gram) >= max(400, 2 * gram.features.shape[1])
        and gram.features.shape[1] <= MOST_FEATURES
        and bool(dual.linear.any())
        and bool(dual.ridge.all() or np.isfinite(dual.upper - dual.lower).all())
    )


def newton(dual: StandardDual, start: np.ndarray, max_steps: int) -> tuple[Point, int]:
    """Returns z, feasible to the accuracy reached, with its w; and the number of steps."""
    assert isinstance(dual.gram, LinearGram)
    totals = np.bincount(dual.groups, dual.start)[: dual.n_groups]
    z, u, steps = start, np.zeros(dual.gram.features.shape[1] + dual.n_groups), 0
    if dual.ridge.all():
        z, u, steps = _stage(dual, totals, z, np.zeros(len(z)), u, min(max_steps, 200))
    else:
        band = unit = float(np.abs(dual.linear).mean())
        for _ in range(14):
            previous = z
            z, u, taken = _stage(
                dual, totals, z, band / (dual.upper - dual.lower), u, min(max_steps - steps, 60)
            )
            steps += taken
            # band |Δz| / C is how far the rows that moved are from their margins.
            if (
                band * np.abs((z - previous) / (dual.upper - dual.lower)).max() < 1e-7 * unit
                or steps >= max_steps
            ):
                break
            band = max(band * NARROWING, 1e-6 * unit)
    return Point(z, u[: len(u) - dual.n_groups]), steps


def _stage(
    dual: StandardDual,
    totals: np.ndarray,
    centre: np.ndarray,
    sigma: np.ndarray,
    u: np.ndarray,
    max_steps: int,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Solve one proximal problem for u = (w, λ)."""
    gram = dual.gram
    assert isinstance(gram, LinearGram)
    d, lower, upper = len(u) - dual.n_groups, dual.lower, dual.upper
    give = 1 / (dual.ridge + sigma)  # how far z moves per unit of margin
    members = [dual.groups == group for group in range(dual.n_groups)]

    def margins(u: np.ndarray) -> np.ndarray:
        scores = (gram.features @ u[:d])[dual.rows]
        return scores + u[d:][dual.groups] if dual.n_groups else scores

    def moments(z: np.ndarray) -> np.ndarray:
        return np.concatenate([gram.weights(dual.coefficients(z)), [z @ among for among in members]])

    wish = give * (sigma * centre - dual.linear - margins(u))  # z before clipping
    z, settled = np.clip(wish, lower, upper), 0
    for steps in range(1, max_steps + 1):
        checkpoint()
        gradient = np.concatenate([u[:d], totals]) - moments(z)
        weight = give * ((lower < wish) & (wish < upper))
        hessian = np.zeros((len(u), len(u)))
        hessian[:d, :d] = _weighted_products(gram.features, dual.coefficients(weight)) + np.eye(d)
        for place, among in enumerate(members, d):
            hessian[:, place] = moments(weight * among)
            hessian[place, place] += 1e-10 * give.min()  # in case no variable of the group is free
        direction = -_solve(hessian, gradient)

        shift = margins(direction)
        slope = u[:d] @ direction[:d] + totals @ direction[d:]
        t, crossed = _line_search(wish, give, shift, lower, upper, slope, direction[:d] @ direction[:d], z)
        u = u + t * direction
        # On the last piece one step is exact. A squared loss takes another, to correct its rounding.
        settled = 0 if crossed else settled + 1
        if settled > (not sigma.any()):
            return z, u, steps
    return z, u, max(max_steps, 0)


def _solve(hessian: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """By Cholesky's method on the upper triangle, with as small a ridge as rounding allows."""
    for ridge in EPS * 100.0 ** np.arange(9):
        _, solution, failed = lapack.dposv(hessian + np.diag(ridge * hessian.diagonal()), gradient)
        if not failed:
            return solution
    return gradient / hessian.diagonal()


def _weighted_products(features: Rows, weights: np.ndarray) -> np.ndarray:
    """The upper triangle, at least, of Φᵀ diag(weights) Φ."""
    used = weights.nonzero()[0]
    if not sp.issparse(features):
        scaled = features[used]
        scaled *= np.sqrt(weights[used])[:, None]
        return scaled.T @ scaled
    products = np.zeros((features.shape[1], features.shape[1]))
    _add_sparse_products(features.indptr, features.indices, features.data, used, weights, products)
    return products


@compiled
def _add_sparse_products(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    used: np.ndarray,
    weights: np.ndarray,
    products: np.ndarray,
) -> None:
    for i in used:
        stop = np.uint64(starts[i + 1])
        for a in range(np.uint64(starts[i]), stop):
            row, scaled = np.uint64(columns[a]), weights[i] * values[a]
            for b in range(a, stop):
                products[row, np.uint64(columns[b])] += scaled * values[b]


@compiled
def _line_search(
    wish: np.ndarray,
    give: np.ndarray,
    shift: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    slope: float,
    curvature: float,
    z: np.ndarray,
) -> tuple[float, int]:
    """Find where slope + curvature t − shift·z(t), which rises with t, is zero; move `wish` and z there.

    Returns t, and how many variables met or left a bound.
    """
    low, high, t = 0.0, np.inf, 1.0
    for _ in range(60):
        value, rate, size = slope + curvature * t, curvature, abs(slope)
        for k in range(len(z)):
            moved = wish[k] - t * give[k] * shift[k]
            term = shift[k] * min(max(moved, lower[k]), upper[k])
            value -= term
            size += abs(term)
            rate += give[k] * shift[k] * shift[k] if (lower[k] < moved) & (moved < upper[k]) else 0.0
        if abs(value) <= 1e-3 * rate * t or abs(value) <= 1e-15 * size:
            break
        low, high = (t, high) if value < 0 else (low, t)
        guess = t - value / rate
        t = (
            guess
            if low < guess < high
            else 4 * t
            if high == np.inf
            else (low + high) / 2
            if low
            else high / 16
        )
    crossed = 0
    for k in range(len(z)):
        before = (wish[k] > lower[k]) + (wish[k] >= upper[k])
        wish[k] -= t * give[k] * shift[k]
        z[k] = min(max(wish[k], lower[k]), upper[k])
        crossed += before != (wish[k] > lower[k]) + (wish[k] >= upper[k])
    return t, crossed
