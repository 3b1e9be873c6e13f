"""Signs, seen only in the whole table, that a column or a row is not data."""

import pandas as pd

from nonsmooth.data.cells import is_number, spelling_key
from nonsmooth.data.columns import kept_columns
from nonsmooth.data.features import Fault
from nonsmooth.data.roles import is_subject_name, looks_like_serial_numbers, suspect_identifier
from nonsmooth.data.settings import Reading
from nonsmooth.data.sheet import Sheet, quoted
from nonsmooth.data.table import Table
from nonsmooth.errors import InputError

_FEWEST_ROWS = 5
"""In fewer, any row may look odd."""


_DECIDE = (
    "Set `identifier` to a column that names the rows or their subjects, list it in `ignore` if it "
    "is no feature otherwise, or in `keep` if it is one"
)


def suspected_identifiers(sheet: Sheet, table: Table, settings: Reading) -> dict[int, Fault]:
    """The features that may name rows or subjects, by position. A fit could learn them by heart."""
    kept, faults = kept_columns(sheet, settings), {}
    for feature, position in enumerate(table.columns.features):
        if position in kept:
            continue
        name, values = sheet.names[position] if sheet.names else None, table.X[:, feature]
        if feature in table.categories:
            lone = (pd.Series(values).value_counts() == 1).sum()
            reason = "names single rows" if 2 * lone > len(values) >= _FEWEST_ROWS else None
            if name and len(table.categories[feature]) > 2 and is_subject_name(name):
                reason = "has the name of an identifier"
        else:
            reason = suspect_identifier(name, values, first=feature == 0)
            if not reason and position == 0 and looks_like_serial_numbers(table.X):
                reason = "holds long, distinct whole numbers, like an identifier"
        if reason:
            faults[position] = Fault(f"{sheet.describe(position)} {reason}", _DECIDE)
    return faults


def refuse_false_header(table: Table, settings: Reading) -> None:
    """A row such as `target,1.5,2.5` looks like a header, but its label occurs again."""
    names, label = table.columns.names, table.columns.label
    if not names or settings.header is not None or label is None:
        return
    is_label = names[label] in pd.Categorical(table.labels).categories
    first = names[table.columns.features[0]]
    if is_label and (is_number(first) or spelling_key(first) in table.categories.get(0, ())):
        raise InputError(
            f"{table.path}: {quoted(names[label])} heads the label column but is also a label. "
            "Delete any repeated header, and set `header` to true or false."
        )


def refuse_unnoticed_header(table: Table, settings: Reading) -> None:
    """A header such as `variety,400,402` looks like data, but makes a class of one row."""
    if not isinstance(table.labels, pd.Categorical):
        return
    codes, X = table.labels.codes, table.X
    if codes[0] < 0 or (codes[1:] == codes[0]).any():
        return
    headed = bool(table.columns.names)
    # The first or the second row lies beyond all later ones in every feature.
    if settings.skip_rows is None and len(X) >= _FEWEST_ROWS and X.shape[1] > 1:
        row = 0 if headed else 1
        rest = X[row + 1 :]
        beyond = (X[row] > rest.max(axis=0)) | (X[row] < rest.min(axis=0))
        if beyond.all() and (codes == codes[row]).sum() == 1 and settings.header is not False:
            number = table.rows[row]
            raise InputError(
                f"{table.path}: row {number} looks like a second header: only it has the label "
                f"{quoted(table.labels[row])}, and its values are unlike all below. If so, set "
                f"`skip_rows: {number - 1}` and `header: true`; if not, set `skip_rows: 0`."
            )
    if not headed and settings.header is None and len(codes) >= 2 * len(table.labels.categories):
        raise InputError(
            f"{table.path}: only row {table.rows[0]} has the label {quoted(table.labels[0])}, so "
            "it may be a header. Set `header` to true or false."
        )
