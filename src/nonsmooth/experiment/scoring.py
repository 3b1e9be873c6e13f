"""Scoring stored predictions against the test labels."""

import numpy as np

from nonsmooth.arrays import Labels
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.fits import Fit, FitRecord
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.scores import accuracy, balanced_accuracy, confusion


class Score(FitRecord):
    """A fit's record with its scores."""

    n_train: int
    n_test: int
    accuracy: float
    balanced_accuracy: float
    confusion: list[list[int]]


class Provenance(Record, frozen=True):
    source: str
    fingerprint: str
    """SHA-256 of the data's content."""
    warnings: list[str]


class Scores(Record, frozen=True):
    """Of all models on one list of draws."""

    provenance: Provenance
    classes: list[str]
    train_counts: list[list[int]]
    """For each draw, the training rows of each class."""
    test_sizes: list[int]
    fits: dict[str, list[Score]]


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
        scores.append(
            {
                **fit.record,
                "n_train": len(draw.train),
                "n_test": len(draw.test),
                "accuracy": accuracy(matrix),
                "balanced_accuracy": balanced_accuracy(matrix),
                "confusion": matrix.tolist(),
            }
        )
    return scores
