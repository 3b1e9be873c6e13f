"""Finding the table in a file's first rows: titles, the header, and the columns in use.

Titles and headers stand at the top, so the lower half of the sampled rows is taken for data. It
shows how wide the table is and which columns hold numbers. A row above is then a title if it is too
short, and a header if it has words over those numbers, or a name that is known, such as `label`.
A row that could be either header or data is refused, naming the setting `header`.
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
    notes: list[str]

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
    """Lay out `head`, the rows after `skip_rows`. `names` are expected in a header.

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
    body = {number: row for number, row in rows.items() if number >= top + has_header}
    if has_header and len(body) > 1 and top_rows.is_second_header(second := body[min(body)]):
        # Units stand below the names, and headings of groups of columns above them.
        if (
            settings.skip_rows is None
            and top_rows.is_known(second)
            and not top_rows.is_known(rows[top])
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
    """A file's first `rows`. The upper ones are judged against the lower half, the `body`."""

    def __init__(self, path: Path, rows: list[Row], settings: Reading, names: Collection[str]):
        self.path, self.rows, self.header = path, rows, settings.header
        self.missing = MissingValues.of(settings.missing_values).words
        self.body = rows[len(rows) // 2 :]
        self.expected = {name_key(name) for name in names if name}
        columns = [[cell for cell in cells if cell] for cells in zip_longest(*self.body[-5:])]
        self.width = sum(map(bool, columns))
        self.numeric = {
            position
            for position, cells in enumerate(columns)
            if cells and 2 * sum(map(self.is_word, cells)) <= len(cells)
        }
        # Words alone make a table only if its rows are alike.
        alike = len(rows) > 1 and len({len(row) for row in self.body}) == 1
        if not (self.numeric or self.expected or (alike and self.width > 1)):
            raise InputError(
                f"{path}: has no rows of numbers or categories; the last row looked at starts "
                f"with {quoted(rows[-1][0])}. Check the file, and `separator`."
            )

    def is_word(self, cell: str) -> bool:
        """Whether `cell` is neither a number nor a gap, of which `missing_values` may add some."""
        return is_word(cell) and cell not in self.missing

    def with_commented_header(self, number: int, comment: Row, rows: Rows) -> Rows:
        """NumPy writes the header as the last comment."""
        width = max(_filled(self.body[-1])) + 1
        if comment[0] == "#" and len(_filled(comment)) > width:
            comment = comment[1:]
        first = rows[min(rows)]
        if len(_filled(comment)) != width or (self.only_names(first) and self.is_known(first)):
            return rows
        if self.only_names(first) and not self.is_known(comment):
            return rows
        return {number: [without_hash(comment[0]), *comment[1:]]} | rows

    def with_row_names(self, rows: Rows) -> Rows:
        """R writes no name above its row names, so its header is one cell short. Add that cell."""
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
        """The number of the table's first row."""
        for number, row in rows.items():
            # The header of an index column is often empty.
            if len(_filled(row)) + (not row[0]) >= self.width:
                if self.header is not False and (self.only_names(row) or self.is_known(row)):
                    return number
                break
        # Without a header beneath it, a short row may be data with gaps.
        return next((number for number, row in rows.items() if not self._is_title(row)), min(rows))

    def _is_title(self, row: Row) -> bool:
        cells = [cell for cell in row if cell]
        return len(cells) == 1 < self.width and is_word(cells[0])

    def _above_numbers(self, row: Row) -> list[tuple[int, str]]:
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
        return not any(map(is_number, cells)) and any(map(self.is_word, cells))

    def is_second_header(self, row: Row) -> bool:
        """Whether the row below a header is no data either, like a row of units."""
        return bool(self.numeric) and self.only_names(row) and not self._recurs(row)

    def is_known(self, row: Row) -> bool:
        """Whether `row` holds a column's name, as in `class,400,402`."""
        below = {name_key(cell) for other in self.body if other != row for cell in _ends(other)}
        cells = {name_key(cell) for cell in row}
        return (len(self.expected) > 1 and self.expected <= cells) or any(
            cell in self.expected or cell in LABEL_NAMES - {"y"} or is_identifier_name(cell)
            for cell in cells - below
            if cell.isalpha() or (cell in self.expected and is_word(cell))
        )

    def is_header(self, number: int, row: Row) -> bool:
        """Whether the table's first row, which is row `number` of the file, names the columns."""
        # New rows of categories alone may be too few to recur, but their names are known.
        if not self.numeric and len(self.expected) > 1:
            return self.is_known(row)
        if self.only_names(row) or self.is_known(row):
            return True
        cells = self._above_numbers(row)
        words = [(position, cell) for position, cell in cells if self.is_word(cell)]
        numbers = [cell for _, cell in cells if is_number(cell)]
        if len(words) > len(numbers):
            return True
        if words:
            position, word = words[0]
            raise InputError(
                f"{self.path}: row {number} has {quoted(word)} in column {position + 1}, among "
                "numbers. Correct that cell, or set `header: true` if the row names the columns."
            )
        # pandas names columns 0, 1, 2 when it is given no names.
        if len(numbers) > 2 and numbers == [str(count) for count in range(len(numbers))]:
            if any(re.search(r"[.,]\d", cell) for other in self.body for cell in other):
                return True
            raise InputError(
                f"{self.path}: row {number} counts 0, 1, 2 and may be the names of the columns. "
                "Set `header` to true or false."
            )
        return False


def _ends(row: Row) -> Row:
    """The outer cells, where a label stands. A word that recurs there is a class, not a name."""
    return [*row[:2], *row[-2:]]
