"""A reader for each file format. Each gives a `Sheet`, so that later steps know no format."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from nonsmooth.data.cells import MissingValues
from nonsmooth.data.formats.arff import open_arff
from nonsmooth.data.formats.delimited import open_delimited
from nonsmooth.data.formats.ts import open_ts
from nonsmooth.data.formats.workbook import open_workbook
from nonsmooth.data.settings import Reading
from nonsmooth.data.sheet import DataFile, Sheet
from nonsmooth.errors import InputError


def open_sheet(path: str | Path, settings: Reading, names: Collection[str]) -> Sheet:
    """Open a file by its extension. `names` are those expected in its header, if it has one."""
    file = DataFile(path, settings.encoding)
    match settings.format or file.path.suffix.lower().removeprefix("."):
        case "ts":
            sheet = open_ts(file.without_footer(settings.skip_footer), settings)
        case "arff":
            sheet = open_arff(file.without_footer(settings.skip_footer))
        case "xlsx" | "xlsm" | "xls" | "ods":
            sheet = open_workbook(file, settings, names)
        case "zip" | "gz" | "npy" | "npz" | "mat" | "parquet" | "json":
            raise InputError(f"{path}: this format is not read. Save the table as .csv or .xlsx.")
        case _:
            sheet = open_delimited(file.without_footer(settings.skip_footer), settings, names)
    if missing := MissingValues.of(settings.missing_values, settings.decimal):
        # In the sample, from which roles are guessed, the user's own missing values become "?".
        sample = [tuple("?" if c in missing else c for c in cells) for cells in sheet.sample]
        return replace(sheet, sample=sample)
    return sheet
