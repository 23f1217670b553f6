"""The fastest Gram for a kernel and its rows."""

from qpsvm.kernels.base import Kernel
from qpsvm.kernels.compiled_gram import CompiledGram, suits_panels
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.linear_gram import LinearGram
from qpsvm.kernels.rows import Rows
from qpsvm.kernels.standard import RBF, Linear, Polynomial


def make_gram(kernel: Kernel, X: Rows, *, centring: bool = False) -> Gram:
    """Pass `centring=True` if the model's coefficients will sum to zero. X comes from `as_rows`."""
    kernel.validate()
    if type(kernel) is Linear:
        return LinearGram(X, centring)
    if (type(kernel) is RBF or type(kernel) is Polynomial) and suits_panels(X):
        return CompiledGram(kernel, X)
    return Gram(kernel, X)
