"""Finding the table in a file's first rows: titles, the header, and the columns in use."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from nonsmooth.data.cells import fold, is_number, is_word
from nonsmooth.data.roles import LABEL_NAMES, is_identifier_name
from nonsmooth.data.settings import Settings
from nonsmooth.data.sheet import quoted
from nonsmooth.errors import InputError

Row = list[str]


@dataclass(frozen=True)
class Layout:
    names: list[str] | None
    start: int
    """The number of rows above the data."""
    columns: range
    """The file's columns, without empty ones at either side."""
    sample: list[tuple[str, ...]]
    notes: list[str]


def find_layout(path: Path, head: list[Row], settings: Settings, names: Collection[str]) -> Layout:
    """Lay out `head`, the rows after `skip_rows`. `names` are expected in a header."""
    skipped = settings.skip_rows or 0
    rows = {number: row for number, row in enumerate(head, skipped + 1) if any(row)}
    if not rows:
        raise InputError(f"{path}: has no rows{' after `skip_rows`' if skipped else ''}.")
    table = _Table(path, list(rows.values())[len(rows) // 2 :], settings, names)
    top = min(rows) if settings.skip_rows is not None else table.find_top(rows)
    notes = [
        f"{path}: skipped row {number} above the table: {quoted(' '.join(filter(None, row)))}."
        for number, row in rows.items()
        if number < top
    ]
    has_header = table.is_header(top, rows[top]) if settings.header is None else settings.header
    body = {number: row for number, row in rows.items() if number >= top + has_header}
    if not body:
        raise InputError(f"{path}: has no rows of data below row {top}.")
    if has_header and table.only_names(body[min(body)]):
        raise InputError(
            f"{path}: rows {top} and {min(body)} both hold words where numbers follow. Delete the "
            "one that is not the header, or set `skip_rows` to the number of rows above the header."
        )
    used = {position for row in (rows[top], *body.values()) for position in _filled(row)}
    last = max(_filled(rows[top]) if has_header else used)
    columns = range(min(used), last + 1)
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
    return [position for position, cell in enumerate(row) if cell]


class _Table:
    """The look of the data, taken from `body`, against which the top rows are judged."""

    def __init__(self, path: Path, body: list[Row], settings: Settings, names: Collection[str]):
        self.path, self.body, self.header = path, body, settings.header
        self.expected = {fold(name) for name in names if name}
        columns = [[cell for cell in cells if cell] for cells in zip_longest(*body[-5:])]
        self.width = sum(map(bool, columns))
        self.numeric = {
            position
            for position, cells in enumerate(columns)
            if cells and 2 * sum(map(is_word, cells)) <= len(cells)
        }
        if not self.numeric:
            raise InputError(
                f"{path}: has no rows of numbers; the last row looked at starts with "
                f"{quoted(body[-1][0])}. Check the file, and `separator`."
            )

    def find_top(self, rows: dict[int, Row]) -> int:
        """The number of the table's first row."""
        for number, row in rows.items():
            # The header of an index column is often empty.
            if len(_filled(row)) + (not row[0]) >= self.width:
                if self.header is not False and (self.only_names(row) or self._is_known(row)):
                    return number
                break
        # Without a header beneath it, a short row may be data with gaps.
        return next((number for number, row in rows.items() if not self._is_title(row)), min(rows))

    def _is_title(self, row: Row) -> bool:
        cells = [cell for cell in row if cell]
        return len(cells) == 1 < self.width and is_word(cells[0])

    def _above_numbers(self, row: Row) -> list[tuple[int, str]]:
        return [(position, cell) for position, cell in enumerate(row) if position in self.numeric]

    def only_names(self, row: Row) -> bool:
        cells = [cell for _, cell in self._above_numbers(row)]
        return not any(map(is_number, cells)) and any(map(is_word, cells))

    def _is_known(self, row: Row) -> bool:
        """Whether `row` holds a column's name, as in `class,400,402`."""
        below = {fold(cell) for other in self.body if other is not row for cell in _ends(other)}
        cells = {fold(cell) for cell in row}
        return (len(self.expected) > 1 and self.expected <= cells) or any(
            cell in self.expected or cell in LABEL_NAMES - {"y"} or is_identifier_name(cell)
            for cell in cells - below
            if cell.isalpha() or (cell in self.expected and is_word(cell))
        )

    def is_header(self, number: int, row: Row) -> bool:
        if self.only_names(row) or self._is_known(row):
            return True
        cells = self._above_numbers(row)
        words = [(position, cell) for position, cell in cells if is_word(cell)]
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
    return [*row[:2], *row[-2:]]
