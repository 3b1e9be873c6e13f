"""Scores: of classes from the confusion matrix, and of a regression from its errors."""

import numpy as np
from numpy.typing import ArrayLike

from nonsmooth.arrays import Floats, Ints, Labels

CLASS_SCORES = ("accuracy", "balanced_accuracy")
ERROR_SCORES = ("max_error", "mean_error", "rmse")
WEIGHTED_SCORES = tuple(f"weighted_{name}" for name in ERROR_SCORES)
REGRESSION_SCORES = (*ERROR_SCORES, "pinball", *WEIGHTED_SCORES)
"""The scores that regression models can be compared on."""
SCORES = (*CLASS_SCORES, *REGRESSION_SCORES, "max_error_inside", "max_error_outside")
"""All of our own. Any other name of a score is that of one of scikit-learn's scorers."""
MEDIAN = 0.5
"""The quantile that a model fits unless it says otherwise."""
RARE_CLASS_NOTE = (
    "Some draws test no row of a class. The balanced accuracy takes each class's recall from the "
    "draws that test it, and has no interval or test."
)


def higher_is_better(score: str) -> bool:
    """True for all but our errors, since scikit-learn's scorers negate theirs."""
    return score in CLASS_SCORES or score not in SCORES


def confusion(actual: Labels, predicted: Labels, classes: Labels) -> Ints:
    """Count the rows by actual class (matrix row) and predicted class (matrix column).

    `classes` is sorted and holds them all.
    """
    size = len(classes)
    cells = np.searchsorted(classes, actual) * size + np.searchsorted(classes, predicted)
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def accuracy(matrix: Ints) -> float:
    return float(matrix.trace() / matrix.sum())


def recalls(matrix: Ints) -> Floats:
    """For each class, the share of its rows that were found; NaN if it has none.

    A stack of matrices gives a row for each.
    """
    sizes = matrix.sum(axis=-1)
    shares: Floats = matrix.diagonal(axis1=-2, axis2=-1) / np.where(sizes > 0, sizes, np.nan)
    return shares


def balanced_accuracy(matrix: Ints) -> float:
    """The mean recall of the classes that have test rows."""
    return float(np.nanmean(recalls(matrix)))


def balanced_accuracies(matrices: Ints) -> Floats:
    """The balanced accuracy of each confusion matrix in a stack, one for each test set.

    A test set without a row of some class takes that class's mean recall in the others, so that
    every class counts equally in the mean. Leaving it out instead would reward a model for ignoring
    a rare class.
    """
    found = recalls(matrices)
    found = found[:, ~np.isnan(found).all(axis=0)]
    return np.asarray(np.where(np.isnan(found), np.nanmean(found, axis=0), found).mean(axis=1))


def misses_a_class(matrices: ArrayLike) -> bool:
    """Whether a class has test rows in some of these confusion matrices, but not in all."""
    tested = np.atleast_2d(matrices).sum(axis=-1) > 0
    return bool((tested != tested[:1]).any())


def counted_rows(weights: Floats | None) -> Labels | slice:
    """An index of the rows whose weight is not 0. The others count in no fit and no score."""
    return slice(None) if weights is None else weights != 0


def scoring_weights(weights: Floats | None) -> Floats | None:
    """The weights of the `counted_rows`; None if any row has none, as in an unweighted file."""
    return None if weights is None or np.isnan(weights).any() else weights[counted_rows(weights)]


def errors(
    actual: Floats, predicted: Floats, weights: Floats | None = None, quantile: float = MEDIAN
) -> dict[str, float]:
    """The `REGRESSION_SCORES` by name; the weighted ones if every row has a weight.

    With `r = actual − predicted`, the pinball loss is the mean of `max(q r, (q − 1) r)`, which the
    quantile `q` minimises. The weighted largest error is `max w |r|`, as the uniform loss has it.
    The weighted means, and the pinball loss, are `Σ w (…) / Σ w`.
    """
    rows = counted_rows(weights)
    if not len(residuals := (actual - predicted)[rows]):
        return {}
    sizes = np.abs(residuals)
    # Scaled, so that no square overflows or vanishes.
    unit = sizes.max() or 1.0

    def summary(weights: Floats | None) -> list[float]:
        largest = (sizes if weights is None else weights * sizes).max()
        rms = unit * np.sqrt(np.average((sizes / unit) ** 2, weights=weights))
        return [float(largest), float(np.average(sizes, weights=weights)), float(rms)]

    found = dict(zip(ERROR_SCORES, summary(None), strict=True))
    weights = scoring_weights(weights)
    if weights is not None:
        found |= zip(WEIGHTED_SCORES, summary(weights), strict=True)
    pinball = np.maximum(quantile * residuals, (quantile - 1) * residuals)
    return found | {"pinball": float(np.average(pinball, weights=weights))}
