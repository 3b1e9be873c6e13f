"""Checks that a data set can give a meaningful score. Each returns warnings or refuses."""

import numpy as np
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.limits import MAX_CLASSES
from nonsmooth.data.sheet import describe_column, listed, quoted
from nonsmooth.data.table import Table
from nonsmooth.errors import InputError


def check_classes(train: Table, y: Labels) -> list[str]:
    """The training labels must be classes, and there must be two or more."""
    assert train.columns.label is not None
    column = f"{train.path}: {describe_column(train.columns.names, train.columns.label)}"
    classes, counts = np.unique(y, return_counts=True)
    if len(classes) < 2:
        raise InputError(
            f"{column} holds the one label {quoted(classes[0])}. Add rows of another class, or "
            "set `label` to the right column."
        )
    # Few-shot data may have one row a class, so only fractions mark a measurement.
    measured = y.dtype.kind == "f" and 2 * len(classes) > len(y) > 4
    if measured or len(classes) > MAX_CLASSES:
        raise InputError(
            f"{column} has {len(classes):,} different values in {len(y):,} rows, which are not "
            f"classes (the limit is {MAX_CLASSES:,}). Set `label` to the column of classes."
        )
    lone = classes[counts == 1].tolist()
    return [f"{column} has only one row of {listed(lone)}."] if lone else []


def unseen_rows(test: Table, y: Labels, *, drop: bool) -> tuple[NDArray[np.bool_], list[str]]:
    """The rows of `y`, which ends with those of `test`, whose label no training row has."""
    n_train = len(y) - len(test.X)
    classes = np.unique(y[:n_train])
    unseen = ~np.isin(y, classes)
    if not unseen.any():
        return unseen, []
    first = int(unseen.argmax())
    if not drop or unseen[n_train:].all():
        raise InputError(
            f"{test.place(first - n_train, test.columns.label)}: the label {quoted(y[first])} is "
            f"not among the training labels, {listed(classes.tolist())}. Correct it, or set "
            "`unseen_labels: drop`."
        )
    return unseen, [
        f"{test.path}: dropped {unseen.sum()} rows with labels that training lacks: "
        f"{listed(np.unique(y[unseen]).tolist())}."
    ]


def repeated_rows(X: Floats, n_train: int) -> list[str]:
    """Warn of test rows whose features equal those of a training row."""
    if n_train == len(X):
        return []
    # Equal rows have equal sums of their bits, less the sign, so few need comparing in full.
    sums = X.view(np.uint64).sum(axis=1) << np.uint64(1)
    train_sums, test_sums = sums[:n_train], sums[n_train:]
    # Adding zero turns -0.0 into 0.0.
    seen = {row.tobytes() for row in X[:n_train][np.isin(train_sums, test_sums)] + 0.0}
    count = sum(row.tobytes() in seen for row in X[n_train:][np.isin(test_sums, train_sums)] + 0.0)
    if not count:
        return []
    return [
        f"{count} of the {len(test_sums)} test rows also occur among the training rows, so the "
        "test scores may be too high."
    ]
