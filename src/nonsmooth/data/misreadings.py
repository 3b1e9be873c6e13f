"""Signs, seen only in the whole table, that a column or a row is not data.

A row number gives the class away in a sorted file. A header of numbers, or a row of totals, would
be fitted as an outlier or as a class of its own. None of these signs is certain, so nothing is
dropped here: the file is refused, with the setting that decides either way.
"""

import re
import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nonsmooth.arrays import Floats
from nonsmooth.data.cells import fold, is_number, is_word, spelling_key, split_unit
from nonsmooth.data.columns import (
    is_subject_name,
    kept_columns,
    looks_like_serial_numbers,
    suspect_identifier,
)
from nonsmooth.data.features import Fault
from nonsmooth.data.settings import DataSpec, Reading
from nonsmooth.data.sheet import Sheet, quoted, text_columns
from nonsmooth.data.table import Table
from nonsmooth.errors import InputError

_FEWEST_TO_JUDGE = 5
"""The fewest rows in which one can be called odd. Among fewer, any row may look so."""
_TEXT_ROWS = 30
"""The most rows of notes that are looked for below a table."""
_SUMMARY_ROWS = 10
"""The most rows of statistics, such as totals and means, that are looked for below a table."""
_FEWEST_SUMMED = 4
"""The fewest rows that a statistic may sum up. Any row may look like a statistic of fewer."""
_COMPARED_FEATURES = 10
"""In a regression only this many features are compared. Agreement in so many is no accident."""
_RECENT_ROWS = 1000
"""The last rows that are looked at to see how far a column spreads, and whether a word recurs."""
_OF_VALUE, _OF_SPREAD = 1e-3, 1e-2
"""How far a cell may miss a statistic. A spreadsheet sums digits that it does not show, so the miss
may be the share `_OF_VALUE` of the value. Years or latitudes are all that close to their mean, so
except for a total it is also at most `_OF_SPREAD` of the column's standard deviation."""
_STATISTIC = re.compile(
    r"(grand |sub-?|overall )?(totals?|sums?|means?|averages?|avg|median|min(imum)?|max(imum)?"
    r"|s\.?d|std?\.? ?(dev(iation)?)?|standard deviation|count|n|all)[.:]?"
)
_DECIDE = (
    "Set `identifier` to a column that names the rows or their subjects, list it in `ignore` if it "
    "is no feature otherwise, or in `keep` if it is one"
)
_DECIDE_WITH_GROUP = (
    "Set `group` to a column that names each row's subject, or `identifier` to one that names the "
    "rows. List it in `ignore` if it is no feature otherwise, or in `keep` if it is one"
)


def suspected_identifiers(sheet: Sheet, table: Table, settings: Reading) -> dict[int, Fault]:
    """The features that may name rows or subjects, by position. A fit could learn them by heart."""
    kept, faults = kept_columns(sheet, settings), {}
    # `read_table` splits no rows, and so has no setting `group`.
    remedy = _DECIDE_WITH_GROUP if isinstance(settings, DataSpec) else _DECIDE
    for feature, position in enumerate(table.columns.features):
        if position in kept:
            continue
        name, values = sheet.names[position] if sheet.names else None, table.X[:, feature]
        if feature in table.categories:
            lone = (pd.Series(values).value_counts() == 1).sum()
            reason = "names single rows" if 2 * lone > len(values) >= _FEWEST_TO_JUDGE else None
            if name and len(table.categories[feature]) > 2 and is_subject_name(name):
                reason = "has the name of an identifier"
        else:
            reason = suspect_identifier(name, values, first=feature == 0)
            if not reason and position == 0 and looks_like_serial_numbers(table.X):
                reason = "holds long, distinct whole numbers, like an identifier"
        if reason:
            faults[position] = Fault(f"{sheet.describe(position)} {reason}", remedy)
    return faults


def refuse_false_header(table: Table, settings: Reading) -> None:
    """Refuse a row of data, such as `target,1.5,2.5`, that was taken for the header.

    The sign is that the label column's name occurs among the labels.
    """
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
    """Refuse a header, such as `variety,400,402`, that was taken for a row of data.

    The sign is that no other row has the first row's label.
    """
    if not isinstance(table.labels, pd.Categorical):
        return
    codes, X = table.labels.codes, table.X
    if codes[0] < 0 or (codes[1:] == codes[0]).any():
        return
    headed = bool(table.columns.names)
    # A second header, just below the first (be that noticed or not): it too is a class of its own,
    # and lies beyond all later rows in every feature.
    if settings.skip_rows is None and len(X) >= _FEWEST_TO_JUDGE and X.shape[1] > 1:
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


