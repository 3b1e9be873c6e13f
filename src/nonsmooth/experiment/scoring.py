"""Scoring stored predictions against the test labels, and comparing the models' scores."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, cast

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.experiment.comparisons import Comparison, Estimate, estimate, mcnemar, paired
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.fits import Fit, FitRecord
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.scores import SCORES, accuracy, balanced_accuracy, confusion, errors
from nonsmooth.experiment.splits import Split


class Score(FitRecord):
    """A fit's record with the scores of its task."""

    n_train: int
    n_test: int
    accuracy: NotRequired[float]
    balanced_accuracy: NotRequired[float]
    confusion: NotRequired[list[list[int]]]
    max_error: NotRequired[float]
    mean_error: NotRequired[float]
    rmse: NotRequired[float]
    max_error_inside: NotRequired[float]
    """On the test rows whose every input lies within its range in training, if there are any."""
    max_error_outside: NotRequired[float]


class Provenance(Record, frozen=True):
    source: str
    fingerprint: str
    """SHA-256 of the data's content."""
    warnings: list[str]


class Scores(Record, frozen=True):
    """Of all models on one list of draws."""

    provenance: Provenance
    classes: list[str]
    """Empty for regression."""
    train_counts: list[list[int]]
    """For each draw, the training rows of each class; for regression, of all."""
    test_sizes: list[int]
    fits: dict[str, list[Score]]
    comparisons: list[dict[str, Comparison]] = []  # noqa: RUF012 (msgspec copies it)
    """For each point of the sweep, by model."""


def _unscored(fit: Fit, draw: Draw) -> Score:
    return cast(Score, {**fit.record, "n_train": len(draw.train), "n_test": len(draw.test)})


def score_fits(
    y: Labels, draws: list[Draw], fits: list[Fit], *, sort_test_labels: bool = False
) -> list[Score]:
    """`sort_test_labels` parts the labels from their rows, to show what such a slip would score."""
    classes, codes = np.unique(y, return_inverse=True)
    scores: list[Score] = []
    for fit in fits:
        draw = draws[fit.record["draw"]]
        actual = np.sort(codes[draw.test]) if sort_test_labels else codes[draw.test]
        matrix = confusion(actual, fit.predictions, np.arange(len(classes)))
        score = _unscored(fit, draw)
        score["accuracy"], score["balanced_accuracy"] = accuracy(matrix), balanced_accuracy(matrix)
        score["confusion"] = matrix.tolist()
        scores.append(score)
    return scores


def score_regressions(X: Floats, y: Floats, draws: list[Draw], fits: list[Fit]) -> list[Score]:
    scores = []
    for fit in fits:
        draw = draws[fit.record["draw"]]
        score = _unscored(fit, draw)
        actual, trained, tested = y[draw.test], X[draw.train], X[draw.test]
        score["max_error"], score["mean_error"], score["rmse"] = errors(actual, fit.predictions)
        inside = ((trained.min(axis=0) <= tested) & (tested <= trained.max(axis=0))).all(axis=1)
        sizes = np.abs(fit.predictions - actual)
        if inside.any():
            score["max_error_inside"] = float(sizes[inside].max())
        if not inside.all():
            score["max_error_outside"] = float(sizes[~inside].max())
        scores.append(score)
    return scores


def values_of(name: str, scores: Sequence[Mapping[str, Any]]) -> list[float]:
    """Of those fits that have this score."""
    return [score[name] for score in scores if name in score]


def shown_fits(scores: Sequence[Score]) -> list[int]:
    """The positions of the fits that stand for a model: every draw, or else the median seed."""
    positions = range(len(scores))
    if len({score["draw"] for score in scores}) > 1:
        return list(positions)
    values = values_of("accuracy", scores) or values_of("max_error", scores)
    return [sorted(positions, key=values.__getitem__)[(len(scores) - 1) // 2]]


def overlap(split: Split, draws: list[Draw]) -> float:
    """What `estimate` adds for these draws. On fixed test rows they are independent."""
    if not split.moves_test_rows:
        return 0.0
    return sum(len(draw.test) for draw in draws) / sum(len(draw.train) for draw in draws)


def compare(
    scores: Mapping[str, list[Score]],
    reference: str,
    score: str,
    overlap: float,
    rows_right: Mapping[str, list[Labels]] | None = None,
) -> dict[str, Comparison]:
    """Of models on the same draws. For classes, `rows_right` marks each fit's right test rows."""
    positions = {model: shown_fits(fits) for model, fits in scores.items()}
    shown = {model: [scores[model][each] for each in positions[model]] for model in scores}

    def means(model: str) -> dict[str, Estimate]:
        values = {name: values_of(name, shown[model]) for name in SCORES}
        return {name: estimate(each, overlap) for name, each in values.items() if each}

    def difference(model: str) -> Estimate | None:
        if model == reference:
            return None
        pair = model, reference
        if rows_right and score == "accuracy" and len(shown[model]) == 1:
            return mcnemar(*(rows_right[each][positions[each][0]] for each in pair))
        ours, theirs = (values_of(score, shown[each]) for each in pair)
        return paired(ours, theirs, overlap)

    return {model: Comparison(means(model), difference(model)) for model in scores}
