"""Fit a model on each split, and return its predictions and decision values.

Nothing else in `evaluate` fits anything, so a faster way to the same outcomes belongs behind `fit_splits`.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.parallel import Parallel, delayed

from qpsvm.evaluation import nesting
from qpsvm.evaluation.inputs import Data
from qpsvm.evaluation.schemes import Split
from qpsvm.runtime.progress import progress_bar


@dataclass(frozen=True)
class Outcome:
    """What one fit says about its split's test rows, or the `error` that stopped it."""

    predicted: np.ndarray | None = None
    decision: np.ndarray | None = None  # a column per class; NaN for a class that the fit never saw
    gap: float | None = None  # the worst among the model's certificates
    optimal: bool | None = None
    tuning: nesting.Tuning | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()
    seconds: float = 0.0


def fit_splits(
    estimator: Any,
    data: Data,
    splits: Sequence[Split],
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
    name: str = "Fitting",
) -> list[Outcome]:
    """Return one outcome per split, in order, each from a fresh copy of the estimator."""
    # A grid can have thousands of points, so it is kept only where a single search stands for the model.
    single = sum(split.part == "test" for split in splits) == 1
    jobs = (delayed(_attempt)(estimator, data, split, single or split.part == "training") for split in splits)
    outcomes = []
    # Jobs in threads share the warning filters and can restore them out of order; this puts them back.
    with warnings.catch_warnings(), progress_bar(len(splits), name, show=progress, unit="fit") as bar:
        for outcome in Parallel(n_jobs=n_jobs, return_as="generator")(jobs):
            outcomes.append(outcome)
            bar.update()
    return outcomes


def _attempt(estimator: Any, data: Data, split: Split, keep_grid: bool) -> Outcome:
    start = perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            outcome = _fit_and_predict(clone(estimator), data, split, keep_grid)
        except Exception as error:
            outcome = Outcome(error=f"{type(error).__name__}: {error}")
    messages = dict.fromkeys(f"{warning.category.__name__}: {warning.message}" for warning in caught)
    return replace(outcome, warnings=tuple(messages), seconds=perf_counter() - start)


def _fit_and_predict(model: Any, data: Data, split: Split, keep_grid: bool) -> Outcome:
    X_train, X_test = (_safe_indexing(data.X, rows) for rows in (split.train, split.test))
    if get_tags(model).input_tags.pairwise:  # a Gram matrix: its columns are rows of the data too
        X_train, X_test = (_safe_indexing(_array(K), split.train, axis=1) for K in (X_train, X_test))
    y_train = data.y[split.train]

    arguments = {}
    if data.groups is not None:
        arguments = nesting.keep_groups_whole(model, X_train, y_train, data.groups[split.train])
    elif len(np.unique(split.train)) < len(split.train):
        # A bootstrap sample repeats rows. With copies on both sides, a search would reward memorising.
        arguments = nesting.keep_groups_whole(model, X_train, y_train, split.train)
    if split.validation is not None:
        nesting.tune_on(model, np.isin(split.train, split.validation))
    model.fit(X_train, y_train, **arguments)

    predicted = np.asarray(model.predict(X_test)).reshape(len(split.test))
    if data.classes is None and not np.isfinite(predicted).all():
        raise ValueError("The model predicted NaN or infinity.")
    if data.classes is not None and not np.isin(predicted, data.classes).all():
        raise ValueError("The model predicted a label that is not in y.")
    proofs = list(nesting.certificates(model))
    return Outcome(
        predicted,
        None if data.classes is None else _decision_values(model, data, X_test, y_train),
        gap=float(np.max([proof.gap for proof in proofs])) if proofs else None,
        optimal=all(proof.optimal for proof in proofs) if proofs else None,
        tuning=nesting.read_tuning(model, keep_grid),
    )


def _array(K: Any) -> Any:
    return K if hasattr(K, "tocsr") else np.asarray(K)


def _decision_values(model: Any, data: Data, X: Any, y_train: np.ndarray) -> np.ndarray | None:
    """Return a column per class that grows with the model's belief in that class."""
    assert data.classes is not None
    method = getattr(model, "decision_function", None) or getattr(model, "predict_proba", None)
    if method is None:
        return None
    values = np.asarray(method(X), dtype=float)
    if not np.isfinite(values).all():
        raise ValueError("The model's decision values hold NaN or infinity.")
    if values.ndim == 1:
        values = np.column_stack([-values, values])
    if values.shape[1] == len(data.classes) and not hasattr(model, "classes_"):  # an outlier detector
        return values
    decision = np.full((len(values), len(data.classes)), np.nan)
    decision[:, data.codes(getattr(model, "classes_", np.unique(y_train)))] = values
    return decision
