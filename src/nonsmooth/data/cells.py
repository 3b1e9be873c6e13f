"""What the text of one cell means: a number, a missing value, or a word.

A missing value is also called a *gap*.

People save numbers as 1,234.5, 1.234,5, 1 234,5, −3 or 12 kg, of which pandas parses only the
plainest. These functions read the rest, and are also what the guesses about a file's header and
columns rest on. All look at text alone, and know nothing of rows or columns.
"""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Self

from nonsmooth.errors import InputError

EMPTY = frozenset({"", "?"})
"""Texts that are a gap even in a column that is taken as written, where NA is a category."""
MISSING = EMPTY | frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan"})
"""Texts that are a gap in any other column. Not `None` and `null`, which may name a class."""
_SPREADSHEET_ERRORS = {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_MISSING_NUMBERS = MISSING | _SPREADSHEET_ERRORS | {"-", ".", "None", "NULL", "null", "na", "NAN"}
# Maps full-width characters, the minus sign and narrow spaces to ASCII. Unicode's own folding
# (NFKC) would also make 2² into 22.
_LOOK_ALIKES = {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)} | str.maketrans(
    {"−": "-", "\u00a0": " ", "\u2009": " ", "\u202f": " "}
)
_TRUTH = {"true": 1.0, "false": 0.0}


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    """A pattern for numbers with this decimal mark, whose whole part may be grouped in threes."""
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping} '’][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[+-]?(?:(?:{digits})(?:e[+-]?[0-9]+)?|inf|infinity)", re.IGNORECASE)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_PRINTED_NUMBER = re.compile(
    r"(?P<whole>-?(?:0|[1-9][0-9]*))(?:(?P<mark>[.,])(?P<fraction>[0-9]+))?"
    r"(?P<exponent>[eE][+-][0-9]{2})?"
)
"""A number as programs print it, without grouping, a plus sign or leading zeros."""
_CURRENCY = "[$€£¥₹₩₽]|(?:R|US)[$]|CHF|EUR|GBP|USD"
_WITH_UNIT = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<currency>{_CURRENCY}) ?)?"
    r"(?P<number>[+-]?[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?(?:[eE][+-]?[0-9]+)?)"
    rf"(?: ?(?P<unit>{_CURRENCY}|(?:[%‰°]|[^\W\d_²³])[\w%°/^·]{{0,11}}))?"
)
"""A number after a currency sign, or before a unit of up to 12 characters, such as m/s²."""


def tidy(text: str) -> str:
    """One spelling for text that looks the same: no outer spaces, and composed accents."""
    return unicodedata.normalize("NFC", text).strip()


def shortest_spelling(text: str, decimal: str | None, doubtful: str = ",") -> str:
    """Spell a number that serves as a code in one way: 7.0 and 7.0e+00 as 7, and 1,50 as 1.5.

    pandas writes 7.0 for 7 as soon as a column has a gap. Other text stays, and so do 007 and 1E5,
    which no program writes for a number. `decimal` is the file's decimal mark, if known, and
    `doubtful` has the marks that may instead group thousands in it.
    """
    found = _PRINTED_NUMBER.fullmatch(text)
    if not found or (decimal and found["mark"] not in (None, decimal)):
        return text
    if found["exponent"]:
        return format(Decimal(repr(float(text.replace(",", ".")))).normalize(), "f")
    if not decimal and (found["mark"] or "?") in doubtful and len(_fitting_marks(text)) > 1:
        return text  # 1,000 may be a thousand.
    return f"{found['whole']}.{found['fraction'] or ''}".rstrip("0").removesuffix(".")


def subject_texts(cells: list[str], decimal: str | None) -> list[str]:
    """Tidy identifiers, and spell each whole number in one way. 1.1 and 1.10 stay two."""
    # Most columns have nothing to tidy, which one look at all their text shows.
    joined = "".join(cells)
    if joined.isascii() and joined.isprintable() and not any(c in joined for c in " .,+"):
        return cells
    texts = []
    for text in map(tidy, cells):
        short = shortest_spelling(text, decimal)
        texts.append(text if "." in short else short)
    return texts


