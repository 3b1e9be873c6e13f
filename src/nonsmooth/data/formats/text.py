"""Opening a text file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from nonsmooth.data.settings import Settings
from nonsmooth.errors import InputError


@contextmanager
def open_text(path: Path, settings: Settings) -> Iterator[TextIO]:
    """Open `path` in the stated encoding, or else as Unicode by its byte-order mark."""
    with path.open("rb") as file:
        encoding = settings.encoding or json.detect_encoding(file.read(4))
    try:
        with path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding) as text:
            yield text
    except UnicodeError:
        raise InputError(
            f"{path}: is not {encoding} text. Save it as UTF-8, or set `encoding` (Excel writes "
            "cp1252 in western Europe and the Americas)."
        ) from None
