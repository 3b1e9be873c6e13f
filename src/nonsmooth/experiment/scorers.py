"""scikit-learn's named scorers, such as `f1_macro` and `roc_auc`, applied to stored fits.

A scorer asks an estimator for its predictions. Here it asks a stand-in that repeats what a fit
stored, so the scores are scikit-learn's own, and a table needs no model.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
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
from nonsmooth.experiment.scores import counted_rows, scoring_weights

NAMES: list[str] = get_scorer_names()


class _Replay(BaseEstimator):  # type: ignore[misc]
    """A stand-in estimator. `answers` maps the name of each method it has to what that returns."""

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


def _value(name: str, replay: _Replay, actual: Labels, weights: Floats | None = None) -> float:
    """Apply the scorer. The stand-in ignores its inputs, so `actual` serves as `X` too."""
    with warnings.catch_warnings():
        # As for a class that is never predicted, whose precision then counts as 0.
        warnings.simplefilter("ignore")
        if weights is not None and "max_error" not in name:  # That one takes no weights.
            return float(get_scorer(name)(replay, actual, actual, sample_weight=weights))
        return float(get_scorer(name)(replay, actual, actual))


def _works(name: str, replay: _Replay, actual: Labels) -> bool:
    try:
        _value(name, replay, actual)
    except (AttributeError, TypeError, ValueError):
        return False
    return True


@cache
def needs(name: str, *, classifier: bool) -> tuple[str, ...] | None:
    """The methods beside `predict` that this scorer calls; None if it does not suit the task.

    A fit must store what they return. scikit-learn does not publish this, so the scorer is tried on
    four rows.
    """
    measured, words = np.array([0.5, 1.5, 2.5, 4.5]), np.array(list("abab"))
    # A scorer of regression takes numbers and refuses words. Those that compare clusterings take
    # both, and count as scorers of classes.
    takes_numbers, takes_words = (
        _works(name, _ReplayedRegressor({"predict": y}), y) for y in (measured, words)
    )
    of_regression = takes_numbers and not takes_words
    if not classifier:
        return () if of_regression else None
    if of_regression:
        return None
    labels = np.array([0, 1, 0, 1])
    answers = {"predict": labels, DECISIONS: labels - 0.5, PROBABILITIES: np.eye(2)[labels]}
    for method, answer in answers.items():
        if _works(name, _ReplayedClassifier({method: answer}, labels[:2]), labels):
            return () if method == "predict" else (method,)
    return None


def scorer_values(
    name: str, data: Dataset, draws: list[Draw], fits: list[Fit], *, pool: bool
) -> tuple[list[float], bool]:
    """Each fit's score, and whether that is one score of all their test rows together.

    It is if `pool` says so, or if some draw leaves the score undefined, as a single row does r2.
    """
    with suppress(ValueError):
        values = [] if pool else [_on_test_rows(name, data, draws, [fit]) for fit in fits]
        if values and np.isfinite(values).all():
            return values, False
    try:
        if np.isfinite(value := _on_test_rows(name, data, draws, fits)):
            return [value] * len(fits), True
        cause = "it is not defined on these test rows"
    except ValueError as error:
        cause = str(error).rstrip(".")
    many = fits[0].classes is not None and len(fits[0].classes) > 2
    remedy = "one for three or more classes, such as f1_macro" if many else "another score"
    raise InputError(f"cannot take the score {name}: {cause}. Choose {remedy}.")


def _on_test_rows(name: str, data: Dataset, draws: list[Draw], fits: list[Fit]) -> float:
    """One score of the test rows of all these fits together."""
    rows = np.concatenate([draws[fit.record["draw"]].test for fit in fits])
    actual, encoded = data.y[rows], np.concatenate([fit.encoded for fit in fits])
    if (classes := fits[0].classes) is None:
        weights = data.weights_of(rows)
        counted = counted_rows(weights)
        weights = scoring_weights(weights)
        replay = _ReplayedRegressor({"predict": encoded[counted]})
        return _value(name, replay, actual[counted], weights)
    # The positive class is 1, as in scikit-learn, or else the second in sorted order.
    labels = classes if classes.dtype.kind == "i" and 1 in classes else np.arange(len(classes))
    answers = {"predict": labels[encoded]} | {
        method: np.concatenate([fit.responses[method] for fit in fits])
        for method in fits[0].responses
    }
    actual = labels[np.searchsorted(classes, actual)]
    return _value(name, _ReplayedClassifier(answers, labels), actual)
