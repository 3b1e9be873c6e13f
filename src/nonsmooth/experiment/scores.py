"""Scores: of classes from the confusion matrix, and of a regression from its errors."""

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels

CLASS_SCORES = ("accuracy", "balanced_accuracy")
ERROR_SCORES = ("max_error", "mean_error", "rmse")
SCORES = (*CLASS_SCORES, *ERROR_SCORES, "max_error_inside", "max_error_outside")


def confusion(actual: Labels, predicted: Labels, classes: Labels) -> Ints:
    """Rows are actual classes, columns predicted ones. `classes` is sorted and holds them all."""
    size = len(classes)
    cells = np.searchsorted(classes, actual) * size + np.searchsorted(classes, predicted)
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def accuracy(matrix: Ints) -> float:
    return float(matrix.trace() / matrix.sum())


def recalls(matrix: Ints) -> Floats:
    """For each class, the share of its rows that were found; NaN if it has none."""
    sizes = matrix.sum(axis=1)
    shares: Floats = matrix.diagonal() / np.where(sizes > 0, sizes, np.nan)
    return shares


def balanced_accuracy(matrix: Ints) -> float:
    return float(np.nanmean(recalls(matrix)))


def errors(actual: Floats, predicted: Floats) -> tuple[float, float, float]:
    """The largest, the mean and the root-mean-square error."""
    sizes = np.abs(predicted - actual)
    largest = float(sizes.max())
    # Scaled, so that no square overflows or vanishes.
    rmse = largest * float(np.sqrt(np.mean((sizes / (largest or 1.0)) ** 2)))
    return largest, float(sizes.mean()), rmse
