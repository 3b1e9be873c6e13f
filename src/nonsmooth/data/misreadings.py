"""Signs, seen only in the whole table, that a column or a row is not data."""

import numpy as np
import pandas as pd

from nonsmooth.data.cells import is_number, spelling_key
from nonsmooth.data.roles import looks_like_serial_numbers, suspect_identifier
from nonsmooth.data.settings import Reading
from nonsmooth.data.sheet import Sheet, quoted
from nonsmooth.data.table import Table
from nonsmooth.errors import InputError

_FEWEST_ROWS = 5
"""In fewer, any row may look odd."""


def refuse_identifiers(sheet: Sheet, table: Table, settings: Reading) -> None:
    kept = sheet.find_all([*settings.keep, *settings.categories], "keep")
    for feature, position in enumerate(table.columns.features):
        if position in kept:
            continue
        name, values = sheet.names[position] if sheet.names else None, table.X[:, feature]
        if feature in table.categories:
            lone = (pd.Series(values).value_counts() == 1).sum()
            reason = "names single rows" if 2 * lone > len(values) >= _FEWEST_ROWS else None
        else:
            reason = suspect_identifier(name, values, first=feature == 0)
            if not reason and position == 0 and looks_like_serial_numbers(table.X):
                reason = "holds long, distinct whole numbers, like an identifier"
        if reason:
            raise InputError(
                f"{sheet.path}: {sheet.describe(position)} {reason}. List it in `ignore` if it "
                "is not a feature, or in `keep` if it is."
            )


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


def refuse_summary_row(table: Table) -> None:
    """A spreadsheet's last row of totals would be fitted as a third class, or as an outlier."""
    X, labels = table.X, table.labels
    if labels is None or len(X) < _FEWEST_ROWS:
        return
    if isinstance(labels, np.ndarray):
        X = np.column_stack([X[:, :10], labels])
        # A designed experiment may well end with its centre, whose outcome is near the mean.
        above = labels[:-1]
        if min(abs(labels[-1] - above.mean()), abs(labels[-1] - above.sum())) >= above.std() / 100:
            return
    elif not 3 <= len(labels.categories) < len(X) or (labels.codes[:-1] == labels.codes[-1]).any():
        return
    with np.errstate(over="ignore", invalid="ignore"):
        totals = np.nansum(X[:-1], axis=0)
        summaries = totals, totals / (len(X) - 1)
        if any(np.allclose(X[-1], summary, rtol=1e-3, atol=0) for summary in summaries):
            raise InputError(
                f"{table.path}: row {table.rows[-1]} holds the totals or means of the rows above "
                "it. Delete it."
            )
