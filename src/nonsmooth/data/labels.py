"""From the text of a label column to classes, and whether those can give a meaningful score.

Labels stay text until all files are read, since only together do they show whether the classes are
numbers, and whether one class is spelt in two ways. The checks then refuse labels that are no
classes, and test rows whose class no model could have learnt.
"""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.classes import are_measurements
from nonsmooth.data.cells import spelling_key, subject_texts, tidy
from nonsmooth.data.limits import MAX_CLASSES
from nonsmooth.data.sheet import describe_column, listed, quoted
from nonsmooth.data.table import Table
from nonsmooth.errors import InputError

# Codes such as 007, and those too long for a float, stay text.
_NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")


def tidy_labels(column: pd.Series, decimal: str | None, missing: Collection[str]) -> pd.Categorical:
    """Tidy a file's labels, which stay text. The texts in `missing` become missing labels.

    With a `decimal` mark, a label that is a number is spelt with a point.
    """
    column = column.astype("category")
    codes, given = column.array.codes, column.array.categories
    texts = [_tidy_label(str(text), decimal) for text in given]
    distinct = pd.Index(sorted(set(texts).difference(missing)), dtype=object)
    # The code of a missing label is -1, which picks the appended -1.
    recoded = np.append(distinct.get_indexer(texts), -1).astype(codes.dtype)
    return pd.Categorical.from_codes(recoded[codes], distinct, validate=False)


def label_array(
    parts: Sequence[pd.Categorical | Floats | None], what: str | Path, *, as_text: bool = False
) -> Labels:
    """Join the labels of several files, as integers or floats if all are, and else as text.

    A regression's `parts` are numbers already. Errors call the files `what`.
    """
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)  # type: ignore[arg-type]
    joined = pd.api.types.union_categoricals(parts)
    texts = list(joined.categories)
    values: Labels = np.array(texts, dtype=str)
    if as_text:
        pass
    elif all(map(_NUMBER.fullmatch, texts)):
        values = np.array(texts, dtype=float)
        if (values == values.round()).all() and (np.abs(values) < 2**53).all():
            values = values.astype(np.int64)
        for part in parts:
            _refuse_merged_numbers(list(pd.Categorical(part).categories), what)
    else:
        _refuse_respellings(texts, what)
    labels: Labels = values.take(joined.codes)
    return labels


def _tidy_label(text: str, decimal: str | None) -> str:
    """A label as tidy text, with a point for the `decimal` mark if it is a number."""
    text = tidy(text)
    number = text.replace("−", "-").replace(decimal or ".", ".")
    return number if decimal and _NUMBER.fullmatch(number) else text


def _refuse_merged_numbers(texts: list[str], what: str | Path) -> None:
    """Refuse two spellings of one fraction: 1.1 and 1.10 may be two classes, unlike 1 and 1.0."""
    seen: dict[float, str] = {}
    for text in texts:
        if not float(text).is_integer() and seen.setdefault(float(text), text) != text:
            raise InputError(
                f"{what}: the labels {quoted(seen[float(text)])} and {quoted(text)} are one "
                "number. Spell them alike, or set `labels_as_text: true` if they are two classes, "
                "or `task: regression` if they are measurements."
            )


def _refuse_respellings(texts: list[str], what: str | Path) -> None:
    """Refuse two spellings of one word, which would silently be fitted as two classes."""
    seen: dict[str, str] = {}
    for text in texts:
        if (other := seen.setdefault(spelling_key(*subject_texts([text], ".")), text)) != text:
            raise InputError(
                f"{what}: the labels {quoted(other)} and {quoted(text)} look like one class spelt "
                "in two ways. Spell them alike, or set `labels_as_text: true` if they are two."
            )


def refuse_measurements(train: Table, y: Labels) -> None:
    """Refuse labels that look measured, or that mostly name single rows: they are no classes."""
    counts = np.unique(y, return_counts=True)[1]
    classes = len(counts)
    mostly_single = len(y) > 4 and 2 * (counts == 1).sum() > len(y)
    if mostly_single or are_measurements(y):
        is_text = y.dtype.kind == "U"
        measured = "" if is_text else "`task: regression` if they are measurements, or "
        raise InputError(
            f"{_label_column(train)} has {classes:,} different values in {len(y):,} rows, which "
            f"are not classes. Set {measured}`label` to the column of classes. If they are classes "
            "after all, set `labels_as_text: true`."
        )


def check_classes(train: Table, y: Labels, n_dropped: int) -> list[str]:
    """Refuse too few or too many classes, and return a note on any that has only one row.

    `n_dropped` rows were left out for missing values, which may be the cause.
    """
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
    """Find the test rows whose label no training row has. Refuse them, unless they are to `drop`.

    `y` has the training labels and then those of `test`. Return a mask over `y`, and any note.
    """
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
