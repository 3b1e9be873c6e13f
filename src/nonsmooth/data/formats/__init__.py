"""One reader a file format. Each gives a `Sheet`, and imports its library only when used."""

from collections.abc import Collection
from pathlib import Path

from nonsmooth.data import limits
from nonsmooth.data.formats.arff import open_arff
from nonsmooth.data.formats.delimited import open_delimited
from nonsmooth.data.formats.ts import open_ts
from nonsmooth.data.formats.workbook import open_workbook
from nonsmooth.data.settings import Settings
from nonsmooth.data.sheet import Sheet
from nonsmooth.errors import InputError


def open_sheet(path: Path, settings: Settings, names: Collection[str]) -> Sheet:
    """Open a file by its extension. `names` are those expected in its header, if it has one."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    limits.check_bytes(path, path.stat().st_size, limits.MAX_FILE_BYTES)
    match path.suffix.lower():
        case ".ts":
            return open_ts(path, settings)
        case ".arff":
            return open_arff(path, settings)
        case ".xlsx" | ".xlsm":
            return open_workbook(path, settings, names)
        case ".xls" | ".ods" | ".zip" | ".gz" | ".npy" | ".npz" | ".mat" | ".parquet" | ".json":
            raise InputError(f"{path}: this format is not read. Save the table as .csv or .xlsx.")
        case _:
            return open_delimited(path, settings, names)
