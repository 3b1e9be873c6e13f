"""scikit-learn's named scorers, such as `f1_macro` and `roc_auc`, applied to stored fits.

A scorer asks an estimator for its predictions. Here it asks a stand-in that repeats what a fit
stored, so the scores are scikit-learn's own, and a table needs no model.
"""

import warnings
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.fits import DECISIONS, PROBABILITIES, Fit
from nonsmooth.experiment.scores import scored_rows

NAMES: list[str] = get_scorer_names()


class _Replay(BaseEstimator):  # type: ignore[misc]
    """It has a method for each of its `answers`, and no other."""

    def __init__(self, answers: dict[str, Labels], classes_: Labels | None = None) -> None:
        self.answers, self.classes_ = answers, classes_

    def __getattr__(self, name: str) -> Callable[[Any], Labels]:
        if name not in self.__dict__.get("answers", ()):
            raise AttributeError(name)

        def method(X: Any) -> Labels:
            return self.answers[name]

        method.__name__ = name  # scikit-learn tells the kind of answer by it.
        return method


class _ReplayedClassifier(ClassifierMixin, _Replay):  # type: ignore[misc]
    pass


class _ReplayedRegressor(RegressorMixin, _Replay):  # type: ignore[misc]
    pass


def _value(name: str, replay: _Replay, actual: Labels) -> float:
    with warnings.catch_warnings():
        # As for a class that is never predicted, whose precision then counts as 0.
        warnings.simplefilter("ignore")
        return float(get_scorer(name)(replay, actual, actual))


def _works(name: str, replay: _Replay, actual: Labels) -> bool:
    try:
        _value(name, replay, actual)
    except (AttributeError, TypeError, ValueError):
        return False
    return True


@cache
def needs(name: str, *, classifier: bool) -> tuple[str, ...] | None:
    """What a fit must store for this scorer beside its predictions; None if it suits no such task.

    scikit-learn does not publish this, so the scorer is tried on four rows.
    """
    measured, words = np.array([0.5, 1.5, 2.5, 4.5]), np.array(list("abab"))
    # Those that compare clusterings take any values, even words, and are for classes.
    takes = [_works(name, _ReplayedRegressor({"predict": y}), y) for y in (measured, words)]
    of_values = takes == [True, False]
    if of_values or not classifier:
        return () if of_values and not classifier else None
    labels = np.array([0, 1, 0, 1])
    answers = {"predict": labels, DECISIONS: labels - 0.5, PROBABILITIES: np.eye(2)[labels]}
    for method, answer in answers.items():
        if _works(name, _ReplayedClassifier({method: answer}, labels[:2]), labels):
            return () if method == "predict" else (method,)
    return None


def scorer_values(
    names: Iterable[str], data: Dataset, draws: list[Draw], fits: list[Fit]
) -> list[dict[str, float]]:
    """For each fit, its scores by name. One that its test rows leave undefined is left out."""
    replays = [_replayed(data, draws[fit.record["draw"]], fit) for fit in fits]
    found: list[dict[str, float]] = [{} for _ in fits]
    for name in names:
        cause = "it is not defined on these test rows"
        for scores, (replay, actual) in zip(found, replays, strict=True):
            try:
                if np.isfinite(value := _value(name, replay, actual)):
                    scores[name] = value
            except ValueError as error:
                cause = str(error).rstrip(".")
        if not any(name in scores for scores in found):
            raise InputError(f"cannot take the score {name}: {cause}. Choose another score.")
    return found


def _replayed(data: Dataset, draw: Draw, fit: Fit) -> tuple[_Replay, Labels | Floats]:
    actual = data.y[draw.test]
    if (classes := fit.classes) is None:
        rows = scored_rows(None if data.weights is None else data.weights[draw.test])
        return _ReplayedRegressor({"predict": fit.encoded[rows]}), actual[rows]
    # The positive class is 1, as in scikit-learn, or else the second in sorted order.
    labels = classes if classes.dtype.kind == "i" and 1 in classes else np.arange(len(classes))
    answers = {"predict": labels[fit.encoded], **fit.responses}
    return _ReplayedClassifier(answers, labels), labels[np.searchsorted(classes, actual)]
