"""The scores that `nonsmooth fit` prints."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.experiment.comparisons import estimate
from nonsmooth.experiment.scores import (
    ERROR_SCORES,
    MEDIAN,
    RARE_CLASS_NOTE,
    WEIGHTED_SCORES,
    accuracy,
    balanced_accuracies,
    balanced_accuracy,
    confusion,
    counted_rows,
    errors,
    misses_a_class,
)
from nonsmooth.experiment.scoring import values_of

_LARGEST_PRINTED_MATRIX = 20
"""The most classes whose confusion matrix is printed. More would not fit a terminal's width."""
_ERRORS = ("largest", "mean", "RMS")
"""What the report calls the three `ERROR_SCORES`, in their order."""


class Outcome(NamedTuple):
    """The true and the predicted label of each row that is scored, and the rows' weights."""

    actual: Labels
    predicted: Labels
    weights: Floats | None


def printable(text: str) -> str:
    """Escape text that holds control codes, with which a file could steer the terminal."""
    return text if text.isprintable() else repr(text)


def aligned(lines: Sequence[Sequence[str]]) -> str:
    """Lay out lines of cells as a table, with each column flush right."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)


def print_scores(part: str, outcome: Outcome, classes: Labels | None, quantile: float) -> None:
    """Print the accuracy and the confusion matrix, or the errors if `classes` is None.

    `part` names the rows, as "Training" or "Test".
    """
    if classes is None:
        _print_errors(part, outcome, quantile)
        return
    matrix = confusion(outcome.actual, outcome.predicted, classes)
    print(
        f"\n{part} accuracy: {accuracy(matrix):.2%} "
        f"(balanced {balanced_accuracy(matrix):.2%}, {len(outcome.actual)} rows)"
    )
    if len(classes) <= _LARGEST_PRINTED_MATRIX:
        names = [printable(str(label)) for label in classes.tolist()]
        lines = [[name, *map(str, counts)] for name, counts in zip(names, matrix, strict=True)]
        print(aligned([["actual \\ predicted", *names], *lines]))


def _print_errors(part: str, outcome: Outcome, quantile: float) -> None:
    def sizes(names: Sequence[str]) -> str:
        pairs = zip(_ERRORS, names, strict=True)
        return ", ".join(f"{word} {found[name]:.6g}" for word, name in pairs)

    print()
    if not (found := errors(*outcome, quantile)):
        print(f"{part} error: none, as every row has the weight 0")
        return
    if quantile != MEDIAN:
        print(f"{part} pinball loss at {quantile:g}: {found['pinball']:.6g}")
    count = len(outcome.actual[counted_rows(outcome.weights)])
    print(f"{part} error: {sizes(ERROR_SCORES)} ({count} rows)")
    if WEIGHTED_SCORES[0] in found:
        print(f"{part} weighted error: {sizes(WEIGHTED_SCORES)}")


def print_means(
    folds: list[Outcome], classes: Labels | None, quantile: float, overlap: float | None
) -> None:
    """Print each score's mean over the folds, with a 95% interval unless `overlap` is None.

    `overlap` measures how far the folds share rows. That correlates their scores, and widens the
    interval.
    """

    def show(title: str, values: Sequence[float], overlap: float | None) -> None:
        form, highest = (".6g", np.inf) if classes is None else (".2%", 1.0)
        each, interval = estimate(values, overlap or 0.0), ""
        if overlap is not None and each.low is not None:
            low, high = np.clip(np.array([each.low, each.high]), 0.0, highest)
            interval = f" ({low:{form}} to {high:{form}})"
        print(f"  {title}: {each.mean:{form}}{interval}")

    if classes is None:
        titles = {"pinball": f"pinball loss at {quantile:g}"} if quantile != MEDIAN else {}
        for kind, names in (("", ERROR_SCORES), ("weighted ", WEIGHTED_SCORES)):
            titles |= zip(names, (f"{kind}{word} error" for word in _ERRORS), strict=True)
        found = [errors(*fold, quantile) for fold in folds]
        for name, title in titles.items():
            if values := values_of(name, found):
                show(title, values, overlap)
        return
    matrices = np.array([confusion(fold.actual, fold.predicted, classes) for fold in folds])
    show("accuracy", list(map(accuracy, matrices)), overlap)
    missed = misses_a_class(matrices)
    show("balanced accuracy", balanced_accuracies(matrices).tolist(), None if missed else overlap)
    if missed:
        print(RARE_CLASS_NOTE)