def refuse_footer(
    table: Table, frame: pd.DataFrame, faulty: Collection[int], settings: Reading
) -> None:
    """Refuse a table that ends in statistics or text, unless `skip_footer` is 0.

    `frame` holds the cells as read, and `faulty` the columns with a cell that did not convert.
    """
    if settings.skip_footer == 0:
        return
    words = _last_words(frame, table.rows[-_TEXT_ROWS:])
    # Walk up past the lines of text. `end` is then the first of them, and `text` its first word.
    n_rows = end = len(table.rows)
    while len(words) > 1 and _is_text(table, frame, end - 1, words[-1], faulty):
        end, text = end - 1, min(words.pop().items())[1]
    # Above them, find the rows that are named like a statistic, by a word such as "Total".
    names = {cell for row in words[-_SUMMARY_ROWS:] for cell in row.items()}
    names = {(p, w) for p, w in names if _STATISTIC.fullmatch(fold(w)) and _is_lone(frame[p], w)}
    named = [row for row, cells in enumerate(words, end - len(words)) if names & cells.items()]
    if (start := _first_statistic(table, end, named)) is not None:
        cause = "holds the totals or means of the rows above it, or another statistic"
    elif end < n_rows and (faulty or not _are_dropped(table, end, settings)):
        start, cause = end, f"is a line of text below the table: {quoted(text)}"
    else:
        return
    count = n_rows - start + (settings.skip_footer or 0)
    raise InputError(
        f"{table.path}: row {table.rows[start]} {cause}. Set `skip_footer: {count}` to pass over "
        f"{'it' if start == n_rows - 1 else 'it and the rows below'}, or `skip_footer: 0` if "
        "every row is data."
    )


def _last_words(frame: pd.DataFrame, rows: pd.Index) -> list[dict[int, str]]:
    """For each of `rows`, its cells that are neither numbers nor gaps, by position."""
    places = frame.index.searchsorted(rows)
    words: list[dict[int, str]] = [{} for _ in places]
    for position in sorted(text_columns(frame)):
        for found, cell in zip(words, frame[position].array.take(places).tolist(), strict=True):
            if isinstance(cell, str) and is_word(cell):
                found[position] = cell
    return words


def _is_lone(cells: pd.Series, word: str) -> bool:
    """Whether `word` occurs just once in the column's last rows, unlike a category."""
    return bool(cells.array[-_RECENT_ROWS:].tolist().count(word) == 1)


def _is_text(
    table: Table, frame: pd.DataFrame, row: int, words: dict[int, str], faulty: Collection[int]
) -> bool:
    """Whether a row is a note: it starts with a word of its own, and lacks values."""
    if not words or frame.shape[1] == 1:
        return False
    gaps = int(np.isnan(table.X[row]).sum())
    if table.unlabelled[row]:
        gaps += 1
    if not gaps:
        return False
    position, word = min(words.items())
    filled = frame.loc[table.rows[row]].dropna().index
    if position != filled[0] or split_unit(word) or not _is_lone(frame[position], word):
        return False
    # A note that holds the separator spills into further cells.
    return len(filled) == 1 or (position in faulty and gaps > 1)


def _are_dropped(table: Table, start: int, settings: Reading) -> bool:
    """Whether `missing` leaves out the rows from `start` on in any case."""
    unlabelled = bool(table.unlabelled[start:].all())
    return settings.missing == "drop" or (settings.missing == "mark" and unlabelled)


