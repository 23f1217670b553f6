"""The one way in which loops are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

# Sums may be reordered and fused, so that they vectorise. NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


@cache
def _checksum(file: str) -> int:
    return zlib.crc32(Path(file).read_bytes()) if Path(file).is_file() else 0


def compiled(function: Callable[..., Any]) -> Any:
    """Compile an entry point on its first call, and keep the machine code for later processes."""
    # Numba checks only the function's own file, and after an upgrade would run old code from the others.
    # Its cache files are named after the function, so that name gets a checksum of them.
    by_numba = [value for value in function.__globals__.values() if "numba." in type(value).__module__]
    files = {value.__wrapped__.__code__.co_filename for value in by_numba if hasattr(value, "__wrapped__")}
    function.__qualname__ += f"_{sum(map(_checksum, files | {__file__})):x}"
    try:
        return numba.njit(function, cache=True, **OPTIONS)
    except RuntimeError:  # a read-only install, and no writable cache folder either
        return numba.njit(function, **OPTIONS)


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls, and that is merged into its callers."""
    options: dict[str, Any] = {**OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(function, **options)
