"""Cholesky's factorisation in pieces, since Ctrl-C is not heard during a call to LAPACK."""

import numpy as np
from scipy.linalg import blas, lapack

from qpsvm.runtime.threads import checkpoint

AT_ONCE = 2500  # rows: up to here one call is over in a moment
BAND = 256  # rows per piece


def cholesky_in_place(A: np.ndarray) -> bool:
    """Replace the upper triangle of A by U, with UᵀU = A. Returns False unless A is positive definite.

    A is C-contiguous. Its lower triangle may hold anything, before and after.
    """
    if len(A) <= AT_ONCE:
        return bool(lapack.dpotrf(A.T, lower=True, overwrite_a=True, clean=False)[1] == 0)
    for start in range(0, len(A), BAND):
        checkpoint()
        band, above = A[start : start + BAND, start:], A[:start, start:]
        size = len(band)
        band[:, :size] = np.triu(band[:, :size])
        band -= above[:, :size].T @ above
        corner, failed = lapack.dpotrf(band[:, :size])
        if failed:
            return False
        band[:, size:] = blas.dtrsm(1.0, corner, band[:, size:].T, side=1).T
        band[:, :size] = corner
    return True
