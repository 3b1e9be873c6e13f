"""A file, a pipe or standard input, which can be read from the start any number of times."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from pathlib import Path
from typing import BinaryIO, Self, TextIO

from nonsmooth.data import limits
from nonsmooth.data.locations import user_path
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
        """The text without its last `lines` that are not empty.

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
            lines -= bool(content[start:end].strip(_EMPTY_ROW))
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
        """In the stated encoding, or else as Unicode by its byte-order mark."""
        with self.binary() as file:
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
