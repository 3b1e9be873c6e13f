"""CSV, TSV and the UCR archive's text files, read with pandas."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import pandas as pd

from nonsmooth.data import limits
from nonsmooth.data.cells import MISSING, is_number, tidy
from nonsmooth.data.formats.text import open_text
from nonsmooth.data.layout import Layout, find_layout
from nonsmooth.data.settings import SEPARATORS, Settings
from nonsmooth.data.sheet import SAMPLE_ROWS, Sheet
from nonsmooth.errors import InputError

_UCR_FILE = re.compile(r".+_(TRAIN|TEST)(?i:\.tsv|\.txt)?")
# Wide files are judged by fewer rows, but by enough to get past a title and a header.
_SAMPLE_CHARACTERS, _FEWEST_LONG_LINES = 100_000, 4


def open_delimited(path: Path, settings: Settings, names: Collection[str]) -> Sheet:
    return _open(_Source(path, settings, None), names)


def open_rows(
    path: Path, settings: Settings, names: Collection[str], rows: Iterable[Iterable[object]]
) -> Sheet:
    """Read the `rows` of another format as CSV, so that all tables follow the same rules."""
    content = io.StringIO()
    csv.writer(content, lineterminator="\n").writerows(rows)
    return _open(_Source(path, replace(settings, separator=","), content.getvalue()), names)


def _open(source: "_Source", names: Collection[str]) -> Sheet:
    path, settings = source.path, source.settings
    with source.open() as file:
        lines = list(_first_lines(path, file, settings.skip_rows or 0))
    given = settings.separator
    separator = SEPARATORS.get(given, given) if given else _find_separator(lines)
    source = replace(source, spaced=any(f"{separator} " in separator + line for line in lines))
    head = [[tidy(cell) for cell in row] for row in source.rows(lines, separator)]
    limits.check_shape(path, len(head), max(map(len, head), default=0))
    layout = find_layout(path, head, settings, names)

    # Semicolons come from places where 1.234 is a whole number.
    doubtful_marks = ",." if separator == ";" else ","

    def read(label: int | None, decimal: str | None) -> pd.DataFrame:
        # While both marks are in doubt, one that no number has keeps such cells as text.
        decimal = decimal or ("\a" if "." in doubtful_marks else ".")
        width = max(len(row) for row in head)
        position = None if label is None else layout.columns[label]
        frame = source.parse(separator, layout.start, width, position, decimal)
        frame.index += layout.start + 1
        return _table_columns(path, frame, layout)

    is_ucr = layout.names is None and _UCR_FILE.fullmatch(path.name)
    return Sheet(
        path,
        layout.names,
        layout.sample,
        read,
        usual_label=0 if is_ucr else None,
        doubtful_marks=doubtful_marks,
        notes=layout.notes,
    )


@dataclass(frozen=True)
class _Source:
    path: Path
    settings: Settings
    content: str | None
    spaced: bool = False
    """Whether cells start with spaces."""

    def open(self) -> AbstractContextManager[TextIO]:
        if self.content is None:
            return open_text(self.path, self.settings)
        return io.StringIO(self.content)

    def rows(self, lines: Iterable[str], separator: str) -> Iterator[list[str]]:
        try:
            yield from _split(lines, separator)
        except csv.Error as error:
            raise InputError(
                f"{self.path}: cannot be split into cells ({error}). Look for a quotation mark "
                "that is never closed, and check `separator`."
            ) from None

    def _rewind(self, file: TextIO) -> int:
        """Go to the first line after `skip_rows`, and return their number."""
        file.seek(0)
        return sum(bool(file.readline()) for _ in range(self.settings.skip_rows or 0))

    def parse(
        self, separator: str, start: int, width: int, label: int | None, decimal: str
    ) -> pd.DataFrame:
        with self.open() as file, warnings.catch_warnings():
            # Columns of mixed types are converted, or refused, cell by cell afterwards.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            file.readline(limits.MAX_LINE_CHARACTERS)
            line_ends = file.newlines
            skipped = self._rewind(file)
            # pandas is fastest from a path, but then it would parse the skipped lines, and it
            # miscounts rows that end in a bare carriage return.
            direct = self.content is None and not skipped and line_ends in ("\n", "\r\n")
            try:
                return pd.read_csv(
                    self.path.resolve() if direct else file,
                    sep=r"\s+" if separator == " " else separator,
                    header=None,
                    names=range(width),
                    skiprows=start - skipped,
                    dtype=None if label is None else {label: object},
                    decimal=decimal,
                    encoding=file.encoding,
                    compression=None,
                    na_values=MISSING,
                    keep_default_na=False,
                    skip_blank_lines=False,
                    # This slows pandas down, and matters only before a quotation mark.
                    skipinitialspace=self.spaced,
                )
            except pd.errors.ParserError as error:
                rows = islice(self.rows(file, separator), start - self._rewind(file), None)
                lengths = [len(row) for row in rows]
                if max(lengths, default=0) <= width:
                    cause = str(error).rpartition("error: ")[2].strip()
                    raise InputError(
                        f"{self.path}: cannot be split into cells ({cause}). Look for a quotation "
                        "mark that is never closed."
                    ) from None
        limits.check_shape(self.path, len(lengths), max(lengths))
        return self.parse(separator, start, max(lengths), label, decimal)


def _first_lines(path: Path, file: TextIO, skip: int) -> Iterator[str]:
    lines = iter(lambda: file.readline(limits.MAX_LINE_CHARACTERS), "")
    filled = long = characters = 0
    for number, line in enumerate(islice(lines, skip, None), skip + 1):
        if "\0" in line or len(line) == limits.MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}: is not a text table: row {number} holds a NUL byte or is longer than "
                f"{limits.MAX_LINE_CHARACTERS:,} characters. Save it as .csv or .xlsx."
            )
        yield line.removeprefix("\ufeff")
        filled += bool(line.strip(" \t\n,;"))
        long += len(line) > 1000
        characters += len(line)
        if filled >= SAMPLE_ROWS or (
            characters > _SAMPLE_CHARACTERS and long >= _FEWEST_LONG_LINES
        ):
            return


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_separator(lines: list[str]) -> str:
    """The separator that splits most lines, and yields the most numbers.

    `csv.Sniffer` takes the commas of `1,5;2,5` for separators. Spaces come last, as they also
    stand inside cells.
    """
    lines = [line for line in lines if line.strip()][-5:]
    numbers: dict[str, int] = {}
    for separator in SEPARATORS.values():
        if separator == " " and any(numbers.values()):
            break
        with suppress(csv.Error):
            rows = [row for row in _split(lines, separator) if len(row) > 1]
            if rows and 2 * len(rows) >= len(lines):
                numbers[separator] = sum(is_number(cell) for row in rows for cell in row[:50])
    return max(numbers, key=numbers.__getitem__, default=",")


def _table_columns(path: Path, frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Cut away the empty columns at either side, making sure that they are empty throughout."""
    start, stop = layout.columns.start, layout.columns.stop
    for position in (*range(start), *range(stop, frame.shape[1])):
        cells = frame[position].dropna()
        cells = cells[cells.astype(str).str.strip() != ""]
        if cells.empty:
            continue
        if layout.names or position < start:
            raise InputError(
                f"{path}: row {cells.index[0]} has a value in column {position + 1}, "
                f"outside the header's {len(layout.columns)} columns. Name every "
                "column, quote cells that hold the separator, or set `skip_rows` to pass a title."
            )
        stop = position + 1
    return frame.iloc[:, start:stop].set_axis(range(stop - start), axis="columns")