def _first_statistic(table: Table, end: int, named: list[int]) -> int | None:
    """The first row of a block of statistics that ends just before row `end`, or None.

    A row that is `named` like a statistic need only agree with one to the digits that it shows.
    Otherwise every row of the block must, and one must closely agree with the totals or means.
    """
    # `odd` marks the rows from `first` on whose label alone suggests a statistic.
    labels, first = table.labels, max(end - _SUMMARY_ROWS, _FEWEST_SUMMED)
    if labels is None or end <= first:
        return None
    no_numbers = {*table.categories, *table.columns.dates}
    features = [f for f in range(table.X.shape[1]) if f not in no_numbers]
    if isinstance(labels, pd.Categorical):
        # The total or mean of the classes, or its name, makes a class of one row. Codes are shifted
        # by 1, as that of a missing label is −1.
        sizes = np.bincount(labels.codes[:end] + 1)
        odd = (sizes[labels.codes[first:end] + 1] == 1) & (3 <= np.count_nonzero(sizes) < end)
        if not features or not (named or odd.any()):
            return None
        values = table.X[:end, features]
    else:
        odd = _near_totals_or_means(labels[:end], first)
        if not (named or odd.any()):
            return None
        values = np.column_stack([table.X[:end, features[:_COMPARED_FEATURES]], labels[:end]])
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)  # An empty column has no mean.
        spread = np.nanstd(values[:first][-_RECENT_ROWS:], axis=0)
        totals, counts = np.nansum(values[:first], axis=0), (~np.isnan(values[:first])).sum(axis=0)
        for start in range(first, end):
            block, sums = values[start:], np.array([totals, totals / counts])
            close = _agree(block, sums, spread, rounded=False) & odd[start - first :]
            # One value among gaps may agree by chance.
            close &= (~np.isnan(block)).sum(axis=1) >= min(2, values.shape[1])
            if (
                close.any()
                and _agree(block, _statistics(values[:start], ranks=False), spread).all()
            ):
                return start
            totals, counts = totals + np.nan_to_num(block[0]), counts + ~np.isnan(block[0])
        # The block may start above its first name, with one that is not known here.
        for start in range(named[0], first - 1, -1) if named else ():
            if _agree(values[named], _statistics(values[:start], ranks=True), spread).any():
                return start
    return None


def _near_totals_or_means(labels: Floats, first: int) -> NDArray[np.bool_]:
    """Mark the labels from `first` on that are missing, or near a total or mean of rows above.

    Most tables have none, which spares a look at their features.
    """
    above, last = labels[:first], labels[first:]
    with np.errstate(all="ignore"):
        totals = np.nansum(above) + np.append(0, np.nancumsum(last[:-1]))
        counts = (~np.isnan(above)).sum() + np.append(0, np.cumsum(~np.isnan(last[:-1])))
        sums = np.append(totals, totals / counts)
        near = (np.abs(last[:, None] - sums) <= _OF_VALUE * np.abs(sums)).any(axis=1)
    return np.asarray((near | np.isnan(last)) & (above != above[0]).any())


def _statistics(values: Floats, *, ranks: bool) -> Floats:
    """What spreadsheets put below a table, one statistic a row, starting with the totals.

    `ranks` adds the extremes and the median. Rows of data often equal those, so they count only for
    a row that is named like a statistic.
    """
    rows = [np.nansum(values, axis=0), np.nanmean(values, axis=0), (~np.isnan(values)).sum(axis=0)]
    rows += [np.nanstd(values, axis=0, ddof=ddof) for ddof in (0, 1)]
    return np.vstack([*rows, *(np.nanpercentile(values, [0, 50, 100], axis=0) if ranks else ())])


def _agree(
    rows: Floats, statistics: Floats, spread: Floats, *, rounded: bool = True
) -> NDArray[np.bool_]:
    """For each row, whether it has values, and each is near one of its column's `statistics`.

    `spread` has the columns' standard deviations. If `rounded`, a value may also be off by half a
    unit of its last decimal place.
    """
    tolerance = _OF_VALUE * np.abs(statistics)
    # The mean of a constant column still differs from it by rounding.
    tolerance[1:] = np.clip(_OF_SPREAD * spread, 1e-9 * tolerance[1:], tolerance[1:])
    half_unit = np.zeros_like(rows)  # Of the last decimal place that a value shows.
    for places in range(6, -1, -1) if rounded else ():
        half_unit[rows.round(places) == rows] = 0.5 * 10.0**-places
    near = (np.abs(rows[:, None] - statistics) <= half_unit[:, None] + tolerance).any(axis=1)
    gaps = np.isnan(rows)
    return np.asarray((near | gaps).all(axis=1) & ~gaps.all(axis=1))
