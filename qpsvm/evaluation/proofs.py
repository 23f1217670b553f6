"""The certificate's test for a whole family of solutions, with one matrix product for all of them.

Like `qpsvm.certificate`, it trusts nothing but K and the multipliers. It makes none of that module's
allowances for hard cases: what fails here is fitted again, and judged there. It also asks for more than
optimality: the KKT conditions must hold as exactly as a single fit would make them.
"""

import math
from dataclasses import dataclass

import numpy as np

from qpsvm.certificate import KKT_TOLERANCE, rounding_allowance
from qpsvm.kernels.gram import EPS
from qpsvm.problems.family import Family
from qpsvm.runtime.compiler import compiled, inner
from qpsvm.solvers.exact import EXACT

LARGEST_VIOLATION = KKT_TOLERANCE / 100  # relative to the targets' spread, whatever rounding excuses


@dataclass(frozen=True, eq=False)
class Proofs:
    """A line for each member. Its model is f = scores + intercept, where scores = K @ coef."""

    z: np.ndarray
    coef: np.ndarray
    scores: np.ndarray
    intercept: np.ndarray
    gap: np.ndarray  # NaN unless the member is proved optimal


def prove(family: Family, z: np.ndarray, tol: float) -> Proofs:
    """Judge z = signs α, for a positive semidefinite K."""
    K, coef = family.K, np.zeros((len(z), len(family.K)))
    _add_by_row(family.rows, z, coef)
    used = np.flatnonzero(coef.any(axis=0))
    scores = coef @ K if 2 * len(used) > len(K) else coef[:, used] @ K[used]
    intercept, gap, lengths = np.empty(len(z)), np.empty(len(z)), np.sqrt(np.abs(K.diagonal()))
    most_noise = 10 * EXACT if family.is_linear else math.inf
    limits = tol, rounding_allowance(tol), most_noise
    _judge(family.arrays, family.fit_intercept, lengths, z, coef, scores, *limits, intercept, gap)
    return Proofs(z, coef, scores, intercept + family.offset, gap)


@compiled
def _add_by_row(rows: np.ndarray, z: np.ndarray, coef: np.ndarray) -> None:
    for p in range(len(z)):
        for j in range(len(rows)):
            coef[p, np.uint64(rows[j])] += z[p, j]


@inner
def _loss(miss: float, lower: float, upper: float, ridge: float) -> float:
    """The cost of f being `miss` below what is wanted: the largest z miss − ridge z² / 2 in the box."""
    z = min(max(miss / ridge, lower), upper) if ridge > 0 else upper if miss > 0 else lower
    return z * (miss - ridge * z / 2)


@compiled
def _judge(
    family: tuple[np.ndarray, ...],
    fit_intercept: bool,
    lengths: np.ndarray,
    Z: np.ndarray,
    coef: np.ndarray,
    scores: np.ndarray,
    tol: float,
    most_hidden: float,
    most_noise: float,
    intercept: np.ndarray,
    gaps: np.ndarray,
) -> None:
    rows, lowers, uppers, ridges, wanteds, costs, targets, absent = family
    m = len(rows)
    lower, upper, missing, length = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    for p in range(len(Z)):
        z, ridge, wanted = Z[p], ridges[costs[p]], wanteds[targets[p]]
        norm2 = square = size = total = 0.0
        least, most, support = np.inf, -np.inf, 0
        for k in range(len(lengths)):
            norm2 += coef[p, k] * scores[p, k]
            square += (coef[p, k] * lengths[k]) ** 2
        for j in range(m):
            row, present = np.uint64(rows[j]), rows[j] != absent[p]
            lower[j], upper[j] = (lowers[costs[p], j], uppers[costs[p], j]) if present else (0.0, 0.0)
            missing[j], length[j] = wanted[j] - scores[p, row], lengths[row]
            size, total, support = size + abs(z[j]), total + z[j], support + (z[j] != 0)
            least, most = min(least, wanted[j]), max(most, wanted[j])

        # Constraint j is just met if b is its kink. b must be above the kinks of every z that could rise,
        # and below those of every z that could fall. A z within rounding of a bound does not pin b down.
        low = loose_low = -np.inf
        high = loose_high = np.inf
        near, outside = 1e-12 * size, 0
        for j in range(m):
            kink = missing[j] - ridge[j] * z[j]
            low = max(low, kink if z[j] < upper[j] else -np.inf)
            high = min(high, kink if z[j] > lower[j] else np.inf)
            loose_low = max(loose_low, kink if z[j] + near < upper[j] else -np.inf)
            loose_high = min(loose_high, kink if z[j] - near > lower[j] else np.inf)
            outside += (z[j] < lower[j]) | (z[j] > upper[j])
        b, excess = ((loose_low + loose_high) / 2, abs(total)) if fit_intercept else (0.0, 0.0)

        # `hidden` is what the gap would gain if each f were off by its rounding error, the costly way.
        primal, dual, hidden, loudest = norm2 / 2, -norm2 / 2, 0.0, 0.0
        for j in range(m):
            miss, noise = missing[j] - b, EPS * (math.sqrt(square) * length[j] + abs(wanted[j]) + 2 * abs(b))
            loss = _loss(miss, lower[j], upper[j], ridge[j])
            primal, loudest = primal + loss, max(loudest, noise)
            dual += z[j] * (wanted[j] - ridge[j] * z[j] / 2)
            above = _loss(miss + noise, lower[j], upper[j], ridge[j]) - z[j] * noise
            below = _loss(miss - noise, lower[j], upper[j], ridge[j]) + z[j] * noise
            hidden += (max(above, below) - loss) / 2
        scale = max(abs(primal), abs(dual), 1e-300)
        gap = (abs(primal - dual) + excess * abs(b)) / scale
        violation, spread = max(low - b, b - high), (most - least) / 2
        optimal = (
            not outside
            and excess <= 64 * EPS * size
            and gap <= tol
            and hidden / scale <= most_hidden
            and violation <= max(EXACT * spread, 8 * math.sqrt(1 + support) * loudest)
            and violation <= min(LARGEST_VIOLATION * spread, KKT_TOLERANCE)
            and loudest <= most_noise * spread
        )
        intercept[p], gaps[p] = b, gap if optimal else np.nan
