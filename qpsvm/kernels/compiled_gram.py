"""The RBF and polynomial kernels, through the compiled loops."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from qpsvm.kernels import loops
from qpsvm.kernels.gram import Expansion, Gram, tiles
from qpsvm.kernels.lines import LINE_BYTES
from qpsvm.kernels.rows import Rows, centred, squared_norms, typical_row
from qpsvm.kernels.standard import RBF, Polynomial
from qpsvm.runtime.scratch import aligned_bytes, scratch
from qpsvm.runtime.threads import parallel_map, thread_count

# Multiply-adds: the least worth waking a thread for, and the most between two checks for Ctrl-C.
SMALLEST_TASK, LARGEST_TASK = 2e7, 1e9
TRANSFORM_COST = 24  # of one exp, in multiply-adds

_NO_SUMS, _NO_COLUMNS = np.empty((0, 0)), np.empty(0, np.int64)


def suits_panels(X: Rows) -> bool:
    """Panels are dense, and must fit the CPU's cache: very wide or very sparse rows do not suit them."""
    return X.shape[1] <= (min(2048, 256 + 64 * X.nnz / X.shape[0]) if sp.issparse(X) else 2048)


class CompiledGram(Gram):
    kernel: RBF | Polynomial

    def __init__(self, kernel: RBF | Polynomial, X: Rows) -> None:
        super().__init__(kernel, X)
        if isinstance(kernel, RBF):  # distances do not depend on the origin
            self._centre = typical_row(X)
            self._shape = (float(kernel.gamma), 0.0, loops.RBF_DEGREE)
        else:
            self._centre = np.zeros(X.shape[1])
            self._shape = (float(kernel.gamma), float(kernel.coef0), int(kernel.degree))
        self._rows = self._compress(X)
        largest = self._rows[3].max()
        self._entries_per_row = self._rows[0][-1] / len(self)
        self.cheap = self._entries_per_row <= 128
        self.steers_in_single = 1e-15 < largest < 1e15 and (
            kernel.gamma * largest < 1e4 if isinstance(kernel, RBF) else 1e-10 < self.diagonal.max() < 1e10
        )

    def _compress(self, X: Rows) -> tuple[np.ndarray, ...]:
        """The centred rows as (starts, features, values, squared norms)."""
        if sp.issparse(X):
            X = centred(X, self._centre)
            rows = X.indptr.astype(np.int64), X.indices.astype(np.int32), X.data.copy(), squared_norms(X)
        else:
            rows = loops.compressed(X, self._centre)
        if not rows[3].max() < 1e300:
            raise ValueError("X holds values so large that their squares overflow. Scale the features.")
        return rows

    def _pack(self, which: np.ndarray, dtype: DTypeLike, keep: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The rows `which` as panels, and their squared norms."""
        width = LINE_BYTES // np.dtype(dtype).itemsize
        shape = (-(-len(which) // width), self.X.shape[1], width)
        if keep:
            panels = np.ndarray(shape, dtype, aligned_bytes(shape[0] * shape[1] * LINE_BYTES))
        else:
            panels = scratch("panels", shape, dtype)
        panels.fill(0)
        norms = np.zeros((shape[0], width), dtype)
        loops.pack(self._rows, which, panels, norms)
        return panels, norms

    def _tasks(self, n_rows: int, n_columns: int) -> list[slice]:
        cost = max(1, n_columns) * (self._entries_per_row + TRANSFORM_COST)  # of one row
        if n_rows * cost < 2 * SMALLEST_TASK:
            return [slice(0, n_rows)]
        share = max(n_rows / (4 * thread_count()), SMALLEST_TASK / cost)
        return tiles(n_rows, min(share, LARGEST_TASK / cost, 2048))

    def block(self, rows: np.ndarray, columns: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
        panels, norms = self._pack(columns, dtype)
        block = scratch("block", (len(rows), norms.size), dtype)
        no_coef = np.empty((0, 0, 0), dtype)

        def fill(part: slice) -> None:
            loops.evaluate(
                self._rows,
                rows[part],
                panels,
                norms,
                self._shape,
                no_coef,
                _NO_COLUMNS,
                _NO_SUMS,
                block[part],
            )

        parallel_map(fill, self._tasks(len(rows), norms.size))
        return block

    def _sums(
        self, rows: Any, which: np.ndarray, packed: Any, coef: np.ndarray, columns: np.ndarray, size: int
    ) -> Any:
        panels, norms = packed
        sums = np.zeros((len(which), size))

        def add(part: slice) -> None:
            loops.evaluate(
                rows, which[part], panels, norms, self._shape, coef, columns, sums[part], norms[:0]
            )

        parallel_map(add, self._tasks(len(which), norms.size))
        return sums

    @cached_property
    def _everything(self) -> np.ndarray:
        return np.arange(len(self))

    def apply(
        self, coef: np.ndarray, rows: np.ndarray | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        support = (coef != 0).nonzero()[0]
        packed = self._pack(support, dtype)
        count, width = packed[1].shape
        padded = np.zeros((count, 1, width), dtype)
        padded.reshape(-1)[: len(support)] = coef[support]
        which = self._everything if rows is None else rows
        return self._sums(self._rows, which, packed, padded, np.zeros(count, np.int64), 1)[:, 0]

    def expansion(self, coef: np.ndarray, bounds: np.ndarray) -> Expansion:
        # Each group is padded to whole panels, so that a panel adds to one group's sums.
        width, outputs, groups = LINE_BYTES // 8, len(coef), len(bounds) - 1
        which = np.concatenate(
            [np.r_[start:stop, np.full((start - stop) % width, -1)] for start, stop in pairwise(bounds)]
        )
        packed = self._pack(which, np.float64, keep=True)
        padded = np.where(which >= 0, coef[:, which], 0.0).reshape(outputs, -1, width).swapaxes(0, 1).copy()
        columns = np.repeat(np.arange(groups) * outputs, -(-np.diff(bounds) // width))

        def evaluate(Z: Rows) -> np.ndarray:
            n = Z.shape[0]
            sums = self._sums(self._compress(Z), np.arange(n), packed, padded, columns, groups * outputs)
            if isinstance(self.kernel, Polynomial):  # which alone can overflow
                self._finite(sums)
            return sums.reshape(n, groups, outputs)

        return evaluate
