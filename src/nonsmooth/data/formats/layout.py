"""Finding the table in a file's first rows: titles, the header, and the columns in use.

Only a sample of about 100 rows from the top is looked at. Titles and headers come first, so the
lower half of the sample is taken for data, and its last five rows show how wide the table is and
which columns hold numbers. A row above is then a title if it is too short. It is a header if it has
words over those numbers, or a well-known name such as `label`. A row that could be either header or
data is refused, with a message that names the setting `header`.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from pathlib import Path

import pandas as pd

from nonsmooth.data.cells import (
    MissingValues,
    is_number,
    is_word,
    name_key,
    split_unit,
    without_hash,
)
from nonsmooth.data.columns import LABEL_NAMES, column_kind, is_identifier_name
from nonsmooth.data.settings import Reading
from nonsmooth.data.sheet import quoted
from nonsmooth.errors import InputError

Row = list[str]
Rows = dict[int, Row]
"""The rows that are not empty, by their number in the file."""


@dataclass(frozen=True)
class Layout:
    """Where the table lies in a text file or a workbook's sheet."""

    names: list[str] | None
    start: int
    """The number of rows above the data."""
    columns: range
    """The file's columns, without empty ones at either side."""
    sample: list[tuple[str, ...]]
    """A tuple for each column, with its cells in the first rows of data."""
    notes: list[str]
    """Warnings of the rows that were skipped."""

    def table(self, path: Path, frame: pd.DataFrame) -> pd.DataFrame:
        """Number the rows of data, and cut away the outer columns that are empty throughout."""
        frame.index += self.start + 1
        start, stop = self.columns.start, self.columns.stop
        for position in (*range(start), *range(stop, frame.shape[1])):
            cells = frame[position].dropna()
            cells = cells[cells.astype(str).str.strip() != ""]
            if cells.empty:
                continue
            if self.names or position < start:
                raise InputError(
                    f"{path}: row {cells.index[0]} has a value in column {position + 1}, outside "
                    f"the header's {len(self.columns)} columns. Name every column, quote cells "
                    "that hold the separator, or set `skip_rows` to pass a title or `skip_footer` "
                    "to pass a note below the table."
                )
            stop = position + 1
        return frame.iloc[:, start:stop].set_axis(range(stop - start), axis="columns")


def find_layout(
    path: Path,
    head: list[Row],
    settings: Reading,
    names: Collection[str],
    *,
    row_names: bool = False,
) -> Layout:
    """Find the table in `head`, the first rows after `skip_rows`.

    `names` are the column names that a header is expected to hold: those that the settings mention,
    or the training file's features.

    `row_names` allows R's habit of giving the first column no cell in the header.
    """
    skipped = settings.skip_rows or 0
    written = {number: row for number, row in enumerate(head, skipped + 1) if any(row)}
    if not written:
        raise InputError(f"{path}: has no rows{' after `skip_rows`' if skipped else ''}.")
    comments = list(takewhile(lambda number: _is_comment(written[number]), written))
    rows = {n: row for n, row in written.items() if n not in comments} or dict(written)
    top_rows = _TopRows(path, list(rows.values()), settings, names)
    if comments and settings.header is not False:
        rows = top_rows.with_commented_header(comments[-1], written[comments[-1]], rows)
    if row_names and settings.header is not False:
        rows = top_rows.with_row_names(rows)
    top = min(rows) if settings.skip_rows is not None else top_rows.find_top(rows)
    has_header = top_rows.is_header(top, rows[top]) if settings.header is None else settings.header
    first_data = top + 1 if has_header else top
    body = {number: row for number, row in rows.items() if number >= first_data}
    if has_header and len(body) > 1 and top_rows.is_second_header(second := body[min(body)]):
        # Of two header rows the first has the names, and the second their units. But if only the
        # second has a known name, the first holds headings for groups of columns.
        if (
            settings.skip_rows is None
            and top_rows.has_known_name(second)
            and not top_rows.has_known_name(rows[top])
        ):
            top = min(body)
        del body[min(body)]
    if not body:
        raise InputError(f"{path}: has no rows of data below row {top}.")
    notes = [
        f"{path}: skipped row {number} above the table: {quoted(' '.join(filter(None, row)))}."
        for number, row in written.items()
        if number < min(body) and number != top and number not in comments
    ]
    used = {position for row in (rows[top], *body.values()) for position in _filled(row)}
    columns = range(min(used), max(_filled(rows[top]) if has_header else used) + 1)
    # From rows to columns, with empty cells where rows are short.
    sample = list(zip_longest(*body.values(), fillvalue=""))
    sample += [("",) * len(body)] * (columns.stop - len(sample))
    return Layout(
        names=rows[top][columns.start : columns.stop] if has_header else None,
        start=min(body) - 1,
        columns=columns,
        sample=sample[columns.start : columns.stop],
        notes=notes,
    )


