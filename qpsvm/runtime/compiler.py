"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered and fused, so that they vectorise. NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile an entry point on its first call, and keep the machine code for later processes.

    Numba does not notice an edit to a compiled function in another file, so functions that call
    each other share a file.
    """
    try:
        return numba.njit(function, cache=True, **OPTIONS)
    except RuntimeError:  # a read-only install, and no writable cache folder either
        return numba.njit(function, **OPTIONS)


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls, and that is merged into its callers."""
    options: dict[str, Any] = {**OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(function, **options)
