"""Reading a labelled table from a file of any supported format.

`read_training` lets a file define the features, and `read_matching` finds those features in a test
file or in rows to predict. Both leave categories and *gaps* (missing values) as they are, since
only the rows that a model is trained on may decide how those become numbers. `read_table` does it
all for one file.
"""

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
    MissingValues,
    find_decimal,
    is_missing_number,
    is_number,
    subject_texts,
    tidy,
)
from nonsmooth.data.coding import Coder
from nonsmooth.data.columns import LABEL, Columns, choose_columns, match_columns
from nonsmooth.data.features import SHARES, Converter, Fault, refuse_faults
from nonsmooth.data.formats import open_sheet
from nonsmooth.data.inputs import coded_table
from nonsmooth.data.labels import label_array, tidy_labels
from nonsmooth.data.misreadings import (
    refuse_false_header,
    refuse_footer,
    refuse_unnoticed_header,
    suspected_identifiers,
)
from nonsmooth.data.settings import READING, Column, Reading
from nonsmooth.data.sheet import Sheet, listed, quoted, text_columns
from nonsmooth.data.table import Table, without_gaps
from nonsmooth.errors import InputError


def read_table(
    path: str | Path, label: Column | None = None, **settings: Any
) -> tuple[Floats, Labels]:
    """Read features and labels from a CSV, TSV, UCR text, `.ts`, `.arff` or `.xlsx` file.

    Whatever was inferred or left out is reported as a warning. Categories are coded from this
    file alone, so read a training file and its test file with `load_dataset` instead.

    Parameters
    ----------
    path : str or Path
        The file, a pipe, or "-" for standard input.
    label : str or int, optional
        The column of labels. Here and below, a column is a name, or a position: 0 is the first
        and -1 the last. By default it is told from the header or the values, where that is clear.
    **settings
        Those under Other Parameters. One that is not given is told from the file.

    Returns
    -------
    X : ndarray of shape (n_rows, n_features)
        Finite numbers, with a feature of 0 or 1 for each category.
    y : ndarray of shape (n_rows,)
        Numbers if every label is one, and otherwise text.

    Other Parameters
    ----------------
    task : {"classification", "regression"}, default="classification"
        Whether the labels are classes or measured values.
    labels_as_text : bool, default=False
        Take each label as a class, exactly as written: NA, or 1.10 beside 1.1.
    ignore : list of str or int
        Columns that are not features.
    keep : list of str or int
        Columns that look like identifiers but are features.
    categories : list of str or int
        Columns to code as categories, whatever they hold.
    dates : list of str or int
        Columns of dates such as 2025-01-31, read as days since 1970-01-01.
    identifier : str or int
        The column that names the rows. It is no feature.
    format : {"csv", "xlsx", "arff", "ts"}
        The file's format, if its extension misleads.
    header : bool
        Whether the table's first row names the columns.
    skip_rows : int
        The number of lines above the table.
    skip_footer : int
        The number of lines below the table, without empty ones. 0 says that every row is data.
    separator : {",", ";", "|", "tab", "space"}
        What stands between the cells of a text file.
    decimal : {".", ","}
        The decimal mark.
    encoding : str
        The encoding of a text file that is not Unicode, such as "cp1252".
    sheet : str or int
        A workbook's sheet, by name or position.
    missing : {"refuse", "drop", "mark", "interpolate"}, default="refuse"
        For a missing value: refuse the file, drop the row, mark it in a feature of its own, or
        interpolate along the row.
    missing_values : list of str or float
        Further words or numbers for a missing value, such as "ND" or -9999.
    length : int
        Resample every series to this many values.

    Raises
    ------
    InputError
        If the file is faulty, or can be read in two ways. The message names the row, the column
        and the setting that decides.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "wells.csv")
    ...     _ = path.write_text("day;depth;state\\n1970-01-11;1,5;dry\\n1970-01-21;4,5;wet\\n")
    ...     X, y = read_table(path, label="state", dates=["day"])
    >>> X.tolist(), y.tolist()
    ([[10.0, 1.5], [20.0, 4.5]], ['dry', 'wet'])
    """
    if unknown := [name for name in settings if name not in READING]:
        raise InputError(f"There is no setting {unknown[0]!r}. Choose from {', '.join(READING)}.")
    chosen = Reading.of({"label": label, **settings})
    table = without_gaps(read_training(path, chosen), chosen)
    y = label_array([table.labels], table.path, as_text=chosen.labels_as_text)
    coder = Coder.fitted(table.X, table.categories, mark=chosen.missing == "mark")
    notes = list(table.notes)
    if coder.categories or coder.marked:
        notes.append(
            f"{table.path}: its categories or gaps were coded from this file alone, so another "
            "file may give other features. Read training and test files with `load_dataset`."
        )
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return coded_table(table, coder), y


