"""The scores that `nonsmooth fit` prints."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from nonsmooth.arrays import Labels
from nonsmooth.experiment.comparisons import estimate
from nonsmooth.experiment.scores import accuracy, balanced_accuracy, confusion, errors

_LARGEST_PRINTED_MATRIX = 20


def print_scores(part: str, actual: Labels, predicted: Labels, classes: Labels | None) -> None:
    """A regression has no `classes`."""
    if classes is None:
        largest, mean, rmse = errors(actual, predicted)
        sizes = f"largest {largest:.6g}, mean {mean:.6g}, RMS {rmse:.6g}"
        print(f"\n{part} error: {sizes} ({len(actual)} rows)")
        return
    matrix = confusion(actual, predicted, classes)
    print(
        f"\n{part} accuracy: {accuracy(matrix):.2%} "
        f"(balanced {balanced_accuracy(matrix):.2%}, {len(actual)} rows)"
    )
    if len(classes) > _LARGEST_PRINTED_MATRIX:
        return
    # Labels come from a file, so they may hold codes that would steer the terminal.
    names = [name if name.isprintable() else repr(name) for name in map(str, classes.tolist())]
    lines = [["actual \\ predicted", *names]]
    lines += [[name, *map(str, counts)] for name, counts in zip(names, matrix, strict=True)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True)))


def print_means(
    folds: Iterable[tuple[Labels, Labels]], classes: Labels | None, overlap: float
) -> None:
    """Of each fold's actual and predicted values."""
    scores = defaultdict(list)
    for actual, predicted in folds:
        if classes is None:
            names = "largest error", "mean error", "RMS error"
            found = dict(zip(names, errors(actual, predicted), strict=True))
        else:
            matrix = confusion(actual, predicted, classes)
            found = {"accuracy": accuracy(matrix), "balanced accuracy": balanced_accuracy(matrix)}
        for name, value in found.items():
            scores[name].append(value)
    form, highest = (".6g", np.inf) if classes is None else (".2%", 1.0)
    for name, values in scores.items():
        each = estimate(values, overlap)
        low, high = np.clip(np.array([each.low, each.high]), 0.0, highest)
        print(f"  {name}: {each.mean:{form}} ({low:{form}} to {high:{form}})")
