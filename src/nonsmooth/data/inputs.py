"""How a model's training rows were read and coded, so that new rows are treated alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec
import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.data.coding import Coder, with_gap
from nonsmooth.data.columns import Columns
from nonsmooth.data.limits import check_shape
from nonsmooth.data.settings import Task
from nonsmooth.data.sheet import describe_column, listed
from nonsmooth.data.table import Table
from nonsmooth.errors import InputError


@dataclass(frozen=True)
class Inputs:
    """The record of how training rows became features. Data sets and models store it as JSON.

    A model that was fitted to arrays, not to a file, has only `feature_names`.
    """

    feature_names: list[str] | None = None
    """The names of the features after coding, such as `site=north`."""
    columns: Columns | None = None
    """The role of each of the file's columns."""
    coding: Coder = field(default_factory=Coder)
    """How categories and missing values (*gaps*) were turned into numbers."""
    missing: str = "refuse"
    length: int | None = None
    task: Task = "classification"

    def plain(self) -> dict[str, Any]:
        """The record as JSON values."""
        stored: dict[str, Any] = msgspec.to_builtins(self, str_keys=True)
        return stored

    @classmethod
    def recalled(cls, stored: Mapping[str, Any], n_features: int) -> Self:
        """Read the record that a model of `n_features` has `stored`, and check that it fits.

        A model without `columns` gets one column for each feature.
        """
        try:
            inputs = msgspec.convert(stored, cls, str_keys=True)
            unnamed = Columns(inputs.feature_names, n_features, None, list(range(n_features)))
            columns, coder = inputs.columns or unnamed, inputs.coding
            if (
                (inputs.length or len(coder.features(len(columns.features)))) == n_features
                and len(columns.names or range(columns.width)) == columns.width
                and {*columns.features, columns.label or 0} <= set(range(columns.width))
                and set(coder.categories) == set(columns.categorical)
            ):
                return replace(inputs, columns=columns)
        except msgspec.ValidationError:
            pass
        raise InputError("The model's record of its columns is damaged. Fit it again.")


def coded_table(table: Table, coder: Coder) -> Floats:
    """The features of a file's rows."""
    check_size(table, coder)
    return coder.coded(table.X, table.categories)


def check_size(table: Table, coder: Coder) -> None:
    """Refuse a file whose categories make too many features."""
    check_shape(table.path, len(table.X), len(coder.features(table.X.shape[1])))


def unknown_to(coder: Coder, table: Table) -> list[str]:
    """Notes on the categories and gaps of a file that the coder's training rows lacked."""
    notes = []

    def note(column: int, rows: np.ndarray, finding: str) -> None:
        name = describe_column(table.columns.names, table.columns.features[column])
        notes.append(
            f"{table.path}: in {rows.sum()} rows, starting with row {table.rows[rows.argmax()]}, "
            f"{name} {finding}"
        )

    for column, known in coder.categories.items():
        texts, codes = with_gap(table.X[:, column], table.categories[column])
        if (rows := ~np.isin(texts, known)[codes]).any():
            unknown = listed([texts[code] or "?" for code in np.unique(codes[rows])])
            remark = "which training lacks. They count as the mean of the known categories."
            note(column, rows, f"holds {unknown}, {remark}")
    with_gaps = np.flatnonzero(np.isnan(table.X).any(axis=0)).tolist()
    for column in sorted({*with_gaps} - {*coder.categories, *coder.marked}):
        rows = np.isnan(table.X[:, column])
        if column not in coder.means:
            raise InputError(
                f"{table.place(int(rows.argmax()), table.columns.features[column])} has no value, "
                "and no training row shows what that means. Fill it in, or set `missing: drop`."
            )
        note(column, rows, "has a gap, which training lacks. It counts as the training rows' mean.")
    return notes
