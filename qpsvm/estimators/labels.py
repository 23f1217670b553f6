"""Class labels of any type that can be sorted."""

from numbers import Real
from typing import Any

import numpy as np


def as_labels(y: Any) -> np.ndarray:
    """y as an array, with every label still of the type that it was given in."""
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        given = np.array(y, dtype=object)
        if not all(isinstance(label, str) for label in given.flat):
            return given  # NumPy turned a number, or a NaN, into text
    return labels


def encode(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and the position of each label among them."""
    if labels.dtype.kind in "OMm":
        from pandas import isna  # it knows None, NaN, NaT and NA

        missing = np.flatnonzero(isna(labels))
        if len(missing):
            raise ValueError(
                f"y has no label at row {missing[0]} (counting from 0): it holds {labels.flat[missing[0]]}. "
                "Drop that row, or give it a class."
            )
    try:
        classes, positions = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(
            f"The labels in y cannot be sorted ({error}). Give them all one type, such as text."
        ) from error
    if classes.dtype.kind in "fO":
        for label in classes.tolist():
            if isinstance(label, float | Real) and label % 1:
                raise ValueError(
                    f"Unknown label type: continuous. y holds {label}, which looks like a quantity and not "
                    "a class. To predict a quantity use SVR; if these are classes, give them as text."
                )
    return classes, positions.reshape(labels.shape)
