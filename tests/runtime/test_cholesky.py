import numpy as np
import pytest
from numpy.testing import assert_allclose

from qpsvm.runtime import cholesky


@pytest.mark.parametrize("n", [5, 16, 17, 50])
def test_pieces_give_the_factor_whatever_lies_below_the_diagonal(n, monkeypatch):
    monkeypatch.setattr(cholesky, "AT_ONCE", 5)
    monkeypatch.setattr(cholesky, "BAND", 8)
    U = np.triu(np.random.default_rng(n).random((n, n))) + 3 * np.eye(n)
    A = np.where(np.tri(n, k=-1), np.nan, U.T @ U)
    indefinite = A.copy()
    indefinite[-1, -1] -= 1.01 * U[-1, -1] ** 2
    assert cholesky.cholesky_in_place(A)
    assert_allclose(np.triu(A), U, atol=1e-12)
    assert not cholesky.cholesky_in_place(indefinite)
