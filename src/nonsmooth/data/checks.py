"""Checks that a data set can give a meaningful score. Each returns warnings or refuses."""

import numpy as np
from numpy.typing import NDArray

from nonsmooth.arrays import Labels
from nonsmooth.core.classes import are_measurements
from nonsmooth.data.limits import MAX_CLASSES
from nonsmooth.data.sheet import describe_column, listed, quoted
from nonsmooth.data.table import Table
from nonsmooth.errors import InputError


def refuse_measurements(train: Table, y: Labels) -> None:
    """Labels that are measured, or that name single rows, are no classes."""
    counts = np.unique(y, return_counts=True)[1]
    classes = len(counts)
    if 2 * (counts == 1).sum() > len(y) > 4 or are_measurements(y):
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
