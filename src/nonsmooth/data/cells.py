"""What the text of one cell means: a number, a missing value, or a word."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from nonsmooth.errors import InputError

EMPTY = frozenset({"", "?"})
"""Missing even in a column that is taken as written."""
MISSING = EMPTY | frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan"})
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
_CURRENCY = "[$€£¥₹₩₽]|(?:R|US)[$]|CHF|EUR|GBP|USD"
_WITH_UNIT = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<currency>{_CURRENCY}) ?)?"
    r"(?P<number>[+-]?[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?(?:[eE][+-]?[0-9]+)?)"
    rf"(?: ?(?P<unit>{_CURRENCY}|(?:[%‰°]|[^\W\d_²³])[\w%°/^·]{{0,11}}))?"
)


def tidy(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", text).strip()


def code_texts(cells: list[str], decimal: str) -> list[str]:
    """Codes as tidy text, with one spelling for a whole number: 7.0 becomes 7, while 007 stays.

    pandas and spreadsheets write 7.0 for 7 as soon as a column has a gap.
    """
    # One look at all the text spares most columns of identifiers the work on each cell.
    joined = "".join(cells)
    if joined.isascii() and joined.isprintable() and " " not in joined and decimal not in joined:
        return cells
    whole = re.compile(rf"([+-]?[0-9]+)[{decimal}]0*")
    return [found[1] if (found := whole.fullmatch(text)) else text for text in map(tidy, cells)]


def fold(text: str) -> str:
    """A key under which names that differ only in case or letter width are equal."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def without_hash(name: str) -> str:
    """A header may be written as a comment."""
    return re.sub(r"^#\s*(?=\S)", "", name)


def name_key(name: str) -> str:
    return without_hash(fold(name))


def spelling_key(text: str) -> str:
    """A key under which spellings of one word, such as `Male` and `male.`, are equal."""
    key = " ".join(fold(text).rstrip(".").split())
    # Short codes, such as the genotypes AA, Aa and aa, differ by case on purpose.
    is_code = len(text) <= 2 and text.swapcase() != text and key not in ("no", "ok")
    return text if is_code or not key else key


def split_unit(text: str) -> tuple[str, str] | None:
    """The number and the unit or currency sign of a cell such as `1.5 kg`, `12%` or `-$3`."""
    found = _WITH_UNIT.fullmatch(text.translate(_LOOK_ALIKES).strip())
    unit = found and (found["currency"] or "") + (found["unit"] or "")
    if found and unit and is_number(number := found["sign"] + found["number"]):
        return number, unit
    return None


def is_truth(text: str) -> bool:
    return _plain(text) in _TRUTH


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


def _fitting_marks(text: str) -> list[str]:
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]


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
            if not (marks := _fitting_marks(text)) and (parts := split_unit(text.upper())):
                marks = _fitting_marks(text := parts[0])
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