def read_training(path: str | Path, settings: Reading) -> Table:
    """Read a file whose columns define the features. Its gaps are left in."""
    given = [settings.label, settings.identifier, settings.group_column, settings.weight_column]
    given += [*settings.ignore, *settings.categories, *settings.dates]
    names = [name for name in given if isinstance(name, str) and not is_number(name)]
    sheet = open_sheet(path, settings, names)
    table, faults = _read(sheet, settings, *choose_columns(sheet, settings), training=None)
    # The published layouts of series have neither a header nor identifiers.
    is_table = bool(sheet.names) or sheet.usual_label is None
    if is_table:
        faults = suspected_identifiers(sheet, table, settings) | faults
    refuse_faults(sheet, faults, table.columns.label)
    if is_table:
        refuse_unnoticed_header(table, settings)
    return table


def read_matching(
    path: str | Path, settings: Reading, training: Columns, *, labelled: bool | None
) -> Table:
    """Read a file with the features of a training file. Its gaps are left in.

    `labelled` is True if the file must hold labels, False if it holds none, and None if it may.
    They are read only if it is True.
    """
    missing_values = [*training.missing_values, *settings.missing_values]
    settings = replace(settings, missing_values=missing_values)
    sheet = open_sheet(path, settings, training.feature_names or [])
    columns, notes = match_columns(sheet, settings, training, labelled)
    if settings.length is None and len(columns.features) != len(training.features):
        raise _other_width(sheet, len(columns.features), training)
    if labelled:
        # A test file need not name its rows. If it does, `columns.subjects` has found them.
        settings = replace(settings, identifier=None)
    table, faults = _read(sheet, settings, columns, notes, training)
    refuse_faults(sheet, faults, columns.label)
    if settings.length is None and table.X.shape[1] != len(training.features):
        raise _other_width(sheet, table.X.shape[1], training)
    if labelled and settings.skip_footer:
        note = f"{sheet.path}: `skip_footer` holds here too, so row {table.rows[-1]} is the last."
        return replace(table, notes=[*table.notes, note])
    return table


def _other_width(sheet: Sheet, count: int, training: Columns) -> InputError:
    return InputError(
        f"{sheet.path}: has {count} features, but the training file has {len(training.features)}. "
        "Give both the same columns, or set `length` when training on series of unequal length."
    )


def _read(
    sheet: Sheet, settings: Reading, columns: Columns, notes: list[str], training: Columns | None
) -> tuple[Table, dict[int, Fault]]:
    """Read all rows, given the columns' roles. `training` is None for the training file itself.

    Beside the table, return the fault of each column with a cell that could not be converted.
    """
    if not columns.features:
        raise InputError(
            f"{sheet.path}: has no column of features beside the label. Check `separator` and "
            "`ignore`."
        )
    label = columns.label
    classes = label if settings.task == "classification" else None
    identifier = sheet.find_all([settings.identifier], "identifier") if training else set()
    frame, columns = _parsed(sheet, settings, columns, identifier, training)
    missing = MissingValues.of(settings.missing_values, columns.decimal)
    columns = replace(columns, missing_values=missing.stored())
    converter = Converter(sheet, columns.decimal, missing)
    table = _converted(converter, frame, columns, settings, is_training=training is None)
    subjects = {
        key: np.array(subject_texts(_texts(frame[position]), columns.decimal), dtype=object)
        for key, position in columns.subjects.items()
    }
    table = replace(table, notes=[*sheet.notes, *notes, *table.notes], subjects=subjects)
    for position in identifier:
        names = np.array(list(map(tidy, _texts(frame[position]))), dtype=object)
        table = replace(table, identifiers=names)
    if classes is not None:
        cells = frame[classes]
        gaps = {""} if settings.labels_as_text or classes in sheet.nominal else {*MISSING}
        if missing and not settings.labels_as_text:
            cells = cells.mask(cells.isin([c for c in cells.unique() if str(c) in missing]))
        mark = None if settings.labels_as_text else columns.decimal or "."
        table = replace(table, labels=tidy_labels(cells, mark, gaps))
        if not converter.faults:
            refuse_false_header(table, settings)
    table = _without_blank_rows(table, frame)
    refuse_footer(table, frame, converter.faults, settings)
    if classes is not None and not converter.faults:
        table = _with_missing_labels_explained(table, frame[classes], settings)
    return table, converter.faults


