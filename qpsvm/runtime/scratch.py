"""Large work arrays that are reused, because touching fresh memory can cost more than filling it."""

import math
import threading

import numpy as np
from numpy.typing import DTypeLike

KEPT_BYTES = 32 * 2**20  # per name and thread, between fits
_CACHE_LINE = 64


class _Buffers(threading.local):
    def __init__(self) -> None:
        self.by_name: dict[str, np.ndarray] = {}


_buffers = _Buffers()


def aligned_bytes(size: int) -> np.ndarray:
    """Uninitialised memory that starts on a cache line, so that no vector load straddles two."""
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size]


def scratch(name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    """An uninitialised array, valid until this thread next asks for the same name."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if name not in _buffers.by_name or _buffers.by_name[name].size < size:
        _buffers.by_name.pop(name, None)
        # Room to grow costs nothing until it is touched.
        _buffers.by_name[name] = aligned_bytes(KEPT_BYTES if size <= KEPT_BYTES else 2 * size)
    return np.ndarray(shape, dtype, _buffers.by_name[name])


def release_scratch() -> None:
    """Give back this thread's large arrays."""
    _buffers.by_name = {name: array for name, array in _buffers.by_name.items() if array.size <= KEPT_BYTES}
