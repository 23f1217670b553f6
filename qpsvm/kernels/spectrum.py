"""Testing and factorising a kernel matrix. Weak duality holds only if it is positive semidefinite."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.linalg import eigvalsh, lapack

LARGEST_TESTED = 5000  # rows

Convexity: TypeAlias = Literal["by construction", "tested", "indefinite", "unknown"]


@dataclass(frozen=True)
class Spectrum:
    convexity: Convexity
    smallest_eigenvalue: float | None = None  # where K is indefinite


def examine(n: int, matrix: Callable[[], np.ndarray], eps: float) -> Spectrum:
    """Test that K = matrix() is symmetric and that λmin ≥ −n eps λmax."""
    if n > LARGEST_TESTED:
        return Spectrum("unknown")
    K = matrix()
    # The mean row sum and the diagonal both bound λmax from below, so this allowance is within the rule.
    allowance = n * eps * max(K.sum() / n, np.abs(K.diagonal()).max())
    asymmetry = np.abs(K - K.T)
    if asymmetry.max() > max(allowance, 64 * eps * np.abs(K).max()):
        i, j = np.unravel_index(asymmetry.argmax(), K.shape)
        raise ValueError(
            f"The kernel matrix is not symmetric: it holds {K[i, j]!s} for one pair of rows and {K[j, i]!s} "
            "for the same pair reversed. Compute it between the training rows and themselves, in one order."
        )
    # Cholesky's method succeeds exactly on positive definite matrices, and is far cheaper than eigenvalues.
    shifted = np.add(K, 0, out=asymmetry)
    shifted.flat[:: n + 1] += allowance
    if lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)[1] == 0:
        return Spectrum("tested")
    eigenvalues = eigvalsh(K, overwrite_a=True, check_finite=False)
    if eigenvalues[0] >= -n * eps * eigenvalues[-1]:
        return Spectrum("tested")
    return Spectrum("indefinite", float(eigenvalues[0]))


def factorise(K: np.ndarray) -> np.ndarray:
    """Φ with K = ΦΦᵀ to rounding and as few columns as that allows, by Cholesky's method with pivoting."""
    # On a unit diagonal, "to rounding" holds for each entry and not just for the largest.
    lengths = np.sqrt(np.where(K.diagonal() > 0, K.diagonal(), 1.0))
    L, pivots, rank, _ = lapack.dpstrf((K / np.outer(lengths, lengths)).T, lower=True, overwrite_a=True)
    factor = np.zeros((len(K), max(rank, 1)))
    factor[pivots - 1, :rank] = np.tril(L[:, :rank])
    return factor * lengths[:, None]
