"""Fitting and scoring a search's candidates on its splits, by a shortcut or in the plain way."""

import math
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np

from qpsvm.evaluation.answers import Answers
from qpsvm.evaluation.nesting import worst_certificate
from qpsvm.evaluation.scoring import Scoring
from qpsvm.evaluation.setups import configured
from qpsvm.evaluation.shortcuts import USER_CODE
from qpsvm.evaluation.splits import Pair, features, row_count, take, take_params


@dataclass
class Trials:
    """Results for some candidates on some splits. Every array is [candidate, split]."""

    splits: np.ndarray
    made: np.ndarray  # False where the fit is still to be made
    gaps: np.ndarray
    optimal: np.ndarray
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # "fit_time", "test_score", ...
    errors: list[str] = field(default_factory=list)
    shortcomings: list[str] = field(default_factory=list)
    warnings: list[Warning] = field(default_factory=list)
    several: bool = False  # whether a scoring function returned a dict

    @staticmethod
    def blank(count: int, splits: np.ndarray) -> "Trials":
        shape = count, len(splits)
        return Trials(splits, np.zeros(shape, bool), np.full(shape, math.nan), np.zeros(shape, bool))

    def column(self, name: str, fill: float = math.nan) -> np.ndarray:
        if name not in self.columns:
            self.columns[name] = np.full(self.made.shape, fill)
        return self.columns[name]

    def absorb(self, candidates: Sequence[int], part: "Trials", fill: float) -> None:
        """Take in the fits that `part` has made. A score that a fit does not have is `fill`."""
        rows, columns = np.nonzero(part.made)
        places = np.asarray(candidates)[rows], part.splits[columns]
        self.made[places] = True
        self.gaps[places], self.optimal[places] = part.gaps[part.made], part.optimal[part.made]
        for name, values in part.columns.items():
            self.column(name, fill)[places] = values[part.made]
        self.errors += part.errors
        self.shortcomings += part.shortcomings
        self.warnings += part.warnings
        self.several |= part.several


@dataclass(frozen=True, eq=False)
class Judge:
    """Scores fits. It is sent to the workers, so that only scores come back."""

    y: Any
    splits: Sequence[Pair]
    scoring: Scoring
    weights: Any  # for the scorers
    with_train: bool
    error_score: Any

    def _sides(self, split: int) -> dict[str, np.ndarray]:
        train, test = self.splits[split]
        return {"test": test, "train": train} if self.with_train else {"test": test}

    def _weights(self, name: str, rows: np.ndarray) -> dict[str, Any]:
        if self.weights is None or not self.scoring.takes_weights(name):
            return {}
        return take_params(
            {"sample_weight": self.weights}, rows, row_count(self.y if self.y is not None else self.weights)
        )

    def _score(
        self, scorer: Callable[..., Any], model: Any, X: Any, y: Any, weights: Any, into: Trials
    ) -> Any:
        try:
            score = scorer(model, X, **weights) if y is None else scorer(model, X, y, **weights)
        except Exception:
            if self.error_score == "raise":
                raise
            message = (
                f"Scoring failed, so this fit gets the score {self.error_score}:\n{traceback.format_exc()}"
            )
            into.warnings.append(UserWarning(message))
            return None
        for value in score.values() if isinstance(score, dict) else [score]:
            if not isinstance(value, Real) and not (hasattr(value, "item") and np.size(value) == 1):
                raise ValueError(f"scoring must return a number, but {scorer!r} returned {value!r}.")
        return score

    def __call__(self, answers: Answers) -> Trials:
        """Score the answers of a shortcut."""
        start, made = perf_counter(), ~np.isnan(answers.gaps)
        trials = Trials(answers.splits, made, answers.gaps, made.copy(), warnings=list(answers.warnings))
        trials.optimal[list(answers.shortcomings)] = False
        trials.shortcomings += answers.shortcomings.values()
        for place, split in enumerate(answers.splits.tolist()):
            members = np.flatnonzero(made[:, place])
            remaining = answers.values[members, answers.rows(place)]
            for side, rows in self._sides(split).items() if len(members) else ():
                values, remaining = remaining[:, : len(rows)], remaining[:, len(rows) :]
                for name in self.scoring.given:
                    scores = self._score_all(name, answers.reader, values, rows, trials)
                    trials.column(f"{side}_{name}")[members, place] = scores
        trials.column("fit_time", answers.seconds / made.size)
        trials.column("score_time", (perf_counter() - start) / made.size)
        return trials

    def _score_all(self, name: str, reader: Any, values: np.ndarray, rows: np.ndarray, into: Trials) -> Any:
        y, weights = take(self.y, rows), self._weights(name, rows)
        scores = (
            None if y is None else self.scoring.at_once(name, reader, values, y, weights.get("sample_weight"))
        )
        if scores is not None:
            return scores
        scorer = type(reader).score if self.scoring.given[name] is None else self.scoring.scorers[name]
        alike = self.scoring.alike(name, reader, values)
        with USER_CODE:
            found = {
                k: self._score(scorer, reader, values[k], y, weights, into) for k in dict.fromkeys(alike)
            }
        return [self.error_score if found[k] is None else np.asarray(found[k]).item() for k in alike]

    def plain(
        self, estimator: Any, candidate: dict[str, Any], X: Any, split: int, params: dict[str, Any]
    ) -> Trials:
        """Fit one candidate from nothing, and score it."""
        trials, train = Trials.blank(1, np.array([split])), self.splits[split][0]
        trials.made.fill(True)
        model = configured(estimator, candidate)
        data = [features(model, X, train, train)] + ([] if self.y is None else [take(self.y, train)])
        start = perf_counter()
        try:
            model.fit(*data, **take_params(params, train, row_count(X)))
        except Exception as error:
            if self.error_score == "raise":
                raise
            trials.errors.append(f"{type(error).__name__}: {error}")
        fitted = perf_counter()
        if not trials.errors:
            if proof := worst_certificate(model):
                trials.gaps.fill(proof.gap)
                trials.optimal.fill(proof.optimal)
            for side, rows in self._sides(split).items():
                X_side, y_side = features(model, X, rows, train), take(self.y, rows)
                for name, scorer in self.scoring.scorers.items():
                    score = self._score(scorer, model, X_side, y_side, self._weights(name, rows), trials)
                    trials.several |= isinstance(score, dict)
                    for key, value in (score if isinstance(score, dict) else {name: score}).items():
                        if value is not None:
                            trials.column(f"{side}_{key}", np.asarray(value, dtype=float).item())
        trials.column("fit_time", fitted - start)
        trials.column("score_time", perf_counter() - fitted)
        return trials