def _filled(row: Row) -> list[int]:
    """The positions of the cells that are not empty."""
    return [position for position, cell in enumerate(row) if cell]


def _is_comment(row: Row) -> bool:
    return row[0] == "#" or row[0].startswith("# ")


class _TopRows:
    """Tells titles, headers and data apart, by comparing a row with the sample's lower half."""

    def __init__(self, path: Path, rows: list[Row], settings: Reading, names: Collection[str]):
        self.path, self.rows, self.header = path, rows, settings.header
        self.missing = MissingValues.of(settings.missing_values).words
        self.lower_half = rows[len(rows) // 2 :]
        self.expected = {name_key(name) for name in names if name}
        # The last five rows are the least likely to be anything but data, and enough for a vote.
        last_rows = self.lower_half[-5:]
        columns = [[cell for cell in cells if cell] for cells in zip_longest(*last_rows)]
        self.width = sum(map(bool, columns))
        """The number of columns that are not empty."""
        self.numeric = {
            position
            for position, cells in enumerate(columns)
            if cells and 2 * sum(map(self.is_text, cells)) <= len(cells)
        }
        """The positions of the columns in which at most half of the cells are words."""
        # Words alone make a table only if its rows have the same length.
        alike = len(rows) > 1 and len({len(row) for row in self.lower_half}) == 1
        if not (self.numeric or self.expected or (alike and self.width > 1)):
            raise InputError(
                f"{path}: has no rows of numbers or categories; the last row looked at starts "
                f"with {quoted(rows[-1][0])}. Check the file, and `separator`."
            )

    def is_text(self, cell: str) -> bool:
        """Whether `cell` is a word, and not one that the user listed in `missing_values`."""
        return is_word(cell) and cell not in self.missing

    def with_commented_header(self, number: int, comment: Row, rows: Rows) -> Rows:
        """Add the last comment, row `number`, to `rows` if it is their header, as NumPy writes it.

        It must have a name for each column. If the row below it could be the header too, the
        comment wins only if it alone has a known name.
        """
        width = max(_filled(self.lower_half[-1])) + 1
        if comment[0] == "#" and len(_filled(comment)) > width:
            comment = comment[1:]
        if len(_filled(comment)) != width:
            return rows
        first = rows[min(rows)]
        if self.only_names(first) and (
            self.has_known_name(first) or not self.has_known_name(comment)
        ):
            return rows
        return {number: [without_hash(comment[0]), *comment[1:]]} | rows

    def with_row_names(self, rows: Rows) -> Rows:
        """Add an empty first cell to a header that R wrote, which has none above the row names."""
        (number, header), *others = rows.items()
        if len(header) < 2 or not all(map(is_word, header)):
            return rows
        firsts = [row[0] for _, row in others]
        longer = {len(row) for _, row in others} == {len(header) + 1} and any(
            row[-1] for _, row in others
        )
        if longer and len(set(firsts)) == len(firsts) and column_kind(firsts) != "real":
            return rows if self.only_names(others[0][1]) else rows | {number: ["", *header]}
        return rows

    def find_top(self, rows: Rows) -> int:
        """The number of the table's first row: its header, or else its first row of data."""
        for number, row in rows.items():
            # An empty first cell counts too, since an index column often has no name.
            n_cells = len(_filled(row)) + (0 if row[0] else 1)
            if n_cells >= self.width:
                # The first row of full width. If it is a header, all rows above it are titles.
                if self.header is not False and (self.only_names(row) or self.has_known_name(row)):
                    return number
                break
        # There is no header. A short row may then be data with missing values, so only rows of a
        # single word are passed over.
        return next((number for number, row in rows.items() if not self._is_title(row)), min(rows))

    def _is_title(self, row: Row) -> bool:
        """Whether `row` is a single word, above a table of several columns."""
        cells = [cell for cell in row if cell]
        return len(cells) == 1 < self.width and is_word(cells[0])

    def _above_numbers(self, row: Row) -> list[tuple[int, str]]:
        """The positions and the cells of `row` in the columns of numbers."""
        return [(position, cell) for position, cell in enumerate(row) if position in self.numeric]

    def _recurs(self, row: Row) -> bool:
        """Whether a word of `row` stands again in its column of words, as a category does."""
        words = [(p, cell) for p, cell in enumerate(row) if cell and p not in self.numeric]
        others = [other for other in self.rows if other != row]
        return any(other[p : p + 1] == [cell] for p, cell in words for other in others)

    def only_names(self, row: Row) -> bool:
        """Whether `row` has words and no numbers above the columns of numbers.

        In a table of words alone: whether none of its words is a category or a measurement.
        """
        if not self.numeric:
            return not self._recurs(row) and not any(map(split_unit, row))
        cells = [cell for _, cell in self._above_numbers(row)]
        return not any(map(is_number, cells)) and any(map(self.is_text, cells))

    def is_second_header(self, row: Row) -> bool:
        """Whether the row below a header is no data either, like a row of units."""
        return bool(self.numeric) and self.only_names(row) and not self._recurs(row)

    def has_known_name(self, row: Row) -> bool:
        """Whether `row` holds a name that shows it to be a header, as `class,400,402` does.

        Known names are the expected ones, and the usual ones for a label or an identifier.
        """
        cells = {name_key(cell) for cell in row}
        if len(self.expected) > 1 and self.expected <= cells:
            return True
        # A word that also stands in rows of data is a value, such as a class called "target".
        others = (other for other in self.lower_half if other != row)
        values = {name_key(cell) for other in others for cell in _ends(other)}
        for cell in cells - values:
            if cell in self.expected and (cell.isalpha() or is_word(cell)):
                return True
            # "y" may be a value, for yes. Letters only, since a value such as id_17 would pass for
            # the name of an identifier.
            if cell.isalpha() and (cell in LABEL_NAMES - {"y"} or is_identifier_name(cell)):
                return True
        return False

    def is_header(self, number: int, row: Row) -> bool:
        """Whether the table's first row, which is row `number` of the file, names the columns."""
        # In a table of words alone, a header shows by words that do not recur. But in a short file
        # of rows to predict, categories may not recur either. So go by the expected names.
        if not self.numeric and len(self.expected) > 1:
            return self.has_known_name(row)
        # The usual header: `height,weight,label`.
        if self.only_names(row) or self.has_known_name(row):
            return True
        # A header with some numbers among its names, `site,depth,2024`, has more words than
        # numbers. With fewer it may be data with a mistyped cell.
        cells = self._above_numbers(row)
        words = [(position, cell) for position, cell in cells if self.is_text(cell)]
        numbers = [cell for _, cell in cells if is_number(cell)]
        if len(words) > len(numbers):
            return True
        if words:
            position, word = words[0]
            raise InputError(
                f"{self.path}: row {number} has {quoted(word)} in column {position + 1}, among "
                "numbers. Correct that cell, or set `header: true` if the row names the columns."
            )
        # pandas names columns 0, 1, 2 when it is given no names. Above fractions that is a header,
        # while above whole numbers it may be data.
        if len(numbers) > 2 and numbers == [str(count) for count in range(len(numbers))]:
            if any(re.search(r"[.,]\d", cell) for other in self.lower_half for cell in other):
                return True
            raise InputError(
                f"{self.path}: row {number} counts 0, 1, 2 and may be the names of the columns. "
                "Set `header` to true or false."
            )
        return False


def _ends(row: Row) -> Row:
    """The outer cells, where a label stands. A word that recurs there is a class, not a name."""
    return [*row[:2], *row[-2:]]
