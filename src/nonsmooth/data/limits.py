"""Sizes past which data is refused. All are far above what the solvers can fit."""

from pathlib import Path

from nonsmooth.errors import InputError

MAX_FILE_BYTES = 4 * 2**30
"""The largest data file, download, or file unpacked from one: 4 GiB."""
MAX_WORKBOOK_BYTES = 2**30
"""The largest unpacked content of a workbook: 1 GiB."""
MAX_LINE_CHARACTERS = 2**25
"""Room for a row of `MAX_COLUMNS` numbers with all their digits."""
MAX_COLUMNS = 1_000_000
MAX_CELLS = 1_000_000_000
"""Rows times columns: 8 GB as doubles."""
MAX_CLASSES = 1000
"""So many classes make half a million pairs, each of which is fitted."""
MAX_CATEGORIES = 1000
"""A column with more different words is taken for free text, unless `categories` lists it."""


def check_bytes(what: str | Path, size: int, limit: int) -> None:
    """Refuse a file of `size` bytes past `limit`. The message calls it `what`."""
    if size > limit:
        raise InputError(
            f"{what}: {size:,} bytes is past the limit of {limit:,}. Use a part of the data."
        )


def check_shape(what: str | Path, rows: int, columns: int) -> None:
    """Refuse a table that is too large, before memory is spent on it."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{what}: {rows:,} rows of {columns:,} values is past the limit of {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Use a part of the data."
        )
