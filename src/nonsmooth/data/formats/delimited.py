"""CSV, TSV and the UCR archive's text files.

The first lines are split with `csv` to find the separator and the layout. pandas' C parser then
reads the whole file, and is told all that was found, so that it guesses nothing.
"""

import csv
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import pandas as pd

from nonsmooth.data import limits
from nonsmooth.data.cells import EMPTY, MISSING, MissingValues, is_number, tidy
from nonsmooth.data.formats.layout import find_layout
from nonsmooth.data.settings import SEPARATORS, Reading
from nonsmooth.data.sheet import SAMPLE_ROWS, DataFile, Sheet
from nonsmooth.errors import InputError

_UCR_FILE = re.compile(r".+_(TRAIN|TEST)(?i:\.tsv|\.txt)?")
_FORMAT_OF_TAG = {"@relation": "arff", "@problemname": "ts"}
_SAMPLE_CHARACTERS, _FEWEST_LONG_LINES = 100_000, 4
"""A wide file's sample ends after this many characters, once it also has this many long lines:
enough to get past a title and a header."""
_NARROW = 200
"""The most columns for which pandas is at once given a list of missing values for each. Such lists
cost it about 70 µs a column."""
# Unless asked, pandas before 3.1 misses a number's last bits, and silently shortens a long row
# that starts one of its blocks.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACTLY = {"float_precision": "round_trip", "low_memory": False} if _PANDAS < (3, 1) else {}


def open_delimited(file: DataFile, settings: Reading, names: Collection[str]) -> Sheet:
    """Open a text table. `names` are those expected in its header, if it has one."""
    path, skipped = file.path, settings.skip_rows or 0
    with file.text() as text:
        lines = list(_first_lines(path, text, skipped))
    given = settings.separator
    separator = SEPARATORS.get(given, given) if given else _find_separator(lines)
    spaced = any(f"{separator} " in separator + line for line in lines)
    parser = _Parser(file, separator, spaced, skipped)
    head = [[tidy(cell) for cell in row] for row in parser.rows(lines)]
    width = max(map(len, head), default=0)
    limits.check_shape(path, len(head), width)
    # R's header is one cell short, as it names no row names. But in a file of unquoted cells and
    # commas, a cell more than the header has is more likely to come from a decimal comma.
    row_names = separator != "," or any(line.startswith('"') for line in lines[:2])
    layout = find_layout(path, head, settings, names, row_names=row_names)

    # The marks that may group thousands. Semicolons come from places where 1.234 is a whole number.
    doubtful_marks = ",." if separator == ";" else ","

    # With the user's words for a missing value, pandas can parse such a column itself. Numbers that
    # stand for one, such as -9999, are found later.
    missing = MISSING | MissingValues.of(settings.missing_values).words

    def read(as_text: Collection[int], decimal: str | None) -> pd.DataFrame:
        # While both marks are in doubt, pandas is given one that no number has, the bell character.
        # Cells with a mark then stay text, to be looked at later.
        decimal = decimal or ("\a" if "." in doubtful_marks else ".")
        positions = {layout.columns[position] for position in as_text}
        # In a column of text NA may be a category, so pandas needs each column's own list of
        # missing values. That slows it down on wide tables. These are first read with one list, and
        # read again only if it made a cell of text missing.
        columns = width
        if len(positions) <= 1 or width > _NARROW or layout.names is None:
            frame = parser.frame(layout.start, width, positions, decimal, missing)
            for position in positions:
                frame[position] = pd.Categorical.from_codes(*pd.factorize(frame[position]))
            if not any(frame[position].hasnans for position in positions):
                return layout.table(path, frame)
            columns = frame.shape[1]
        lists = {p: EMPTY if p in positions else missing for p in range(columns)}
        frame = parser.frame(layout.start, columns, positions, decimal, lists)
        return layout.table(path, frame)

    first = 0 if layout.names is None and _UCR_FILE.fullmatch(path.name) else None
    return Sheet(
        path,
        layout.names,
        layout.sample,
        read,
        usual_label=first,
        usual_target=first,
        doubtful_marks=doubtful_marks,
        notes=layout.notes,
    )


