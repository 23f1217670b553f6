"""The RBF and polynomial kernels, through the compiled loops."""

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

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


class Points(NamedTuple):
    """Rows arranged for `loops.evaluate`: in panels, or else in an index by feature."""

    panels: np.ndarray
    norms: np.ndarray
    index_starts: np.ndarray = np.empty(0, np.int64)
    index_places: np.ndarray = np.empty(0, np.int32)
    index_values: np.ndarray = np.empty(0)


def _suits_panels(X: Rows) -> bool:
    """Panels are dense, and must fit the CPU's cache: very wide or very sparse rows do not suit them."""
    return X.shape[1] <= (min(2048, 256 + 64 * X.nnz / X.shape[0]) if sp.issparse(X) else 2048)


def suits_loops(kernel: RBF | Polynomial, X: Rows) -> bool:
    """An index gives products but not differences, which rows far from the origin need."""
    if _suits_panels(X):
        return True
    return sp.issparse(X) and (isinstance(kernel, Polynomial) or kernel.gamma * squared_norms(X).max() < 256)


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
        self._indexed = not _suits_panels(X)
        self._whole: Points | None = None
        self.cheap = self._entries_per_row <= 128 and not self._indexed
        self.steers_in_single = 1e-15 < largest < 1e15 and (
            kernel.gamma * largest < 1e4 if isinstance(kernel, RBF) else 1e-10 < self.diagonal.max() < 1e10
        )

    def _compress(self, X: Rows) -> tuple[np.ndarray, ...]:
        """The centred rows as (starts, features, values, squared norms)."""
        rows: tuple[np.ndarray, ...]
        if sp.issparse(X):
            X = centred(X, self._centre)
            rows = X.indptr.astype(np.int64), X.indices.astype(np.int32), X.data.copy(), squared_norms(X)
        else:
            rows = loops.compressed(X, self._centre)
        if not rows[3].max() < 1e300:
            raise ValueError("X holds values so large that their squares overflow. Scale the features.")
        return rows

    def _pack(self, which: np.ndarray, dtype: DTypeLike, keep: bool = False) -> Points:
        """The rows `which`, where −1 leaves a place empty. Unless kept, the next call overwrites them."""
        width = LINE_BYTES // np.dtype(dtype).itemsize
        count, n_features = -(-len(which) // width), self.X.shape[1]
        norms = np.zeros((count, width), dtype)
        if self._indexed:
            starts, features, values, row_norms = self._rows
            norms.reshape(-1)[: len(which)] = row_norms[which]  # an empty place has no coefficient
            index = sp.csr_array((values, features, starts), self.X.shape)[which].tocsc()
            lists = index.indptr.astype(np.int64, copy=False), index.indices.astype(np.int32), index.data
            return Points(np.empty((count, 0, width), dtype), norms, *lists)
        shape = (count, n_features, width)
        if keep:
            panels = np.ndarray(shape, dtype, aligned_bytes(count * n_features * LINE_BYTES))
        else:
            panels = scratch("panels", shape, dtype)
        panels.fill(0)
        loops.pack(self._rows, which, panels, norms)
        return Points(panels, norms)

    def _tasks(self, n_rows: int, n_columns: int) -> list[slice]:
        cost = max(1, n_columns) * (
            self._entries_per_row * (1 + 9 * self._indexed) + TRANSFORM_COST
        )  # of a row
        if n_rows * cost < 2 * SMALLEST_TASK:
            return [slice(0, n_rows)]
        share = max(n_rows / (4 * thread_count()), SMALLEST_TASK / cost)
        return tiles(n_rows, min(share, LARGEST_TASK / cost, 2048))

    def block(self, rows: np.ndarray, columns: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
        if self.cheap or not np.array_equal(columns, self._everything):
            points = self._pack(columns, dtype)
        else:  # a cache asks for whole rows again and again
            if self._whole is None or self._whole.norms.dtype != dtype:
                self._whole = self._pack(columns, dtype, keep=True)
            points = self._whole
        block = scratch("block", (len(rows), points.norms.size), dtype)
        fixed = tuple(points), self._shape, np.empty((0, 0, 0), dtype), _NO_COLUMNS, _NO_SUMS
        tasks = self._tasks(len(rows), points.norms.size)
        parallel_map(lambda part: loops.evaluate(self._rows, rows[part], *fixed, block[part]), tasks)
        return block

    def _sums(
        self, rows: Any, which: np.ndarray, points: Points, coef: np.ndarray, columns: np.ndarray, size: int
    ) -> Any:
        sums = np.zeros((len(which), size))
        fixed, no_block = (tuple(points), self._shape, coef, columns), points.norms[:0]
        tasks = self._tasks(len(which), points.norms.size)
        parallel_map(lambda part: loops.evaluate(rows, which[part], *fixed, sums[part], no_block), tasks)
        return sums

    @cached_property
    def _everything(self) -> np.ndarray:
        return np.arange(len(self))

    def apply(
        self, coef: np.ndarray, rows: np.ndarray | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        support = (coef != 0).nonzero()[0]
        packed = self._pack(support, dtype)
        count, width = packed.norms.shape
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
