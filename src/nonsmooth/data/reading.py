"""Reading a labelled table from a file of any supported format."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.cells import find_decimal, is_missing_number, is_number, to_number
from nonsmooth.data.columns import Columns, choose_columns, match_columns
from nonsmooth.data.formats import open_sheet
from nonsmooth.data.labels import label_array, tidy_labels
from nonsmooth.data.locations import user_path
from nonsmooth.data.misreadings import (
    refuse_false_header,
    refuse_identifiers,
    refuse_summary_row,
    refuse_unnoticed_header,
)
from nonsmooth.data.settings import NAMES, Column, Settings
from nonsmooth.data.sheet import Sheet, quoted
from nonsmooth.data.table import Table, without_gaps
from nonsmooth.errors import InputError


def read_table(
    path: str | Path, label: Column | None = None, **settings: Any
) -> tuple[Floats, Labels]:
    """Read features and labels from a CSV, TSV, UCR text, `.ts`, `.arff` or `.xlsx` file.

    `label` is the label column's name or position. The other settings are `ignore`, `keep`,
    `header`, `skip_rows`, `separator`, `decimal`, `encoding`, `sheet`, `missing` and `length`
    (see docs/data.md). A file that could be read in two ways raises `InputError`, which names
    the setting that decides; whatever was inferred or left out is reported as a warning.
    """
    if unknown := [name for name in settings if name not in NAMES]:
        raise InputError(f"There is no setting {unknown[0]!r}. Choose from {', '.join(NAMES)}.")
    chosen = Settings.pick({"label": label, **settings})
    table = without_gaps(read_training(path, chosen), chosen)
    y = label_array([table.labels], path)
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    return table.X, y


def read_training(path: str | Path, settings: Settings) -> Table:
    """Read a file whose columns define the features. Its gaps are left in."""
    named = [column for column in (settings.label, *settings.ignore) if isinstance(column, str)]
    sheet = open_sheet(user_path(path), settings, [name for name in named if not is_number(name)])
    table = _read(sheet, settings, *choose_columns(sheet, settings), usual_decimal=None)
    # The published layouts of series have neither a header nor identifiers.
    if sheet.names or sheet.usual_label is None:
        refuse_identifiers(sheet, table, settings)
        refuse_unnoticed_header(table, settings)
    return table


def read_matching(
    path: str | Path, settings: Settings, training: Columns, *, labelled: bool | None
) -> Table:
    """Read a file with the features of a training file. Its gaps are left in.

    Labels are read only if `labelled` is true; None means that the file may hold some.
    """
    sheet = open_sheet(user_path(path), settings, training.feature_names or [])
    columns, notes = match_columns(sheet, settings, training, labelled)
    table = _read(sheet, settings, columns, notes, usual_decimal=training.decimal)
    if settings.length is None and table.X.shape[1] != len(training.features):
        raise InputError(
            f"{path}: has {table.X.shape[1]} features, but the training file has "
            f"{len(training.features)}. Give both the same columns, or set `length` when "
            "training on series of unequal length."
        )
    return table if labelled else replace(table, labels=None)


def _read(
    sheet: Sheet, settings: Settings, columns: Columns, notes: list[str], usual_decimal: str | None
) -> Table:
    def decimal_of(texts: Iterable[str]) -> str | None:
        return find_decimal(sheet.path, texts, doubtful=sheet.doubtful_marks, usual=usual_decimal)

    if not columns.features:
        raise InputError(
            f"{sheet.path}: has no column of features beside the label. Check `separator` and "
            "`ignore`."
        )
    sample = (cell for position in columns.features for cell in sheet.sample[position])
    decimal = settings.decimal or decimal_of(sample)
    frame = sheet.read(columns.label, decimal)
    # A file without a header may have longer rows than its first ones.
    features = [*columns.features, *range(sheet.width, frame.shape[1])]
    kinds = [dtype.kind for dtype in frame.dtypes]
    texts = {p: frame[p].astype(object) for p in features if kinds[p] not in "fiub"}
    decimal = decimal or decimal_of(
        cell for cells in texts.values() for cell in cells.unique() if isinstance(cell, str)
    )
    for position, cells in texts.items():
        frame[position] = _to_numbers(sheet, position, cells, decimal or ".")
    X = frame[features].to_numpy(np.float64)
    labels = None if columns.label is None else tidy_labels(frame[columns.label], decimal or ".")
    columns = replace(columns, width=frame.shape[1], features=features, decimal=decimal)
    X = np.require(X, requirements="W")
    table = Table(sheet.path, X, labels, frame.index, columns, sheet.notes + notes)
    refuse_false_header(table, settings)
    table = _without_blank_rows(table, frame)
    refuse_summary_row(table)
    return table


def _without_blank_rows(table: Table, frame: pd.DataFrame) -> Table:
    blank = np.isnan(table.X[:, 0]) if table.labels is None else table.unlabelled
    if not blank.any():
        return table
    cells = frame[blank].replace(r"^\s*$", np.nan, regex=True)
    blank[np.flatnonzero(blank)] = cells.isna().all(axis="columns").to_numpy()
    if blank.all():
        raise InputError(f"{table.path}: has no rows of data; every value is missing.")
    table = table.select(~blank)
    # Predictions pasted beside the rows would slip by one after each gap.
    if table.labels is None and table.rows[-1] - table.rows[0] >= len(table.rows):
        note = f"{table.path}: passed over empty rows, so match predictions by their row numbers."
        return replace(table, notes=[*table.notes, note])
    return table


def _to_numbers(sheet: Sheet, position: int, cells: pd.Series, decimal: str) -> Floats:
    """Convert a column that pandas could not, or name the first cell that is not a number."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    values = np.full(len(distinct), np.nan)
    for code, cell in enumerate(distinct):
        if isinstance(cell, str) and is_missing_number(cell):
            continue
        value = to_number(str(cell), decimal) if isinstance(cell, str | int) else cell
        if value is None:
            remedy = (
                f"It does not fit the decimal mark {decimal!r}: correct it, or set `decimal`"
                if is_number(cell)
                else "Correct it, or list the column in `ignore` if it is not a feature"
            )
            raise InputError(
                f"{sheet.path}: row {cells.index[(codes == code).argmax()]}, "
                f"{sheet.describe(position)}: {quoted(cell)} is not a number. {remedy}."
            )
        values[code] = value
    numbers: Floats = values.take(codes)
    return numbers
