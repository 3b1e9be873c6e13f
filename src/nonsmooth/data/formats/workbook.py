"""Excel workbooks, read with calamine."""

import zipfile
from collections.abc import Collection
from pathlib import Path

from nonsmooth.data import limits
from nonsmooth.data.cells import is_number
from nonsmooth.data.formats.delimited import open_rows
from nonsmooth.data.settings import Settings
from nonsmooth.data.sheet import Sheet, listed, positions_named
from nonsmooth.errors import InputError


def open_workbook(path: Path, settings: Settings, names: Collection[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(f"{path}, unpacked", unpacked, limits.MAX_WORKBOOK_BYTES)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = {
                title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for title in _wanted(path, book.sheet_names, settings.sheet)
            }
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(
            f"{path}: is not a readable workbook ({error}). Save it again as .xlsx, without a "
            "password."
        ) from None
    tables = [
        title
        for title, rows in sheets.items()
        if any(is_number(str(cell)) for row in rows for cell in row)
    ]
    if len(tables) != 1:
        raise InputError(
            f"{path}: the sheets {listed(tables)} all hold numbers. Set `sheet` to the right one."
            if tables
            else f"{path}: there are no numbers in {listed(list(sheets))}. Check the file."
        )
    shown = ([_as_shown(cell, settings.decimal) for cell in row] for row in sheets[tables[0]])
    return open_rows(path, settings, names, shown)


def _wanted(path: Path, titles: list[str], sheet: str | int | None) -> list[str]:
    if sheet is None:
        return titles
    if isinstance(sheet, str) and (named := positions_named(titles, sheet)):
        return [titles[named[0]]]
    if str(sheet).isdecimal() and int(sheet) < len(titles):
        return [titles[int(sheet)]]
    raise InputError(f"{path}: has no sheet {sheet!r}. Set `sheet` to one of {listed(titles)}.")


def _as_shown(cell: object, decimal: str | None) -> object:
    if not isinstance(cell, float):
        return cell
    return repr(cell).removesuffix(".0").replace(".", decimal or ".")
