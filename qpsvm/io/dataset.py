"""The contents of a data file, of either kind."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.io.text import DataError


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows of features with their targets, and what is needed to speak of them in the user's terms."""

    source: str  # the file's name, for messages
    X: Any  # float64: a csr_array from a LIBSVM file; dense from a table or precomputed-kernel rows
    y: np.ndarray | None  # floats or text; None only if a table read for prediction has no target
    rows: np.ndarray  # each row's line or row number in the file, from 1

    # LIBSVM files
    first_index: int = 1  # the index of X's first column: 0 only if the file uses index 0
    serials: np.ndarray | None = None  # the `0:serial` of precomputed-kernel rows

    # Tables
    feature_names: tuple[str, ...] | None = None
    target_name: str | None = None
    id_name: str | None = None
    ids: np.ndarray | None = None
    group_name: str | None = None
    groups: np.ndarray | None = None
    positive: float | str | None = None  # the value of y that the user calls positive
    notes: tuple[str, ...] = ()  # every choice made in reading, for reports

    @property
    def is_table(self) -> bool:
        return self.feature_names is not None

    @property
    def largest_index(self) -> int:
        """LIBSVM's number of features, whose reciprocal is its default gamma."""
        return int(self.X.shape[1]) - 1 + self.first_index

    def to_frame(self) -> Any:
        """Return a table's features as a DataFrame, indexed by the rows' names or else their numbers."""
        import pandas as pd

        if not self.is_table:
            raise ValueError(f"{self.source} is a LIBSVM file, which has no column names. Use X or by_index.")
        return pd.DataFrame(self.X, self.rows if self.ids is None else self.ids, self.feature_names)

    def by_index(self, width: int = 0) -> Any:
        """Return X as a csr_array whose column j is feature index j, padded to `width` columns.

        Two LIBSVM files, or a file and a model, must meet in this form: their own X may start
        and end at different indices. A table's features count from 1.
        """
        from scipy.sparse import csr_array

        X = csr_array(self.X)
        shape = (X.shape[0], max(width, self.largest_index + 1))
        return csr_array((X.data, X.indices + self.first_index, X.indptr), shape=shape)

    def training_matrix(self) -> Any:
        """Return what `fit` takes: X, or for precomputed rows K[i, j] = X[i, serial of row j]."""
        if self.serials is None:
            return self.X
        width = self.X.shape[1]
        wrong = (self.serials < 1) | (self.serials > width) | (self.serials % 1 != 0)
        if wrong.any():
            i = wrong.argmax()
            raise DataError(
                f"{self.source}, line {self.rows[i]}: the serial number {self.serials[i]:g} names no kernel "
                f"column. It must be a whole number from 1 to {width}."
            )
        return self.X[:, self.serials.astype(np.intp) - 1]


def narrowed(*matrices: Any) -> tuple[np.ndarray, list[Any]]:
    """Return the columns that any of these csr_arrays uses, and the arrays with those columns alone.

    LIBSVM's kernels do not notice, and a single large index then costs no memory.
    """
    from scipy.sparse import csr_array

    columns = np.unique(np.concatenate([X.indices for X in matrices]))
    columns = columns if len(columns) else np.array([1])  # a matrix needs a column
    return columns, [
        csr_array(
            (X.data, np.searchsorted(columns, X.indices).astype(X.indptr.dtype), X.indptr),
            shape=(X.shape[0], len(columns)),
        )
        for X in matrices
    ]
