"""A file, a pipe or standard input, which can be read from the start any number of times."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, TextIO

from nonsmooth.data import limits
from nonsmooth.data.locations import user_path
from nonsmooth.errors import InputError


class DataFile:
    def __init__(self, name: str | Path, encoding: str | None):
        is_stdin = name == "-"
        self.path = Path("standard input") if is_stdin else user_path(name)
        self.encoding = encoding
        self.piped: bytes | None = None
        if is_stdin or self.path.is_fifo():
            with nullcontext(sys.stdin.buffer) if is_stdin else self.path.open("rb") as pipe:
                self.piped = pipe.read(limits.MAX_FILE_BYTES + 1)
        elif not self.path.is_file():
            raise InputError(f"{self.path}: there is no such file. Check the path.")
        size = self.path.stat().st_size if self.piped is None else len(self.piped)
        limits.check_bytes(self.path, size, limits.MAX_FILE_BYTES)

    def binary(self) -> BinaryIO:
        return self.path.open("rb") if self.piped is None else io.BytesIO(self.piped)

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
