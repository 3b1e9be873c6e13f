"""From the cells of a column to numbers, to days, or to the codes of its categories.

pandas has already parsed each column that holds plain numbers. The others come here, and each
distinct cell is looked at once. A cell that cannot be converted becomes NaN and is recorded as a
`Fault`, so that one message can name every column that needs a decision.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nonsmooth.arrays import Floats
from nonsmooth.data.cells import (
    MISSING,
    MissingValues,
    is_missing_number,
    is_number,
    is_truth,
    shortest_spelling,
    spelling_key,
    split_unit,
    subject_texts,
    tidy,
    to_number,
)
from nonsmooth.data.columns import are_few
from nonsmooth.data.limits import MAX_CATEGORIES
from nonsmooth.data.sheet import Sheet, quoted
from nonsmooth.errors import InputError

_DATE_OR_TIME = re.compile(r"\d{1,4}([-/.])\w{1,9}\1\d{1,4}\b|\d{1,2}:\d\d\b|\d{4}-\d\d$")
_YEAR_FIRST = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d{8})([T ]|$)|\d{4}-\d\d$")
"""pandas' ISO parser also takes `now`, and 2024.5 for May, so a date must first match this."""
SHARES = ("%", "‰")
"""Units that must match the training file's even if one file has none: a spreadsheet saves the same
cell as 15% in text, and as 0.15 in a workbook."""
_FAULTS_IN_FULL, _FAULTS_NAMED = 3, 100
"""A message explains up to 3 columns for each remedy, and names up to 100 others."""

_CORRECT = (
    "Correct such cells, or list them in `missing_values`, or list the column in `ignore` (not a "
    "feature) or in `categories`"
)
_CORRECT_LABEL = (
    "Correct such labels, list them in `missing_values`, or set `label` to another column"
)
_SET_DECIMAL = "Correct such cells, or set `decimal`"
_AS_IN_TRAINING = "Write the column as the training file does"
_DECLARE_TEXT = "List text in `ignore` (not a feature) or in `categories`"
_DECLARE_DATES = "List dates in `dates`, written as 2025-01-31, or in `ignore`"
_WRITE_ISO = "Write dates year first, as 2025-01-31 or 2025-01-31 14:30, which reads one way only"


@dataclass(frozen=True)
class Fault:
    """Why a column cannot be a feature as it stands, and what the user can do about it."""

    cause: str
    remedy: str


def refuse_faults(sheet: Sheet, faults: dict[int, Fault], label: int | None) -> None:
    """Raise one error for all `faults`, which are keyed by the columns' positions."""
    causes, others, remedies = [], [], Counter[str]()
    for position, fault in sorted(faults.items()):
        if position == label:
            fault = Fault(f"{fault.cause}, which `task: regression` needs", _CORRECT_LABEL)
        remedies[fault.remedy] += 1
        if remedies[fault.remedy] <= _FAULTS_IN_FULL:
            causes.append(fault.cause)
        else:
            others.append(sheet.describe(position))
    if others:
        causes.append(f"likewise {', '.join(others[:_FAULTS_NAMED])}")
    if others[_FAULTS_NAMED:]:
        causes.append(f"and {len(others) - _FAULTS_NAMED:,} more columns")
    if causes:
        raise InputError(f"{sheet.path}: {'; '.join(causes)}. {'. '.join(remedies)}.")


