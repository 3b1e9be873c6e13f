"""Signs, seen only in the whole table, that a column or a row is not data."""

import numpy as np

from nonsmooth.data.cells import is_number
from nonsmooth.data.roles import suspect_identifier
from nonsmooth.data.settings import Settings
from nonsmooth.data.sheet import Sheet, quoted
from nonsmooth.data.table import Table
from nonsmooth.errors import InputError


def refuse_identifiers(sheet: Sheet, table: Table, settings: Settings) -> None:
    kept = {sheet.find(column, "keep") for column in settings.keep}
    for feature, position in enumerate(table.columns.features):
        name = sheet.names[position] if sheet.names else None
        reason = suspect_identifier(name, table.X[:, feature], first=feature == 0)
        if reason and position not in kept:
            raise InputError(
                f"{sheet.path}: {sheet.describe(position)} {reason}. List it in `ignore` if it "
                "is not a feature, or in `keep` if it is."
            )


def refuse_false_header(table: Table, settings: Settings) -> None:
    """A row such as `target,1.5,2.5` looks like a header, but its label occurs again."""
    names, label = table.columns.names, table.columns.label
    if not names or settings.header is not None or table.labels is None or label is None:
        return
    if names[label] in table.labels.categories and is_number(names[table.columns.features[0]]):
        raise InputError(
            f"{table.path}: {quoted(names[label])} heads the label column but is also a label. "
            "Set `header` to true or false."
        )


def refuse_unnoticed_header(table: Table, settings: Settings) -> None:
    """A header such as `variety,400,402` looks like data, but makes a class of one row."""
    if table.columns.names or settings.header is not None or table.labels is None:
        return
    codes = table.labels.codes
    classes_repeat = len(codes) >= 2 * len(table.labels.categories)
    if codes[0] >= 0 and classes_repeat and not (codes[1:] == codes[0]).any():
        raise InputError(
            f"{table.path}: only row {table.rows[0]} has the label {quoted(table.labels[0])}, so "
            "it may be a header. Set `header` to true or false."
        )


def refuse_summary_row(table: Table) -> None:
    """A spreadsheet's last row of totals would be fitted as a third class."""
    if table.labels is None or len(table.labels.categories) < 3 or len(table.X) < 5:
        return
    codes = table.labels.codes
    if (codes[:-1] == codes[-1]).any() or len(codes) == len(table.labels.categories):
        return
    with np.errstate(over="ignore", invalid="ignore"):
        totals = np.nansum(table.X[:-1], axis=0)
        summaries = totals, totals / (len(table.X) - 1)
        if any(np.allclose(table.X[-1], summary, rtol=1e-3, atol=0) for summary in summaries):
            raise InputError(
                f"{table.path}: row {table.rows[-1]} holds the totals or means of the rows above "
                "it. Delete it."
            )
