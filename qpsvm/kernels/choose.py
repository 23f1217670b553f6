"""The fastest Gram for a kernel and its rows."""

import numpy as np

from qpsvm.kernels.base import Function, Kernel
from qpsvm.kernels.compiled_gram import CompiledGram, suits_loops
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.linear_gram import LinearGram
from qpsvm.kernels.rows import Rows
from qpsvm.kernels.standard import RBF, Linear, Polynomial


def make_gram(kernel: Kernel, X: Rows, *, centring: bool = False) -> Gram:
    """Pass `centring=True` if the model's coefficients will sum to zero. X comes from `as_rows`."""
    kernel.validate()
    if type(kernel) is Linear:
        return LinearGram(X, centring)
    if (type(kernel) is RBF or type(kernel) is Polynomial) and suits_loops(kernel, X):
        return CompiledGram(kernel, X)
    gram = Gram(kernel, X)
    if isinstance(kernel, Function) and getattr(kernel.function(X[:2], X[:2]), "dtype", None) == np.float32:
        gram.input_eps = float(np.finfo(np.float32).eps)  # its rounding is no sign of an indefinite matrix
    return gram
