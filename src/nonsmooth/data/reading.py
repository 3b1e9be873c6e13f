"""Reading a labelled table from a file of any supported format."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.cells import (
    EMPTY,
    MISSING,
    code_texts,
    find_decimal,
    is_missing_number,
    is_number,
    tidy,
    to_number,
)
from nonsmooth.data.coding import Coding
from nonsmooth.data.columns import LABEL, Columns, choose_columns, match_columns
from nonsmooth.data.features import Converter
from nonsmooth.data.formats import open_sheet
from nonsmooth.data.labels import label_array, tidy_labels
from nonsmooth.data.misreadings import (
    refuse_false_header,
    refuse_identifiers,
    refuse_summary_row,
    refuse_unnoticed_header,
)
from nonsmooth.data.settings import READING, Column, Reading
from nonsmooth.data.sheet import Sheet, listed, quoted
from nonsmooth.data.table import Table, without_gaps
from nonsmooth.errors import InputError


def read_table(
    path: str | Path, label: Column | None = None, **settings: Any
) -> tuple[Floats, Labels]:
    """Read features and labels from a CSV, TSV, UCR text, `.ts`, `.arff` or `.xlsx` file.

    `label` is the label column's name or position; `settings` are the other fields of `Reading`
    (see docs/data.md). A file that could be read in two ways raises `InputError`, which names
    the setting that decides; whatever was inferred or left out is reported as a warning.
    Categories are coded from this file alone: read a test file with `load_dataset`.
    """
    if unknown := [name for name in settings if name not in READING]:
        raise InputError(f"There is no setting {unknown[0]!r}. Choose from {', '.join(READING)}.")
    chosen = Reading.of({"label": label, **settings})
    table = without_gaps(read_training(path, chosen), chosen)
    y = label_array([table.labels], table.path, as_text=chosen.labels_as_text)
    mark = chosen.missing == "mark"
    coding = Coding.of_training(table, mark=mark)
    notes = list(table.notes)
    if coding != Coding():
        notes.append(
            f"{table.path}: its categories or gaps were coded from this file alone, so another "
            "file may give other features. Read training and test files with `load_dataset`."
        )
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return coding.apply(table, mark=mark)[0], y


def read_training(path: str | Path, settings: Reading) -> Table:
    """Read a file whose columns define the features. Its gaps are left in."""
    given = (settings.label, settings.identifier, *settings.ignore, *settings.categories)
    names = [name for name in given if isinstance(name, str) and not is_number(name)]
    sheet = open_sheet(path, settings, names)
    table = _read(sheet, settings, *choose_columns(sheet, settings), training=None)
    # The published layouts of series have neither a header nor identifiers.
    if sheet.names or sheet.usual_label is None:
        refuse_identifiers(sheet, table, settings)
        refuse_unnoticed_header(table, settings)
    return table


def read_matching(
    path: str | Path, settings: Reading, training: Columns, *, labelled: bool | None
) -> Table:
    """Read a file with the features of a training file. Its gaps are left in.

    Labels are read only if `labelled` is true; None means that the file may hold some.
    """
    sheet = open_sheet(path, settings, training.feature_names or [])
    columns, notes = match_columns(sheet, settings, training, labelled)
    if settings.length is None and len(columns.features) != len(training.features):
        raise _other_width(sheet, len(columns.features), training)
    if labelled:
        # A test file need not name its rows. If it does, `columns.subjects` has found them.
        settings = replace(settings, identifier=None)
    table = _read(sheet, settings, columns, notes, training)
    if settings.length is None and table.X.shape[1] != len(training.features):
        raise _other_width(sheet, table.X.shape[1], training)
    return table


def _other_width(sheet: Sheet, count: int, training: Columns) -> InputError:
    return InputError(
        f"{sheet.path}: has {count} features, but the training file has {len(training.features)}. "
        "Give both the same columns, or set `length` when training on series of unequal length."
    )


def _read(
    sheet: Sheet, settings: Reading, columns: Columns, notes: list[str], training: Columns | None
) -> Table:
    def decimal_of(texts: Iterable[Any]) -> str | None:
        usual = training.decimal if training else None
        texts = (text for text in texts if isinstance(text, str))
        return find_decimal(sheet.path, texts, doubtful=sheet.doubtful_marks, usual=usual)

    if not columns.features:
        raise InputError(
            f"{sheet.path}: has no column of features beside the label. Check `separator` and "
            "`ignore`."
        )
    label = columns.label
    measured = [label] if label is not None and settings.task == "regression" else []
    identifier = sheet.find_all([settings.identifier], "identifier")
    as_text = {columns.features[feature] for feature in columns.categorical} | identifier
    as_text |= {label} if label is not None and not measured else set()
    weight = [] if columns.weight is None else [columns.weight]
    numeric = [p for p in (*columns.features, *measured, *weight) if p not in as_text]
    decimal = sheet.decimal or settings.decimal
    decimal = decimal or decimal_of(cell for p in numeric for cell in sheet.sample[p])
    frame = sheet.read(as_text | {*columns.subjects.values()}, decimal)
    # A file without a header may have longer rows than its first ones.
    more = range(sheet.width, frame.shape[1])
    kinds = [dtype.kind for dtype in frame.dtypes]
    unread = {position for position in (*numeric, *more) if kinds[position] not in "fiub"}
    decimal = decimal or decimal_of(cell for p in sorted(unread) for cell in frame[p].unique())
    columns = replace(
        columns, width=frame.shape[1], features=[*columns.features, *more], decimal=decimal
    )
    subjects = {key: _subjects(frame[p], decimal or ".") for key, p in columns.subjects.items()}
    table = _converted(sheet, frame, columns, unread, measured, is_training=training is None)
    table = replace(table, notes=[*sheet.notes, *notes, *table.notes], subjects=subjects)
    for position in weight:
        values = frame[position]
        if position in unread:
            values = values.map(lambda cell: to_number(str(cell).strip(), decimal or "."))
        table = replace(table, weights=values.to_numpy(np.float64, na_value=np.nan))
    if identifier and training:
        cells = frame[min(identifier)].astype(object).fillna("")
        table = replace(table, identifiers=np.array([tidy(str(c)) for c in cells], dtype=object))
    if label is not None and not measured:
        as_written = settings.labels_as_text or label in sheet.nominal
        mark = None if settings.labels_as_text else decimal or "."
        table = replace(
            table, labels=tidy_labels(frame[label], mark, [""] if as_written else MISSING)
        )
        refuse_false_header(table, settings)
    table = _without_blank_rows(table, frame)
    if label is not None and not measured:
        table = _with_missing_labels_explained(table, frame[label], settings)
    refuse_summary_row(table)
    return table


def _subjects(cells: pd.Series, decimal: str) -> Labels:
    texts = cells.to_numpy(object, na_value="").tolist()
    return np.array(code_texts(list(map(str, texts)), decimal), dtype=object)


def _converted(
    sheet: Sheet,
    frame: pd.DataFrame,
    columns: Columns,
    unread: set[int],
    measured: list[int],
    *,
    is_training: bool,
) -> Table:
    """The features, and a `measured` label, as numbers. `unread` are the columns still in text."""
    converter = Converter(sheet, columns.decimal or ".")
    categories, units, notes = {}, dict(columns.units), []
    known = set(columns.categorical)
    for feature, position in [*enumerate(columns.features), *((LABEL, p) for p in measured)]:
        if feature not in known and position not in unread:
            continue
        cells = frame[position]
        may_hold_words = is_training and feature != LABEL
        if feature in known or (may_hold_words and converter.holds_categories(position, cells)):
            as_written = feature in columns.as_written
            values, categories[feature] = converter.categories(cells, as_written=as_written)
        else:
            values, unit = converter.numbers(position, cells, units.get(feature))
            if unit and feature not in units:
                units[feature] = unit
                notes.append(f"{sheet.path}: read {sheet.describe(position)} as numbers in {unit}.")
        frame[position] = values
    converter.refuse_faults(label=columns.label)
    if found := [columns.features[feature] for feature in categories if feature not in known]:
        shown = listed([sheet.names[position] for position in found] if sheet.names else found)
        notes.append(f"{sheet.path}: coded {shown} as categories.")
    X = np.require(frame[columns.features].to_numpy(np.float64), requirements="W")
    labels = frame[measured[0]].to_numpy(np.float64) if measured else None
    columns = replace(columns, categorical=sorted(categories), units=units)
    return Table(sheet.path, X, labels, frame.index, columns, notes, categories)


def _without_blank_rows(table: Table, frame: pd.DataFrame) -> Table:
    blank = np.isnan(table.X[:, 0]) if table.labels is None else table.unlabelled
    if not blank.any():
        return table
    blank[blank] = np.isnan(table.X[blank]).all(axis=1)
    others = frame[blank].drop(columns=table.columns.features).astype(object)
    empty = others.isna() | others.map(lambda cell: is_missing_number(str(cell))).astype(bool)
    blank[blank] = empty.to_numpy(bool).all(axis=1)
    if blank.all():
        raise InputError(f"{table.path}: has no rows of data; every value is missing.")
    table = table.select(~blank)
    # Predictions pasted beside the rows would slip by one after each gap.
    if table.labels is None and table.rows[-1] - table.rows[0] >= len(table.rows):
        note = f"{table.path}: passed over empty rows, so match predictions by their row numbers."
        return replace(table, notes=[*table.notes, note])
    return table


def _with_missing_labels_explained(table: Table, written: pd.Series, settings: Reading) -> Table:
    """A missing label such as NA may well name a class."""
    for row, text in written.loc[table.rows[table.unlabelled]].dropna().drop_duplicates().items():
        if tidy(text) not in EMPTY:
            note = (
                f"{table.place(table.rows.get_loc(row), table.columns.label)}: {quoted(text)} is "
                "read as a missing label. Set `labels_as_text: true` if it is a class"
            )
            if settings.missing not in ("drop", "mark"):
                raise InputError(f"{note}, or else `missing: drop`.")
            return replace(table, notes=[*table.notes, f"{note}."])
    return table