@dataclass(frozen=True)
class MissingValues:
    """The setting `missing_values`. A word matches by its text, and a number by its value."""

    words: frozenset[str]
    numbers: frozenset[float]
    decimal: str

    @classmethod
    def of(cls, given: Iterable[str | float], decimal: str | None = None) -> Self:
        """Sort the `given` values into words and numbers.

        A number given as text is read with the file's `decimal` mark, or else with the other one.
        """
        words, numbers, decimal = set(), set(), decimal or "."
        for value in given:
            if not isinstance(value, str):
                numbers.add(float(value))
            elif is_number(value) and not is_truth(value):
                readings = (to_number(value, mark) for mark in (decimal, *".,"))
                numbers.add(next(number for number in readings if number is not None))
            else:
                words.add(tidy(value))
        return cls(frozenset(words), frozenset(n for n in numbers if not math.isnan(n)), decimal)

    def __bool__(self) -> bool:
        return bool(self.words or self.numbers)

    def __contains__(self, text: str) -> bool:
        if self.words and tidy(text) in self.words:
            return True
        return bool(self.numbers) and to_number(text, self.decimal) in self.numbers

    def stored(self) -> list[str | float]:
        """The values for a saved model's JSON, with infinity as text, since JSON has none."""
        numbers = [n if math.isfinite(n) else str(n) for n in sorted(self.numbers)]
        return [*sorted(self.words), *numbers]


def fold(text: str) -> str:
    """A key under which names that differ only in case or letter width are equal."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def without_hash(name: str) -> str:
    """Strip the # from a column's name, in a header that is written as a comment."""
    return re.sub(r"^#\s*(?=\S)", "", name)


def name_key(name: str) -> str:
    """A key under which the ways to write one column's name are equal."""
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
    """Whether `text` is true or false, which count as the numbers 1 and 0."""
    return _plain(text) in _TRUTH


def _plain(text: str) -> str:
    """`text` in the form that the patterns of numbers expect."""
    return (text if text.isascii() else text.translate(_LOOK_ALIKES)).strip().lower()


def is_missing_number(text: str) -> bool:
    """Whether `text` stands for a gap in a column of numbers, where a dash or None does too."""
    return text.strip() in _MISSING_NUMBERS


def is_number(text: str) -> bool:
    """Whether `text` is a number under either decimal mark."""
    text = _plain(text)
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text)) or text in _TRUTH


def is_word(text: str) -> bool:
    """Whether `text` is neither a number nor a gap."""
    return not is_missing_number(text) and not is_number(text)


def to_number(text: str, decimal: str) -> float | None:
    """The value of `text`, or None. Other marks may only group digits in threes."""
    text = _plain(text)
    if not _NUMBER[decimal].fullmatch(text):
        return _TRUTH.get(text)
    return float(re.sub(rf"(?![{decimal}])[.,'’ ]", "", text).replace(",", "."))


def _fitting_marks(text: str) -> list[str]:
    """The decimal marks under which `text` is a number: both for 1,234, but one for 1,5."""
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]


def find_decimal(
    path: Path, texts: Iterable[str], *, doubtful: str, usual: str | None
) -> str | None:
    """Find the decimal mark by a vote of the cells `texts`; None if they hold no mark.

    A cell such as 1,234 reads both ways, and has no vote. If there are only such cells, and their
    mark is among `doubtful`, those that may group thousands in this file, then `usual` settles it:
    the training file's mark. Without one, the user must.
    """
    votes = {".": 0, ",": 0}
    two_way = None
    texts = list(texts)
    joined = "".join(texts)
    # Where only one mark occurs, the first cell that needs it to be decimal settles the vote.
    unanimous = joined.isascii() and not ("." in joined and "," in joined)
    for text in map(_plain, texts):
        if "." in text or "," in text:
            if not (marks := _fitting_marks(text)) and (parts := split_unit(text.upper())):
                marks = _fitting_marks(text := parts[0])
            if len(marks) == 1:
                votes[marks[0]] += 1
                if unanimous and marks[0] in text:
                    return marks[0]
            elif marks and any(mark in text for mark in doubtful):
                two_way = two_way or text
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    # A point is doubtful only in a file of semicolons. There a comma hardly ever groups thousands,
    # so the training file's decimal point is not trusted either.
    if two_way and (not usual or (usual == "." and "." in doubtful and "," in two_way)):
        raise InputError(
            f"{path}: {two_way!r} may be {to_number(two_way, '.'):g} or "
            f"{to_number(two_way, ','):g}. Set `decimal` to '.' for the first, ',' for the other."
        )
    return usual if two_way else None
