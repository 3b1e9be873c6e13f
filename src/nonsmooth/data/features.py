"""From the cells of a column to numbers, or to the codes of its categories."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nonsmooth.arrays import Floats
from nonsmooth.data.cells import (
    MISSING,
    is_missing_number,
    is_number,
    is_truth,
    spelling_key,
    split_unit,
    tidy,
    to_number,
)
from nonsmooth.data.limits import MAX_CATEGORIES
from nonsmooth.data.sheet import Sheet, quoted
from nonsmooth.errors import InputError

_DATE_OR_TIME = re.compile(r"\d{1,4}([-/.])\w{1,9}\1\d{1,4}\b|\d{1,2}:\d\d\b|\d{4}-\d\d$")
_FAULTS_IN_FULL = 3


@dataclass
class Converter:
    """Converts the columns of one file, and gathers their faults for one message."""

    sheet: Sheet
    decimal: str
    faults: dict[int, str] = field(default_factory=dict)
    remedy: str = "Correct such cells"

    def holds_categories(self, position: int, cells: pd.Series) -> bool:
        """Whether a training column holds words, and not numbers with some words astray."""
        counts = {
            cell: count
            for cell, count in cells.value_counts().items()
            if not is_missing_number(str(cell))
        }
        words = [str(cell) for cell in counts if not is_truth(str(cell))]
        if not words or any(map(is_number, words)):
            return False
        # 5 kg, 2 kg and 900 g are measurements. 1st, 2nd and 3rd are not, nor are 4wd and rwd.
        measured = [parts for word in words if (parts := split_unit(word))]
        numbers, units = ({parts[side] for parts in measured} for side in (0, 1))
        if len(numbers) > len(units) or (len(units) == 1 and len(measured) == len(words)):
            return False
        lone = sum(count == 1 for count in counts.values())
        if all(map(_DATE_OR_TIME.match, words)):
            self._fault(position, cells, words[0], "is a date or a time")
        elif 2 * lone > sum(counts.values()) or len(counts) > MAX_CATEGORIES:
            self._fault(position, cells, words[0], f"is free text ({len(counts):,} values differ)")
        return True

    def categories(self, cells: pd.Series, *, as_written: bool) -> tuple[Floats, list[str]]:
        """Each row's index among the column's categories, or NaN, and those categories."""
        codes, distinct = pd.factorize(cells)
        texts = [tidy(str(cell)) for cell in distinct]
        if not as_written:
            texts = ["" if text in MISSING else spelling_key(text) for text in texts]
        categories = sorted(set(texts) - {""})
        index = {text: code for code, text in enumerate(categories)}
        # The code of a missing cell is -1, which picks the last entry.
        return np.array([index.get(text, np.nan) for text in [*texts, ""]], float)[
            codes
        ], categories

    def numbers(self, position: int, cells: pd.Series, unit: str | None) -> tuple[Floats, str]:
        """The values and their unit, which must be one throughout, and `unit` if that is known."""
        codes, distinct = pd.factorize(cells)
        parts = {
            code: self._parts(cell)
            for code, cell in enumerate(distinct)
            if not is_missing_number(str(cell))
        }
        units = Counter(found for value, found in parts.values() if value is not None)
        usual = max(units, key=units.__getitem__, default="")
        usual = unit if unit and usual else usual
        values = np.full(len(distinct) + 1, np.nan)
        for code, (value, found) in parts.items():
            if value is not None and found == usual:
                values[code] = value
                continue
            cell = distinct[code]
            if is_number(str(cell)) and value is None:
                fault = f"does not fit the decimal mark {self.decimal!r}"
                self.remedy = "Correct such cells, or set `decimal`"
            elif value is not None and usual:
                fault = f"is not in {usual}, as other values are"
            else:
                fault = "is not a number"
            self._fault(position, cells, str(cell), fault)
            break
        return values[codes], usual

    def refuse_faults(self, label: int | None) -> None:
        if label is not None and label in self.faults:
            raise InputError(
                f"{self.sheet.path}: {self.faults[label]}, which `task: regression` needs. Correct "
                "it, or set `label` to another column."
            )
        if not self.faults:
            return
        faults = list(self.faults.values())[:_FAULTS_IN_FULL]
        if others := list(self.faults)[_FAULTS_IN_FULL:]:
            faults.append(f"likewise {', '.join(map(self.sheet.describe, others))}")
        raise InputError(
            f"{self.sheet.path}: {'; '.join(faults)}. {self.remedy}, or list the "
            f"column{'s' * (len(faults) > 1)} in `ignore` (not a feature) or in `categories`."
        )

    def _parts(self, cell: Any) -> tuple[float | None, str]:
        if isinstance(cell, float):
            return cell, ""
        if (value := to_number(str(cell), self.decimal)) is not None:
            return value, ""
        number, unit = split_unit(str(cell)) or ("", "")
        return to_number(number, self.decimal), unit

    def _fault(self, position: int, cells: pd.Series, text: str, fault: str) -> None:
        row = next(row for row, cell in cells.items() if str(cell) == text)
        self.faults[position] = (
            f"row {row}, {self.sheet.describe(position)}: {quoted(text)} {fault}"
        )
