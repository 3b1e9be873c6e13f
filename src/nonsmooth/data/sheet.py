"""A file and its cells, before any column has been given a role.

Every format opens a `DataFile` and gives a `Sheet`, so the rest of the reader knows no format. A
sheet is read in two steps: its sample shows which columns are labels, names or numbers, and only
then are all rows parsed, so that a code such as 007 is never taken for the number 7.
"""

import io
import json
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Self, TextIO

import pandas as pd

from nonsmooth.data import limits
from nonsmooth.data.cells import name_key, tidy
from nonsmooth.data.locations import user_path
from nonsmooth.data.settings import Column
from nonsmooth.errors import InputError

_EMPTY_ROW = ' \t\n,;|"\u00a0\x1a'
"""The characters of a row of empty cells, and DOS's mark for the end of a file."""


class DataFile:
    """A file, a pipe or standard input, which can be read from the start any number of times."""

    def __init__(self, name: str | Path, encoding: str | None):
        is_stdin = name == "-"
        self.path = Path("standard input") if is_stdin else user_path(name)
        self.encoding = encoding
        self.content: bytes | None = None
        """The bytes, if they cannot be read from `path` again."""
        if is_stdin or self.path.is_fifo():
            with nullcontext(sys.stdin.buffer) if is_stdin else self.path.open("rb") as pipe:
                self.content = pipe.read(limits.MAX_FILE_BYTES + 1)
        elif not self.path.is_file():
            raise InputError(f"{self.path}: there is no such file. Check the path.")
        size = self.path.stat().st_size if self.content is None else len(self.content)
        limits.check_bytes(self.path, size, limits.MAX_FILE_BYTES)

    def without_footer(self, lines: int | None) -> Self:
        """A copy of the file without its last `lines` lines, not counting empty ones.

        pandas' own `skipfooter` needs its slow parser, and counts the empty lines at the end,
        which nobody sees.
        """
        if not lines:
            return self
        with self.text() as text:
            content = text.read()
        end = len(content)
        while lines and end:
            start = content.rfind("\n", 0, end - 1) + 1
            if content[start:end].strip(_EMPTY_ROW):
                lines -= 1
            end = start
        if not content[:end].strip(_EMPTY_ROW):
            raise InputError(f"{self.path}: has no rows above `skip_footer`. Lower it.")
        shorter = copy(self)
        shorter.content, shorter.encoding = content[:end].encode(), "utf-8"
        return shorter

    def binary(self) -> BinaryIO:
        return self.path.open("rb") if self.content is None else io.BytesIO(self.content)

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """Open the file as text: in the stated encoding, or else as UTF-8, -16 or -32."""
        with self.binary() as file:
            # The standard library tells those apart by the first four bytes, for JSON.
            encoding = self.encoding or json.detect_encoding(file.read(4))
            file.seek(0)
            try:
                with io.TextIOWrapper(
                    file, "utf-8-sig" if encoding == "utf-8" else encoding
                ) as text:
                    yield text
            except UnicodeError:
                raise InputError(
                    f"{self.path}: is not {encoding} text. Save it as UTF-8, or set `encoding` "
                    "(Excel writes cp1252 in western Europe and the Americas), or `format: xlsx` "
                    "if it is a workbook."
                ) from None


SAMPLE_ROWS = 100
"""The number of rows at the top from which a file's layout and its columns' roles are told."""


@dataclass(frozen=True)
class Sheet:
    """An opened file. A column's position counts from 0, and a row's number from 1."""

    path: Path
    names: list[str] | None
    """The columns' names; None if there is no header."""
    sample: list[tuple[str, ...]]
    """The top of each column as text, from which its role is told."""
    read: Callable[[Collection[int], str | None], pd.DataFrame]
    """A function that parses all rows, given the columns to keep as text and any decimal mark.

    Columns are numbered from 0, and the index holds each row's number in the file.
    """
    usual_label: int | None = None
    """The column in which the file's format usually keeps the class."""
    usual_target: int | None = None
    """The column in which it usually keeps a regression's target."""
    declares_label: bool = False
    """Whether `usual_label` is certain, so that None means that there is no label."""
    nominal: dict[int, list[str]] = field(default_factory=dict)
    """The values that an ARFF file declares for each of its columns of categories."""
    decimal: str | None = None
    """The decimal mark, if the format fixes it."""
    doubtful_marks: str = ","
    """The marks that may be decimal or group thousands in this file."""
    notes: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len(self.sample)

    def describe(self, position: int) -> str:
        return describe_column(self.names, position)

    def find_all(self, columns: Iterable[Column | None], setting: str) -> set[int]:
        """The positions of the columns that `setting` lists. None stands for no column."""
        return {self.find(column, setting) for column in columns if column is not None}

    def find(self, column: Column, setting: str) -> int:
        """The position of the column that `setting` names."""
        if isinstance(column, str):
            matches = positions_named(self.names or [], column)
            if len(matches) == 1:
                return matches[0]
            if matches:
                raise InputError(
                    f"{self.path}: {len(matches)} columns are named {column!r}. Give `{setting}` "
                    "a position, or rename one."
                )
            # The command line gives positions as text.
            if not column.removeprefix("-").isdecimal():
                known = (
                    f"Its columns are {listed(self.names)}" if self.names else "It has no header"
                )
                raise InputError(
                    f"{self.path}: `{setting}` names {column!r}, but no column has that name. "
                    f"{known}. Give a name, or a position from 0."
                )
        if not -self.width <= int(column) < self.width:
            raise InputError(
                f"{self.path}: `{setting}` names position {column}, but there are {self.width} "
                f"columns. Give one from 0 to {self.width - 1}, or -1 for the last."
            )
        return int(column) % self.width


def text_columns(frame: pd.DataFrame) -> set[int]:
    """The positions of the columns that were not parsed as numbers."""
    return {p for p, dtype in enumerate(frame.dtypes.tolist()) if dtype.kind not in "fiub"}


def describe_column(names: Sequence[str] | None, position: int) -> str:
    """A column as a message shows it."""
    if names and names[position]:
        return f"column {quoted(names[position])}"
    return f"column {position + 1} (position {position})"


def positions_named(names: Sequence[str], name: str) -> list[int]:
    """The columns called `name`. Letter case counts only if some column matches it exactly."""
    for key in (tidy, name_key):
        wanted = key(name)
        if matches := [position for position, other in enumerate(names) if key(other) == wanted]:
            break
    return matches


def quoted(text: object) -> str:
    """A user's text, cut to fit in a one-line message."""
    text = str(text)
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def listed(texts: Sequence[object]) -> str:
    """Users' texts for a message, with the middle of a long list left out."""
    shown = [quoted(text) for text in (texts if len(texts) <= 8 else [*texts[:4], *texts[-3:]])]
    if len(texts) > 8:
        shown.insert(4, "...")
    return ", ".join(shown)