def _parsed(
    sheet: Sheet, settings: Reading, columns: Columns, names: set[int], training: Columns | None
) -> tuple[pd.DataFrame, Columns]:
    """Parse all cells, and return them with `columns` updated to the file's width and decimal mark.

    Plain numbers become floats. The columns at the positions `names`, which identify the rows, stay
    text, as do categories, dates, classes and subjects.
    """

    def decimal_of(texts: Iterable[Any]) -> str | None:
        usual = training.decimal if training else None
        texts = (text for text in texts if isinstance(text, str))
        return find_decimal(sheet.path, texts, doubtful=sheet.doubtful_marks, usual=usual)

    as_text = {columns.features[f] for f in (*columns.categorical, *columns.dates)} | names
    if columns.label is not None and settings.task == "classification":
        as_text.add(columns.label)
    used = (*columns.features, columns.label, columns.weight)
    numeric = [p for p in used if p is not None and p not in as_text]
    as_text.update(columns.subjects.values())
    decimal = sheet.decimal or settings.decimal
    decimal = decimal or decimal_of(cell for p in numeric for cell in sheet.sample[p])
    frame = sheet.read(as_text, decimal)
    # A file without a header may have longer rows than its first ones.
    more = range(sheet.width, frame.shape[1])
    if not decimal:
        unparsed = sorted(text_columns(frame).intersection([*numeric, *more]))
        decimal = decimal_of(cell for p in unparsed for cell in frame[p].unique())
        if decimal == ",":
            # The first rows showed no mark, so 1.234 was taken for a fraction.
            frame = sheet.read(as_text, decimal)
    features = [*columns.features, *more]
    return frame, replace(columns, width=frame.shape[1], features=features, decimal=decimal)


def _texts(cells: pd.Series) -> list[str]:
    return list(map(str, cells.to_numpy(object, na_value="").tolist()))


def _converted(
    converter: Converter,
    frame: pd.DataFrame,
    columns: Columns,
    settings: Reading,
    *,
    is_training: bool,
) -> Table:
    """Convert the features, a regression's label and the rows' weights to numbers."""
    sheet, unparsed = converter.sheet, text_columns(frame)
    roles = [*enumerate(columns.features)]
    measured = columns.label if settings.task == "regression" else None
    if measured is not None:
        roles.append((LABEL, measured))
    known, dates, by_value = set(columns.categorical), set(columns.dates), set(columns.by_value)
    categories, units, notes = {}, dict(columns.units), []
    # Columns that pandas has parsed need no more work, unless their role says otherwise.
    checked = known | dates | {feature for feature, unit in units.items() if unit in SHARES}
    numbers = frame.copy(deep=False)
    for feature, position in roles:
        if position not in unparsed and feature not in checked:
            continue
        cells = frame[position]
        may_hold_words = is_training and feature != LABEL
        if feature in dates:
            values = converter.days(position, cells, columns.date_origin)
        elif feature in known or (may_hold_words and converter.holds_categories(position, cells)):
            as_written = feature in columns.as_written
            if is_training and as_written and not converter.spelling_matters(cells):
                by_value.add(feature)
            values, categories[feature] = converter.categories(
                cells, as_written=as_written, by_value=feature in by_value
            )
        else:
            expected = None if is_training else units.get(feature, "")
            values, unit = converter.numbers(position, cells, expected)
            if unit and feature not in units:
                units[feature] = unit
                notes.append(f"{sheet.path}: read {sheet.describe(position)} as numbers in {unit}.")
        numbers[position] = values
    if found := [columns.features[feature] for feature in categories if feature not in known]:
        shown = listed([sheet.names[position] for position in found] if sheet.names else found)
        notes.append(f"{sheet.path}: coded {shown} as categories.")
    X = np.require(numbers[columns.features].to_numpy(np.float64), requirements="W")
    labels = None if measured is None else numbers[measured].to_numpy(np.float64, copy=True)
    weights = None if columns.weight is None else converter.weights(frame[columns.weight])
    # Numbers that stand for a missing value, such as -9999.
    for code in converter.missing.numbers:
        # An index of a category, or a count of days, only happens to equal such a code.
        gaps = np.equal(X, code)
        gaps[:, [*categories, *dates]] = False
        X[gaps] = np.nan
        for column in (labels, weights):
            if column is not None:
                column[column == code] = np.nan
    columns = replace(
        columns, categorical=sorted(categories), units=units, by_value=sorted(by_value)
    )
    return Table(sheet.path, X, labels, frame.index, columns, notes, categories, weights=weights)


def _without_blank_rows(table: Table, frame: pd.DataFrame) -> Table:
    """Drop the rows that hold nothing, not even in a column that is no feature."""
    # Narrow the suspects down in three steps, from the cheapest test to the dearest.
    blank = np.isnan(table.X[:, 0]) if table.labels is None else table.unlabelled
    if not blank.any():
        return table
    blank[blank] = np.isnan(table.X[blank]).all(axis=1)
    cells = frame[blank].astype(object)
    empty = cells.isna() | cells.map(lambda cell: is_missing_number(str(cell))).astype(bool)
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
    """Warn of a label such as NA that was read as missing, since it may well name a class.

    Refuse it, unless the setting `missing` drops such rows.
    """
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
