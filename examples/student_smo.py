"""A homework SMO, with and without a common slip, for mark_smo.py to mark."""

import numpy as np


def careful(K, y, C):
    return smo(K, y, C, bound_rows_vote=False)


def careless(K, y, C):
    return smo(K, y, C, bound_rows_vote=True)


def smo(K, y, C, bound_rows_vote):
    """Step on the pair that most violates the KKT conditions. Returns alpha and b."""
    z = np.zeros(len(y))  # y * alpha, so that the equality is sum(z) = 0
    lower, upper = np.minimum(0, C * y), np.maximum(0, C * y)
    wish = y.astype(float)  # the b that would put each row on its margin
    for _ in range(200_000):
        i = np.where(z < upper, wish, -np.inf).argmax()
        j = np.where(z > lower, wish, np.inf).argmin()
        if wish[i] - wish[j] < 1e-9:
            break
        curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        t = min((wish[i] - wish[j]) / curvature, upper[i] - z[i], z[j] - lower[j])
        z[i], z[j] = min(z[i] + t, upper[i]), max(z[j] - t, lower[j])
        wish -= t * (K[i] - K[j])
    # The slip: a support vector with alpha = C need not lie on its margin, so it says little about b.
    b = wish[z != 0].mean() if bound_rows_vote else (wish[i] + wish[j]) / 2
    return y * z, b
