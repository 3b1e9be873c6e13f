"""Weka's ARFF format: SciPy reads the attributes, and the rows are CSV.

SciPy's own reading of rows drops surplus values, fails on accents, and names no row in errors.
"""

import csv
import io
import re
from dataclasses import replace
from pathlib import Path

from nonsmooth.data.formats.delimited import open_rows
from nonsmooth.data.formats.text import open_text
from nonsmooth.data.settings import Settings
from nonsmooth.data.sheet import Sheet
from nonsmooth.errors import InputError


def open_arff(path: Path, settings: Settings) -> Sheet:
    with open_text(path, settings) as file:
        lines = ["" if line.lstrip().startswith("%") else line.strip() for line in file]
    start = next((index for index, line in enumerate(lines) if line.lower() == "@data"), None)
    if start is None:
        raise InputError(f"{path}: has no line `@data`. Check that it is an ARFF file.")
    names, last_is_nominal = _attributes(path, lines[: start + 1])
    rows = [
        _cells(path, number, line, len(names)) if line else []
        for number, line in enumerate(lines[start + 1 :], start + 2)
    ]
    # The names take the place of `@data`, so that rows keep their numbers.
    settings = replace(settings, header=True, skip_rows=start, decimal=".")
    sheet = open_rows(path, settings, (), [*[[]] * start, names, *rows])
    # Weka takes the last attribute as the class.
    return replace(sheet, usual_label=sheet.width - 1 if last_is_nominal else None)


def _attributes(path: Path, header: list[str]) -> tuple[list[str], bool]:
    """The attributes' names, and whether the last is nominal."""
    from scipy.io import arff

    # SciPy fails on these types, and only their names are needed.
    unread = r"""(?im)^(@attribute\s+('.*?'|".*?"|\S+))\s+(string|date)\b.*$"""
    text = re.sub(unread, r"\1 numeric", "\n".join(header))
    try:
        _, meta = arff.loadarff(io.StringIO(text))
        kinds = meta.types()
        last_is_nominal = kinds[-1] == "nominal"
    except (arff.ArffError, ValueError, IndexError, StopIteration, csv.Error) as error:
        raise InputError(
            f"{path}: its attributes cannot be read ({error}). Correct them."
        ) from None
    if "relational" in kinds:
        raise InputError(
            f"{path}: holds multivariate series, which are not read. Keep one channel."
        )
    return [name.strip("'\"") for name in meta.names()], last_is_nominal


def _cells(path: Path, number: int, line: str, width: int) -> list[str]:
    if line.startswith("{"):
        raise InputError(f"{path}: row {number} is sparse, which is not read. Save it in full.")
    reader = csv.reader(
        [line],
        delimiter="," if "," in line else "\t",
        quotechar='"' if '"' in line.partition("'")[0] else "'",
        escapechar="\\",
        skipinitialspace=True,
    )
    try:
        cells = next(reader)
    except csv.Error as error:
        raise InputError(f"{path}: row {number} cannot be split into values ({error}).") from None
    if len(cells) != width:
        raise InputError(
            f"{path}: row {number} has {len(cells)} values for {width} attributes. Correct it."
        )
    return cells
