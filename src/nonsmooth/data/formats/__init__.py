"""One reader a file format. Each gives a `Sheet`."""

from collections.abc import Collection
from pathlib import Path

from nonsmooth.data.formats.arff import open_arff
from nonsmooth.data.formats.delimited import open_delimited
from nonsmooth.data.formats.file import DataFile
from nonsmooth.data.formats.ts import open_ts
from nonsmooth.data.formats.workbook import open_workbook
from nonsmooth.data.settings import Reading
from nonsmooth.data.sheet import Sheet
from nonsmooth.errors import InputError


def open_sheet(path: str | Path, settings: Reading, names: Collection[str]) -> Sheet:
    """Open a file by its extension. `names` are those expected in its header, if it has one."""
    file = DataFile(path, settings.encoding)
    match settings.format or file.path.suffix.lower().removeprefix("."):
        case "ts":
            return open_ts(file)
        case "arff":
            return open_arff(file)
        case "xlsx" | "xlsm" | "xls" | "ods":
            return open_workbook(file, settings, names)
        case "zip" | "gz" | "npy" | "npz" | "mat" | "parquet" | "json":
            raise InputError(f"{path}: this format is not read. Save the table as .csv or .xlsx.")
        case _:
            return open_delimited(file, settings, names)
