"""Weka's ARFF format, read with SciPy."""

import csv
import html
import io
from pathlib import Path

import pandas as pd

from nonsmooth.data.cells import tidy
from nonsmooth.data.formats.text import open_text
from nonsmooth.data.settings import Settings
from nonsmooth.data.sheet import SAMPLE_ROWS, Sheet
from nonsmooth.errors import InputError


def open_arff(path: Path, settings: Settings) -> Sheet:
    from scipy.io import arff

    with open_text(path, settings) as file:
        lines = {number: line.strip() for number, line in enumerate(file, 1)}
    lines = {number: line for number, line in lines.items() if line and line[0] != "%"}
    start = next((number for number, line in lines.items() if line.lower() == "@data"), None)
    rows = [number for number in lines if start and number > start]
    if not rows:
        raise InputError(f"{path}: has no rows after a line `@data`. Check that it is ARFF.")
    width = sum(line.lower().startswith("@attribute") for line in lines.values())
    for number in rows:
        _check_row(path, number, lines[number], width)
    # SciPy keeps nominal values as ASCII bytes, so other letters travel as character references.
    text = "\n".join(lines.values()).replace("&", "&amp;").encode("ascii", "xmlcharrefreplace")
    stream = io.StringIO(text.decode())
    try:
        records, meta = arff.loadarff(stream)
    except (arff.ArffError, ValueError, IndexError, NotImplementedError, csv.Error) as error:
        last = list(lines)[text[: stream.tell()].rstrip().count(b"\n")]
        raise InputError(
            f"{path}: cannot be read as ARFF{f', row {last}' if last in rows else ''} "
            f"({html.unescape(str(error))}). Only numeric and nominal attributes are read."
        ) from None
    columns = {}
    for position, (name, kind) in enumerate(zip(meta.names(), meta.types(), strict=True)):
        if kind == "nominal":
            columns[position] = [html.unescape(value.decode()) for value in records[name]]
        elif kind == "numeric":
            columns[position] = records[name]
        else:
            columns[position] = [kind] * len(rows)
    frame = pd.DataFrame(columns, index=rows)
    return Sheet(
        path,
        names=[tidy(html.unescape(name)).strip("'\"") for name in meta.names()],
        sample=[tuple(map(str, column[:SAMPLE_ROWS])) for column in columns.values()],
        read=lambda label, decimal: frame,
        # Weka takes the last attribute as the class.
        usual_label=width - 1 if meta.types()[-1] == "nominal" else None,
    )


def _check_row(path: Path, number: int, line: str, width: int) -> None:
    """SciPy drops surplus values without a word."""
    if line.startswith("{"):
        raise InputError(f"{path}: row {number} is sparse, which is not read. Save it in full.")
    quote = '"' if '"' in line and "'" not in line.partition('"')[0] else "'"
    separator = "," if "," in line else "\t"
    cells = next(csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True))
    if len(cells) != width:
        raise InputError(
            f"{path}: row {number} has {len(cells)} values for {width} attributes. Correct it."
        )
