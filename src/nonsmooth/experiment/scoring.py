"""Scoring one model's stored predictions against the test labels.

Test labels are read here, and nowhere in training. A *fit* is a model trained with one seed on one
*draw*, a division into training and test rows. A `Score` is one fit's record with its scores, and
`Scores` holds those of a whole scenario, as `results/scores/NAME.json` stores them.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NotRequired, cast

import numpy as np

from nonsmooth.arrays import Labels
from nonsmooth.data.coding import with_gap
from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.comparisons import Comparison
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.fits import Fit, FitRecord
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.scores import (
    MEDIAN,
    SCORES,
    accuracy,
    balanced_accuracies,
    confusion,
    counted_rows,
    errors,
    misses_a_class,
)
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
    weighted_max_error: NotRequired[float]
    """Where the test rows have weights, as are the next two."""
    weighted_mean_error: NotRequired[float]
    weighted_rmse: NotRequired[float]
    pinball: NotRequired[float]
    pinball_quantile: NotRequired[float]
    """The quantile by which `pinball` judges it."""
    max_error_inside: NotRequired[float]
    """On the test rows whose every input lies within its range in training, if there are any."""
    max_error_outside: NotRequired[float]
    scorers: NotRequired[dict[str, float]]
    """The values of scikit-learn's scorers, by name."""
    pooled: NotRequired[list[str]]
    """The names of the `scorers` that are taken on the test rows of all draws together."""


class Provenance(Record, frozen=True):
    """Where a data set came from, and what seemed wrong when it was read."""

    source: str
    fingerprint: str
    """SHA-256 of the data's content."""
    warnings: list[str]


class Scores(Record, frozen=True):
    """The scores of all models of a scenario on one data set."""

    provenance: Provenance
    classes: list[str]
    """Empty for regression."""
    train_counts: list[list[int]]
    """For each draw, the training rows of each class; for regression, of all."""
    test_sizes: list[int]
    fits: dict[str, list[Score]]
    comparisons: list[dict[str, Comparison]] = []  # noqa: RUF012 (msgspec copies it)
    """Each model's `Comparison` by its name, for each point of the sweep."""
    notes: list[str] = []  # noqa: RUF012
    """Sentences for the table, on how the rows were divided and scored."""


def _scored(fit: Fit, draw: Draw, scores: Mapping[str, Any]) -> Score:
    sizes = {"n_train": len(draw.train), "n_test": len(draw.test)}
    return cast(Score, {**fit.record, **sizes, **scores})


def failed_score(fit: Fit, draw: Draw) -> Score:
    """The record of a model that failed, without any score."""
    return _scored(fit, draw, {})


def score_model(
    data: Dataset,
    draws: list[Draw],
    fits: list[Fit],
    wanted: Iterable[str] = (),
    *,
    quantile: float = MEDIAN,
    sort_test_labels: bool = False,
) -> list[Score]:
    """All our scores of one model's fits, and those of scikit-learn's that are `wanted`."""
    if data.task == "regression":
        scores = score_regressions(data, draws, fits, quantile)
    else:
        scores = score_fits(data.y, draws, fits, sort_test_labels=sort_test_labels)
    # A draw without a row of a class would reward a model for ignoring that class.
    missed = misses_a_class(values_of("confusion", scores))
    for name in (name for name in wanted if name not in SCORES):
        from nonsmooth.experiment.scorers import scorer_values

        values, pooled = scorer_values(name, data, draws, fits, pool=missed)
        for score, value in zip(scores, values, strict=True):
            score.setdefault("scorers", {})[name] = value
            if pooled:
                score.setdefault("pooled", []).append(name)
    return scores


def score_fits(
    y: Labels, draws: list[Draw], fits: list[Fit], *, sort_test_labels: bool = False
) -> list[Score]:
    """Score each of one classifier's fits. `y` has the labels of the whole data set.

    `sort_test_labels` parts the labels from their rows, to show what such a slip would score.
    """
    if not fits:
        return []
    classes, codes = np.unique(y, return_inverse=True)
    own, matrices = [draws[fit.record["draw"]] for fit in fits], []
    for fit, draw in zip(fits, own, strict=True):
        actual = np.sort(codes[draw.test]) if sort_test_labels else codes[draw.test]
        matrices.append(confusion(actual, fit.encoded, np.arange(len(classes))))
    balanced = balanced_accuracies(np.array(matrices)).tolist()
    return [
        _scored(
            fit,
            draw,
            {
                "accuracy": accuracy(matrix),
                "balanced_accuracy": share,
                "confusion": matrix.tolist(),
            },
        )
        for fit, draw, matrix, share in zip(fits, own, matrices, balanced, strict=True)
    ]


def score_regressions(
    data: Dataset, draws: list[Draw], fits: list[Fit], quantile: float = MEDIAN
) -> list[Score]:
    """Score each of one regressor's fits. `quantile` is that of the pinball loss."""
    scores = []
    for fit in fits:
        draw = draws[fit.record["draw"]]
        actual = data.y[draw.test]
        weights = data.weights_of(draw.test)
        found = errors(actual, fit.encoded, weights, quantile) | {"pinball_quantile": quantile}
        rows = counted_rows(weights)
        sizes, inside = np.abs(fit.encoded - actual)[rows], _inside(data, draw)[rows]
        for name, part in (("inside", inside), ("outside", ~inside)):
            if part.any():
                found[f"max_error_{name}"] = float(sizes[part].max())
        scores.append(_scored(fit, draw, found))
    return scores


def _inside(data: Dataset, draw: Draw) -> Labels:
    """The test rows whose numbers lie in the training range, with no new category or gap."""
    trained, tested = data.values[draw.train], data.values[draw.test]
    within = (np.fmin.reduce(trained) <= tested) & (tested <= np.fmax.reduce(trained))
    within |= np.isnan(tested) & np.isnan(trained.sum(axis=0))
    for column, texts in data.categories.items():
        new, known = (with_gap(part[:, column], texts)[1] for part in (tested, trained))
        within[:, column] = np.isin(new, known)
    return np.asarray(within.all(axis=1))


def values_of(name: str, scores: Sequence[Mapping[str, Any]]) -> list[float]:
    """The values of the score or field `name`, from each of the fits that has it."""
    holders = (score if name in score else score.get("scorers", {}) for score in scores)
    return [holder[name] for holder in holders if name in holder]


def shown_fits(scores: Sequence[Score]) -> list[int]:
    """The positions of the fits that stand for a model: every draw, or else the median seed."""
    positions = range(len(scores))
    if len({score["draw"] for score in scores}) > 1:
        return list(positions)
    judged_by = "pinball" if "quantile" in scores[0] else "max_error"
    values = values_of("accuracy", scores) or values_of(judged_by, scores) or [0.0] * len(scores)
    return [sorted(positions, key=values.__getitem__)[(len(scores) - 1) // 2]]


def overlap(split: Split, draws: list[Draw]) -> float:
    """The term n_test / n_train by which Nadeau and Bengio widen the variance of a mean score.

    It is zero where the test rows are fixed, since the draws are then independent, given those
    rows.
    """
    if not split.moves_test_rows:
        return 0.0
    return sum(len(draw.test) for draw in draws) / sum(len(draw.train) for draw in draws)