@dataclass
class Converter:
    """Converts the columns of one file, and gathers their faults."""

    sheet: Sheet
    decimal: str | None
    """None if no number in the file has a decimal mark."""
    missing: MissingValues
    faults: dict[int, Fault] = field(default_factory=dict)

    def holds_categories(self, position: int, cells: pd.Series) -> bool:
        """Whether a training column holds words, and not numbers with some words astray.

        Dates and free text are words too, but are recorded as a fault.
        """
        counts = {
            text: count
            for cell, count in cells.value_counts().items()
            if not self._is_missing(text := str(cell))
        }
        words = [text for text in counts if not is_truth(text)]
        if not words or any(map(is_number, words)) or _are_measurements(words, counts):
            return False
        lone = sum(count == 1 for count in counts.values())
        if all(map(_DATE_OR_TIME.match, words)):
            self._fault(position, cells, words[0], "is a date or a time", _DECLARE_DATES)
        elif 2 * lone > sum(counts.values()) or len(counts) > MAX_CATEGORIES:
            cause = f"is free text ({len(counts):,} values differ)"
            self._fault(position, cells, words[0], cause, _DECLARE_TEXT)
        return True

    def spelling_matters(self, cells: pd.Series) -> bool:
        """Whether a column spells one fraction in two ways, as the sections 1.1 and 1.10 do."""
        texts = {tidy(str(cell)) for cell in cells.dropna().unique()}
        numbers = [self._shortest(text) for text in texts]
        return any("." in number and count > 1 for number, count in Counter(numbers).items())

    def categories(
        self, cells: pd.Series, *, as_written: bool, by_value: bool
    ) -> tuple[Floats, list[str]]:
        """Return each row's index among the column's categories (NaN for a gap), and those.

        With `as_written`, each spelling is a category of its own, even NA. With `by_value`, the
        spellings of one number, such as 1 and 1.0, are still one category.
        """
        codes, distinct = pd.factorize(cells)
        texts = ["" if str(cell) in self.missing else tidy(str(cell)) for cell in distinct]
        if by_value:
            texts = list(map(self._shortest, texts))
        if not as_written:
            texts = ["" if text in MISSING else spelling_key(text) for text in texts]
        categories = sorted(set(texts) - {""})
        index = {text: code for code, text in enumerate(categories)}
        return _by_row([index.get(text, np.nan) for text in texts], codes), categories

    def numbers(self, position: int, cells: pd.Series, unit: str | None) -> tuple[Floats, str]:
        """Return the column's numbers and their unit, which must be the same throughout.

        `unit` is the training file's, with "" for none, or None in the training file itself.
        """
        codes, distinct = pd.factorize(cells)
        parts = {
            code: self._parts(cell)
            for code, cell in enumerate(distinct)
            if not self._is_missing(str(cell))
        }
        units = Counter(found for value, found in parts.values() if value is not None)
        usual = max(units, key=units.__getitem__, default="")
        if unit is not None and ((unit and usual) or unit in SHARES or usual in SHARES):
            usual = unit
        values = np.full(len(distinct), np.nan)
        for code, (value, found) in parts.items():
            text = str(distinct[code])
            if value is not None and found == usual:
                values[code] = np.nan if value in self.missing.numbers else value
            elif position in self.faults:
                continue
            elif value is None and is_number(text):
                cause = f"does not fit the decimal mark {self.decimal or '.'!r}"
                self._fault(position, cells, text, cause, _SET_DECIMAL)
            elif value is not None and usual == unit:
                cause = f"is not {f'in {usual}' if usual else 'a plain number'}, as in training"
                self._fault(position, cells, text, cause, _AS_IN_TRAINING)
            elif value is not None and usual:
                self._fault(position, cells, text, f"is not in {usual}, as other values are")
            else:
                self._fault(position, cells, text, "is not a number")
        return _by_row(values, codes), usual

    def days(self, position: int, cells: pd.Series, origin: str) -> Floats:
        """Dates as days since `origin`, with the time as a fraction. No zone means UTC."""
        codes, distinct = pd.factorize(cells)
        written = list(map(str, distinct.tolist()))
        texts = subject_texts(written, self.decimal)
        dated = [t if _YEAR_FIRST.match(t) and t not in self.missing else None for t in texts]
        stamps = pd.to_datetime(dated, format="ISO8601", utc=True, errors="coerce")
        days = (stamps - pd.Timestamp(origin, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)
        for code in np.flatnonzero(stamps.isna()):
            if not self._is_missing(texts[code]) and texts[code] != "NaT":
                self._fault(position, cells, written[code], "is not an ISO date", _WRITE_ISO)
                break
        return _by_row(days, codes)

    def weights(self, cells: pd.Series) -> Floats:
        """The rows' weights, with NaN where a cell holds no number."""
        if cells.dtype.kind not in "fiub":
            plain = (self._parts(cell) for cell in cells.astype(object))
            return np.array([None if unit else value for value, unit in plain], dtype=float)
        weights: Floats = cells.to_numpy(np.float64, copy=True)
        return weights

    def _is_missing(self, text: str) -> bool:
        return is_missing_number(text) or text in self.missing

    def _shortest(self, text: str) -> str:
        return shortest_spelling(text, self.decimal, self.sheet.doubtful_marks)

    def _parts(self, cell: Any) -> tuple[float | None, str]:
        """Split a cell into its number (None if it has none) and its unit ("" if it has none)."""
        if isinstance(cell, float):
            return cell, ""
        if (value := to_number(str(cell), self.decimal or ".")) is not None:
            return value, ""
        number, unit = split_unit(str(cell)) or ("", "")
        return to_number(number, self.decimal or "."), unit

    def _fault(
        self, position: int, cells: pd.Series, text: str, cause: str, remedy: str = _CORRECT
    ) -> None:
        """Record the column's fault, at the first row that holds `text`."""
        row = next(row for row, cell in cells.items() if str(cell) == text)
        place = f"row {row}, {self.sheet.describe(position)}"
        self.faults[position] = Fault(f"{place}: {quoted(text)} {cause}", remedy)


def _are_measurements(words: list[str], counts: dict[str, int]) -> bool:
    """Whether the distinct `words` of a column are numbers with units, rather than names.

    5 kg, 2 kg and 900 g are measurements. 1st, 2nd and 3rd are not, nor are 4wd and rwd.
    """
    measured = {word: parts for word in words if (parts := split_unit(word))}
    numbers = {number for number, _ in measured.values()}
    units = {unit for _, unit in measured.values()}
    if len(units) == 1 and len(measured) == len(words):
        return True
    if len(numbers) <= len(units):
        return False
    # Codes may start with a digit: 2sp, 3sp and cvt, or 1a, 1b and 2a. They are few, and repeat.
    named = len(units) > 1 or any(counts[word] > 1 for word in words if word not in measured)
    whole = all(number.isdecimal() for number in numbers)
    return not (named and whole and are_few(len(measured), sum(map(counts.__getitem__, measured))))


def _by_row(values: Any, codes: np.ndarray) -> Floats:
    """Spread the `values` of distinct cells over the rows. An empty cell's code, -1, gives NaN."""
    rows: Floats = np.append(np.asarray(values, dtype=float), np.nan)[codes]
    return rows
