"""Excel and OpenDocument workbooks, read with calamine."""

import zipfile
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from nonsmooth.data import limits
from nonsmooth.data.cells import is_number, tidy
from nonsmooth.data.formats.layout import find_layout
from nonsmooth.data.settings import Reading
from nonsmooth.data.sheet import SAMPLE_ROWS, DataFile, Sheet, listed, positions_named
from nonsmooth.errors import InputError

_Rows = list[list[Any]]


def open_workbook(file: DataFile, settings: Reading, names: Collection[str]) -> Sheet:
    """Open a workbook's sheet, and find the table in it as in a text file."""
    rows = _only_table(file.path, _sheets(file, settings.sheet))
    if settings.skip_footer:
        ends = [n for n, row in enumerate(rows, 1) if any(str(cell).strip() for cell in row)]
        if len(ends) <= settings.skip_footer:
            raise InputError(f"{file.path}: has no rows above `skip_footer`. Lower it.")
        rows = rows[: ends[-1 - settings.skip_footer]]
    skipped = settings.skip_rows or 0
    filled = (n for n, row in enumerate(rows, 1) if n > skipped and any(c != "" for c in row))
    stop = max(islice(filled, SAMPLE_ROWS), default=0)
    head = [[tidy(_shown(cell)) for cell in row] for row in rows[skipped:stop]]
    layout = find_layout(file.path, head, settings, names)

    def read(as_text: Collection[int], decimal: str | None) -> pd.DataFrame:
        cells = pd.DataFrame(rows[layout.start :], dtype=object)
        for position in as_text:
            cells[layout.columns[position]] = cells[layout.columns[position]].map(_shown)
        return layout.table(file.path, cells.mask(cells == "").apply(_typed))

    return Sheet(file.path, layout.names, layout.sample, read, notes=layout.notes)


def _sheets(file: DataFile, wanted: str | int | None) -> dict[str, _Rows]:
    """The rows of the `wanted` sheet, or of every sheet, by title."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with file.binary() as content:
            if zipfile.is_zipfile(content):
                unpacked = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
                limits.check_bytes(f"{file.path}, unpacked", unpacked, limits.MAX_WORKBOOK_BYTES)
            content.seek(0)
            book = CalamineWorkbook.from_filelike(content)
            titles = _titles(file.path, book.sheet_names, wanted)
            return {title: _cells(book, title) for title in titles}
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(
            f"{file.path}: is not a readable workbook ({error}). Save it again as .xlsx, without "
            "a password, or set `format: csv` if it is text."
        ) from None


def _cells(book: Any, title: str) -> _Rows:
    """Read a sheet's rows. A cell that is merged over several rows is repeated in each of them."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        sheet, merged = book.get_sheet_by_name(title, load_merged_cells=False), []
    rows: _Rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _titles(path: Path, titles: list[str], sheet: str | int | None) -> list[str]:
    """The titles to read: that of `sheet`, given by name or position, or else all."""
    if sheet is None:
        return titles
    if isinstance(sheet, str) and (named := positions_named(titles, sheet)):
        return [titles[named[0]]]
    if str(sheet).isdecimal() and int(sheet) < len(titles):
        return [titles[int(sheet)]]
    raise InputError(f"{path}: has no sheet {sheet!r}. Set `sheet` to one of {listed(titles)}.")


def _only_table(path: Path, sheets: dict[str, _Rows]) -> _Rows:
    """The one sheet that holds numbers, or else the one that holds anything."""
    filled = [title for title, rows in sheets.items() if rows]
    numeric = [t for t in filled if any(is_number(str(c)) for row in sheets[t] for c in row)]
    tables = numeric or filled
    if len(tables) > 1:
        raise InputError(
            f"{path}: the sheets {listed(tables)} could each be the table. Set `sheet` to one."
        )
    return sheets[tables[0]] if tables else []


def _shown(cell: object) -> str:
    """A cell as text. A workbook stores every number as a float, even a code such as 7."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _typed(cells: pd.Series) -> pd.Series:
    """A column of numbers as floats. Any other keeps its cells, be they dates or text."""
    numeric = pd.api.types.infer_dtype(cells) in ("floating", "integer", "mixed-integer-float")
    return cells.astype(float) if numeric else cells
