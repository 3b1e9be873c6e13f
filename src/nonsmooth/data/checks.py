"""Checks that a data set can give a meaningful score. Each returns warnings or refuses."""

import numpy as np
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.limits import MAX_CLASSES
from nonsmooth.data.sheet import describe_column, listed, quoted
from nonsmooth.data.table import Table
from nonsmooth.errors import InputError

# Past these counts, different numbers may be readings on a scale.
_FEW_FRACTIONS, _FEW_WHOLE_NUMBERS = 10, 20


def refuse_measurements(train: Table, y: Labels) -> None:
    """Labels that are continuous, or that name single rows, are no classes."""
    values, counts = np.unique(y, return_counts=True)
    classes, lone = len(counts), (counts == 1).sum()
    scattered = 2 * lone > len(y) > 4
    if y.dtype.kind == "f":
        scattered = classes > _FEW_FRACTIONS or 2 * classes > len(y) > 4
    elif y.dtype.kind == "i" and classes > _FEW_WHOLE_NUMBERS:
        # Many classes are numbered without gaps, whereas a scale thins out towards its ends.
        scattered |= 10 * lone >= classes or (lone > 0 and np.ptp(values) >= classes)
    if scattered:
        measured = "`task: regression` if they are measurements, or " * (y.dtype.kind != "U")
        raise InputError(
            f"{_label_column(train)} has {classes:,} different values in {len(y):,} rows, which "
            f"are not classes. Set {measured}`label` to the column of classes. If they are classes "
            "after all, set `labels_as_text: true`."
        )


def check_classes(train: Table, y: Labels, n_dropped: int) -> list[str]:
    """There must be two classes or more, after `n_dropped` rows went for missing values."""
    column = _label_column(train)
    classes, counts = np.unique(y, return_counts=True)
    if len(classes) < 2 and n_dropped:
        raise InputError(
            f"{train.path}: `missing: drop` dropped {n_dropped} of {n_dropped + len(y)} rows, and "
            f"left only the class {quoted(classes[0])}. Set `missing: mark`, or list the columns "
            "with gaps in `ignore`."
        )
    if len(classes) < 2:
        raise InputError(
            f"{column} holds the one label {quoted(classes[0])}. Add rows of another class, or "
            "set `label` to the right column."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{column} has {len(classes):,} different values, past the limit of {MAX_CLASSES:,} "
            "classes. Set `label` to the column of classes, or `task: regression`."
        )
    lone = classes[counts == 1].tolist()
    return [f"{column} has only one row of {listed(lone)}."] if lone else []


def _label_column(table: Table) -> str:
    assert table.columns.label is not None
    return f"{table.path}: {describe_column(table.columns.names, table.columns.label)}"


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
    sums = X.view(np.int64).sum(axis=1) & np.iinfo(np.int64).max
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
