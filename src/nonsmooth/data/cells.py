"""What the text of one cell means: a number, a missing value, or a word."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from nonsmooth.errors import InputError

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"})
"""Missing in any column. `None` and `null` are not here, as they may name a class."""
_SPREADSHEET_ERRORS = {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_MISSING_NUMBERS = MISSING | _SPREADSHEET_ERRORS | {"-", ".", "None", "NULL", "null", "na", "NAN"}
# Full-width forms, the minus sign and narrow spaces. Unicode's own folding would make 2² into 22.
_LOOK_ALIKES = {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)} | str.maketrans(
    {"−": "-", "\u00a0": " ", "\u2009": " ", "\u202f": " "}
)
_TRUTH = {"true": 1.0, "false": 0.0}


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping} '’][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[+-]?(?:(?:{digits})(?:e[+-]?[0-9]+)?|inf|infinity)", re.IGNORECASE)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def tidy(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", text).strip()


def fold(text: str) -> str:
    """A key under which names that differ only in case or letter width are equal."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _plain(text: str) -> str:
    return (text if text.isascii() else text.translate(_LOOK_ALIKES)).strip().lower()


def is_missing_number(text: str) -> bool:
    return text.strip() in _MISSING_NUMBERS


def is_number(text: str) -> bool:
    """Whether `text` is a number under either decimal mark."""
    text = _plain(text)
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text)) or text in _TRUTH


def is_word(text: str) -> bool:
    return not is_missing_number(text) and not is_number(text)


def to_number(text: str, decimal: str) -> float | None:
    """The value of `text`, or None. Other marks may only group digits in threes."""
    text = _plain(text)
    if not _NUMBER[decimal].fullmatch(text):
        return _TRUTH.get(text)
    return float(re.sub(rf"(?![{decimal}])[.,'’ ]", "", text).replace(",", "."))


def find_decimal(
    path: Path, texts: Iterable[str], *, doubtful: str, usual: str | None
) -> str | None:
    """The decimal mark that `texts` show, or None if they hold no mark.

    A cell such as 1,234 reads both ways. If there are only such cells, and their mark is one of
    `doubtful`, the `usual` mark settles it, or else the user must.
    """
    votes = {".": 0, ",": 0}
    two_way = None
    for text in map(_plain, texts):
        if "." in text or "," in text:
            marks = [mark for mark in votes if _NUMBER[mark].fullmatch(text)]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and any(mark in text for mark in doubtful):
                two_way = two_way or text
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if two_way and not usual:
        raise InputError(
            f"{path}: {two_way!r} may be {to_number(two_way, '.'):g} or "
            f"{to_number(two_way, ','):g}. Set `decimal` to '.' for the first, ',' for the other."
        )
    return usual if two_way else None
