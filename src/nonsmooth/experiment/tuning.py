"""Choosing a model's settings by cross-validation inside a draw's training rows.

A *draw* is one division into training and test rows. Its test rows then score the whole procedure,
the choice included. This is nested cross-validation (Cawley and Talbot, 2010), which choosing from
a sweep's test scores is not.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from nonsmooth.arrays import Ints
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError, SolverError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.fits import Fit
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.scores import ERROR_SCORES, MEDIAN, higher_is_better
from nonsmooth.experiment.scoring import score_model, values_of
from nonsmooth.experiment.splits import folds_of, groups_among

FOLDS = 5
"""The most folds to tune on: the default of scikit-learn's `GridSearchCV`."""

Fitter = Callable[[Dataset, list[Draw], ModelSpec], list[Fit]]
"""Makes one fit of a model for each draw."""


def inner_draws(data: Dataset, draw: Draw, seed: int) -> list[Draw]:
    """Cut the draw's training rows into `FOLDS` folds, or as many as its rarest class has groups.

    A group is a set of rows that must stay together, such as one subject's, or else a single row.
    There are no folds if a class has a single group, or if the rows in time order allow none.
    """
    rows, classifier = draw.train, data.task == "classification"
    strata: Ints = draw.train_classes if classifier else np.zeros_like(rows)
    groups = groups_among(data, rows)
    class_and_group = np.unique(np.c_[strata, rows if groups is None else groups], axis=0)
    groups_per_class = np.unique(class_and_group[:, 0], return_counts=True)[1]
    most_folds = len(rows) - 1 if data.ordered else len(rows)
    count = min(FOLDS, groups_per_class.min(), most_folds)
    found = []
    if count > 1:
        with suppress(InputError):
            for train, test in list(folds_of(data, rows, strata, int(count), [seed, 0])):
                classes = strata[rows.searchsorted(train)]
                if not classifier or np.ptp(classes):
                    found.append(Draw(train, test, classes if classifier else classes[:0]))
    return found


def tuned_settings(
    data: Dataset, draw: Draw, spec: ModelSpec, seed: int, score: str, fitter: Fitter
) -> tuple[dict[str, Any], int]:
    """The values of `spec.tune` with the best mean score, and the number of folds behind them.

    Of equals, and where there are no folds, the first is taken.
    """
    choices, folds = spec.choices, inner_draws(data, draw, seed)
    if not folds:
        return choices[0], 0
    if spec.weighted and score in ERROR_SCORES:
        score = f"weighted_{score}"  # Or the choice would undo the weights.
    if data.task == "classification":
        # The folds are scored against the labels that training has, wrong ones included.
        y = data.y.copy()
        y[draw.train] = np.unique(data.y)[draw.train_classes]
        data = replace(data, y=y)
    merits, failure = np.full(len(choices), -np.inf), None
    for number, choice in enumerate(choices):
        candidate = spec.with_settings(choice)
        try:
            fits = fitter(data, folds, candidate)
        except (ValueError, SolverError) as error:
            # Such as more neighbours than a fold has rows. Other values may still do.
            failure = failure or error
            continue
        try:
            scores = score_model(data, folds, fits, [score], quantile=spec.quantile or MEDIAN)
        except InputError:
            scores = []
        if not (values := values_of(score, scores)):
            # These folds leave the score undefined, as a single class does the ROC curve.
            return choices[0], 0
        merits[number] = np.mean(values) * (1 if higher_is_better(score) else -1)
    if failure and np.isinf(merits).all():
        raise failure
    return choices[int(merits.argmax())], len(folds)
