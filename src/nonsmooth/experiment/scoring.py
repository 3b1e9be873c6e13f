"""Scoring stored predictions against the test labels."""

from typing import Any

import numpy as np

from nonsmooth.arrays import Ints, Labels
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.fits import Fit
from nonsmooth.experiment.scores import accuracy, balanced_accuracy, confusion


def score_fits(y: Labels, draws: list[Draw], fits: list[Fit]) -> list[dict[str, Any]]:
    """Each fit's record with its scores."""
    classes, codes = np.unique(y, return_inverse=True)
    return [_scored(fit, draws[fit.record["draw"]], codes, np.arange(len(classes))) for fit in fits]


def _scored(fit: Fit, draw: Draw, codes: Ints, classes: Ints) -> dict[str, Any]:
    actual = codes[draw.test]
    matrix = confusion(actual, fit.predictions, classes)
    return fit.record | {
        "n_train": len(draw.train),
        "n_test": len(draw.test),
        "accuracy": accuracy(matrix),
        "balanced_accuracy": balanced_accuracy(matrix),
        "confusion": matrix.tolist(),
        # What the same predictions would score if the labels had lost their rows by being sorted.
        "confusion_if_sorted": confusion(np.sort(actual), fit.predictions, classes).tolist(),
    }