@dataclass(frozen=True)
class _Parser:
    """Splits one file, by lines for its sample, or as a whole with pandas."""

    file: DataFile
    separator: str
    spaced: bool
    """Whether cells start with spaces."""
    skipped: int

    def rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        try:
            yield from _split(lines, self.separator)
        except csv.Error as error:
            raise self._unsplit(error) from None

    def frame(
        self, start: int, width: int, as_text: set[int], decimal: str, missing: object
    ) -> pd.DataFrame:
        """Parse the file with pandas, from row `start` (counted from 0) on.

        `missing` is pandas' `na_values`: the texts of a missing value, for all columns or each.
        """
        with self.file.text() as text, warnings.catch_warnings():
            # Columns of mixed types are converted, or refused, cell by cell afterwards.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            text.readline(limits.MAX_LINE_CHARACTERS)
            # pandas is fastest from a path, but then it would parse the skipped lines, and it
            # miscounts rows that end in a bare carriage return.
            direct = not (self.file.content or self.skipped) and text.newlines in ("\n", "\r\n")
            try:
                return pd.read_csv(
                    self.file.path.resolve() if direct else self._rewound(text),
                    sep=r"\s+" if self.separator == " " else self.separator,
                    header=None,
                    names=range(width),
                    skiprows=start - self.skipped,
                    dtype=dict.fromkeys(as_text, object),
                    decimal=decimal,
                    encoding=text.encoding,
                    compression=None,
                    na_values=missing,
                    keep_default_na=False,
                    skip_blank_lines=False,
                    # This slows pandas down, and matters only before a quotation mark.
                    skipinitialspace=self.spaced,
                    **_EXACTLY,
                )
            except pd.errors.ParserError as error:
                # A row may be longer than any in the sample. Then read again, with room for it.
                rows = islice(self.rows(self._rewound(text)), start - self.skipped, None)
                lengths = [len(row) for row in rows]
                if max(lengths, default=0) <= width:
                    raise self._unsplit(str(error).rpartition("error: ")[2].strip()) from None
        limits.check_shape(self.file.path, len(lengths), max(lengths))
        return self.frame(start, max(lengths), as_text, decimal, missing)

    def _rewound(self, text: TextIO) -> TextIO:
        text.seek(0)
        for _ in range(self.skipped):
            text.readline()
        return text

    def _unsplit(self, cause: object) -> InputError:
        return InputError(
            f"{self.file.path}: cannot be split into cells ({cause}). Look for a quotation mark "
            "that is never closed, and check `separator`."
        )


def _first_lines(path: Path, file: TextIO, skip: int) -> Iterator[str]:
    """Yield the sample: the first lines after `skip`. Refuse a file that is not a text table."""
    lines = iter(lambda: file.readline(limits.MAX_LINE_CHARACTERS), "")
    filled = long = characters = 0
    for number, line in enumerate(islice(lines, skip, None), skip + 1):
        if "\0" in line or len(line) == limits.MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}: is not a text table: row {number} holds a NUL byte or is longer than "
                f"{limits.MAX_LINE_CHARACTERS:,} characters. Save it as .csv, or set "
                "`format: xlsx` if it is a workbook."
            )
        if other := _FORMAT_OF_TAG.get("".join(line[:20].lower().split()[:1])):
            raise InputError(f"{path}: row {number} starts a .{other} file. Set `format: {other}`.")
        yield line.removeprefix("\ufeff")
        is_comment = line.startswith(("# ", "% ", "#\n", "%\n"))
        if line.strip(" \t\n,;") and not is_comment:
            filled += 1
        if len(line) > 1000:
            long += 1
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
    lines = [line for line in lines if line.strip()]
    # The last lines are past any title, but those of a short file may be a footer.
    return max(_best_separator(lines[-5:]), _best_separator(lines[-10:-5]), key=itemgetter(1))[0]


def _best_separator(lines: list[str]) -> tuple[str, int]:
    """The separator for these few lines, and the count of numbers that it yields."""
    numbers: dict[str, int] = {}
    for separator in SEPARATORS.values():
        with suppress(csv.Error):
            rows = [row[:50] for row in _split(lines, separator) if len(row) > 1]
            count = sum(is_number(cell) for row in rows for cell in row)
            # Spaces win only if nothing else splits the lines, or if they alone yield numbers, and
            # mostly numbers.
            few = 2 * count <= sum(map(len, rows))
            if separator == " " and numbers and (few or any(numbers.values())):
                break
            if rows and 2 * len(rows) >= len(lines):
                numbers[separator] = count
    return max(numbers.items(), key=itemgetter(1), default=(",", 0))
