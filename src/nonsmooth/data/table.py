"""A file's features and labels, and what is done about their *gaps*, the missing values.

Every remedy looks at one row alone, so nothing passes from test rows to training rows, however
the rows are divided later.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.columns import Columns
from nonsmooth.data.limits import check_shape
from nonsmooth.data.settings import Reading
from nonsmooth.data.sheet import describe_column
from nonsmooth.errors import InputError


@dataclass(frozen=True, eq=False)
class Table:
    """One file's rows, with a column of `X` for each feature as read."""

    path: Path
    X: Floats
    """NaN stands for a missing value until it is dropped, interpolated or coded."""
    labels: pd.Categorical | Floats | None
    """The text of each row's class, or its measured value."""
    rows: pd.Index
    """The number of each row in the file, from 1."""
    columns: Columns
    notes: list[str]
    categories: dict[int, list[str]] = field(default_factory=dict)
    """The texts of each feature's categories. Its values in `X` are indices into that list."""
    identifiers: Labels | None = None
    """In rows to predict, each row's text in the column that the setting `identifier` names."""
    weights: Floats | None = None
    """Each row's weight in a regression; NaN where a cell holds no number."""
    subjects: dict[str, Labels] = field(default_factory=dict)
    """Whose each row is: its text, or "", in the `group` column or else in each identifier column.

    A key is the training file's column as a message shows it, such as "column 'patient'".
    """

    @property
    def unlabelled(self) -> NDArray[np.bool_]:
        """The rows whose label is missing, if labels were read at all."""
        return np.zeros(len(self.X), bool) if self.labels is None else pd.isna(self.labels)

    def select(self, keep: NDArray[np.bool_]) -> Self:
        """The rows that `keep` marks."""
        labels = None if self.labels is None else self.labels[keep]
        if isinstance(labels, pd.Categorical):
            labels = labels.remove_unused_categories()
        names = None if self.identifiers is None else self.identifiers[keep]
        weights = None if self.weights is None else self.weights[keep]
        return replace(
            self,
            X=self.X[keep],
            labels=labels,
            rows=self.rows[keep],
            identifiers=names,
            weights=weights,
            subjects={column: texts[keep] for column, texts in self.subjects.items()},
        )

    def place(self, row: int, position: int | None) -> str:
        """A cell as a message shows it. `row` counts the table's rows, not the file's."""
        assert position is not None
        return f"{self.path}: row {self.rows[row]}, {describe_column(self.columns.names, position)}"


def without_gaps(table: Table, settings: Reading) -> Table:
    """Apply the settings `missing` and `length`, or refuse the first cell that needs one."""
    unlabelled = table.unlabelled
    if settings.length or settings.missing == "interpolate":
        for feature in sorted({*table.categories, *table.columns.dates})[:1]:
            column = describe_column(table.columns.names, table.columns.features[feature])
            raise InputError(
                f"{table.path}: {column} holds "
                f"{'categories' if feature in table.categories else 'dates'}, so a row is no "
                "series to interpolate. List the column in `ignore`, or leave out `length` and "
                "set `missing` to drop or mark."
            )
    if isinstance(table.labels, np.ndarray) and (infinite := np.isinf(table.labels)).any():
        place = table.place(int(infinite.argmax()), table.columns.label)
        raise InputError(f"{place} is infinite. Correct it, or empty the cell and set `missing`.")
    # One sum shows that a table has no gap and no infinity, as most have none.
    with np.errstate(over="ignore", invalid="ignore"):
        if settings.length is None and not unlabelled.any() and np.isfinite(table.X.sum()):
            return table
    for row, feature in np.argwhere(np.isinf(table.X))[:1]:
        place = table.place(row, table.columns.features[feature])
        raise InputError(f"{place} is infinite. Correct it, or empty the cell and set `missing`.")
    present = ~np.isnan(table.X)
    # The length of each row up to its last value, or 0 if it has none.
    ends = np.where(present.any(axis=1), present.shape[1] - present[:, ::-1].argmax(axis=1), 0)
    # With `length`, the empty cells after a row's last value only pad a shorter series.
    spans = ends if settings.length else np.full(len(ends), present.shape[1])
    gaps = (present.sum(axis=1) < spans) | (ends == 0)
    if settings.missing == "mark":
        gaps[:] = False  # They stay, and each gets an indicator when the features are coded.
    unusable = unlabelled | (ends == 0 if settings.missing == "interpolate" else gaps)
    drops = settings.missing in ("drop", "mark")
    if unusable.any() and (not drops or unusable.all()):
        row = int(unusable.argmax())
        raise _refusal(table, present, row, unlabelled=unlabelled[row])
    notes = list(table.notes)
    if (gaps | unlabelled).any():
        notes.append(
            f"{table.path}: {'dropped' if drops else 'interpolated'} {(gaps | unlabelled).sum()} "
            f"of {len(gaps)} rows for missing values, starting with row "
            f"{table.rows[(gaps | unlabelled).argmax()]}."
        )
    table = table.select(~unusable)
    if settings.missing == "mark":
        return replace(table, notes=notes)
    return replace(table, X=_resampled(table, ends[~unusable], settings.length), notes=notes)


def _resampled(table: Table, ends: NDArray[np.intp], length: int | None) -> Floats:
    """Fill each row's gaps by linear interpolation, and resample it to any `length`.

    Gaps at either end take the nearest value. `ends` has each row's length up to its last value.
    """
    check_shape(table.path, len(table.X), length or 0)
    X = np.empty((len(table.X), length)) if length else table.X
    for row in range(len(X)) if length else np.flatnonzero(np.isnan(X).any(axis=1)):
        known = np.flatnonzero(~np.isnan(table.X[row]))
        points = np.linspace(0, ends[row] - 1, length) if length else np.arange(X.shape[1])
        X[row] = np.interp(points, known, table.X[row, known])
    return X


def _refusal(table: Table, present: NDArray[np.bool_], row: int, *, unlabelled: bool) -> InputError:
    """The error for a row with a gap, with the remedy that suits the pattern of gaps."""
    if unlabelled:
        place = table.place(row, table.columns.label)
        return InputError(f"{place} has no label. Fill it in, or set `missing: drop`.")
    feature = int(present[row].argmin())
    place = table.place(row, table.columns.features[feature])
    if not present[row].any():
        return InputError(f"{place}: the row has no values. Delete it, or set `missing: drop`.")
    if not present[:, feature].any():
        return InputError(
            f"{place} is empty, like the whole column. List the column in `ignore`, or set "
            "`missing: mark`."
        )
    if table.columns.names is None and not present[row, feature:].any():
        return InputError(
            f"{place}: the series ends after {feature} values, while the longest has "
            f"{present.shape[1]}. Set `length` to resample series of unequal length, or `missing` "
            "if values were lost."
        )
    if not present.all(axis=1).any():
        return InputError(
            f"{place} has no value, and no row has them all. Set `missing` to mark (each gap in a "
            "feature of its own) or interpolate (along the row, for series)."
        )
    message = (
        f"{place} has no value. Fill it in, or set `missing` to drop (the row), mark (in a feature "
        "of its own) or interpolate (along the row, for series)."
    )
    if feature in table.categories:
        message += " If NA is a category, list the column in `categories`."
    return InputError(message)
