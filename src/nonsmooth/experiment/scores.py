"""Scores, all derived from the confusion matrix."""

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels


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
