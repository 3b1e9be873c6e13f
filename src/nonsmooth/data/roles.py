"""Telling a label or an identifier from a feature, by a column's name and values."""

import math
import re
from collections.abc import Sequence

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.data.cells import is_missing_number, is_word, name_key, split_unit, to_number
from nonsmooth.data.settings import Task
from nonsmooth.data.sheet import Sheet, listed
from nonsmooth.errors import InputError

LABEL_NAMES = frozenset({"label", "labels", "class", "class_label", "target", "outcome", "y"})

_THINGS = "case|file|item|obs|participant|patient|record|row|sample|serial|specimen|subject|user"
_IDENTIFIER = re.compile(
    rf"(.*[ _.-]|{_THINGS})?(id|uuid|identifier)|id[ _.-].*|index|idx|#|unnamed: \d+|\.\.\.1"
    rf"|({_THINGS})[ _.-]?(no\.?|nr\.?|num|number|names?|index|code)"
)
"""Names that leave no doubt. pandas calls a saved index `Unnamed: 0`, and R calls it `...1`."""
_MAYBE_IDENTIFIER = re.compile(rf"{_THINGS}|no\.?|nr\.?|number|key|code|name|pid|mrn")
"""Names that a feature may have too, so that the values must decide, or else the user."""


def is_identifier_name(name: str) -> bool:
    """Whether `name` is one such as `id`, `patient_id`, `PassengerId` or `Sample No.`"""
    return bool(_IDENTIFIER.fullmatch(name_key(name)) or re.search(r"[a-z]I[Dd]$", name))


def is_identifier(sheet: Sheet, position: int) -> bool:
    """Whether the header and the values leave no doubt that a column is not a feature."""
    if sheet.names is None:
        return False
    name, cells = sheet.names[position], sheet.sample[position]
    if not name and not any(cells):
        return True
    if is_identifier_name(name) or (not name and position == 0):
        return column_kind(cells) != "real"
    return (
        _MAYBE_IDENTIFIER.fullmatch(name_key(name)) is not None
        and column_kind(cells) == "words"
        and len(set(cells)) == len(cells)
    )


def suspect_identifier(name: str | None, values: Floats, *, first: bool) -> str | None:
    """Why a feature may be an identifier, if it may. `first` is for the leftmost feature."""
    if name is not None and (is_identifier_name(name) or (first and not name)):
        return "has the name of an identifier" if name else "has no name, like an index"
    # Identifiers are whole numbers. The first few rows rule out most features at little cost.
    if not all(value.is_integer() or math.isnan(value) for value in values[:10].tolist()):
        return None
    if name and _MAYBE_IDENTIFIER.fullmatch(name_key(name)):
        return "has the name of an identifier"
    values = values[~np.isnan(values)]
    # A few values count or rise by chance. In the first feature, their usual place, fewer do.
    if len(values) < (5 if first else 10) or len(set(values[:1000].tolist())) < len(values[:1000]):
        return None
    if np.ptp(values) == len(values) - 1 == len(np.unique(values)) - 1:
        return "numbers the rows"
    # In a file sorted by class, such a column gives the class away wherever it stands.
    steps = np.diff(values)
    if len(values) >= 10 and ((steps > 0).all() or (steps < 0).all()):
        return f"{'rises' if steps[0] > 0 else 'falls'} from row to row like an identifier"
    return None


def is_subject_name(name: str) -> bool:
    """Whether a column of this name may say whose each row is, as `patient` does."""
    return re.fullmatch(rf"{_THINGS}|name|pid|mrn", name_key(name)) is not None


def looks_like_serial_numbers(X: Floats) -> bool:
    """Whether the first feature holds long whole numbers that barely repeat, unlike the rest."""
    # Five digits or more, and not all round numbers, as prices or populations often are.
    top = X[:1000]
    with np.errstate(invalid="ignore"):
        long = ((top >= 10_000) & (top % 1 == 0)).all(axis=0) & (top % 10 != 0).any(axis=0)
    distinct = len(np.unique(top[:, 0])) >= max(10, 0.9 * len(top))
    return bool(long[0] and distinct and long[1:].sum() <= len(long[1:]) / 2)


def find_label(sheet: Sheet, candidates: list[int], task: Task) -> tuple[int, list[str]]:
    """The label column among `candidates`, with a note if the choice is open to doubt."""
    usual = sheet.usual_label if task == "classification" else sheet.usual_target
    usual = usual if usual in candidates else None
    if sheet.names:
        names = [name_key(name) for name in sheet.names]
        # Beside an x, y is a coordinate, unless it is to be fitted.
        known = LABEL_NAMES - {"y"} if "x" in names and task == "classification" else LABEL_NAMES
        named = [position for position in candidates if names[position] in known]
        if named and (len(rivals := sorted({*named, named[0] if usual is None else usual})) > 1):
            raise _unclear(sheet, rivals)
        if named:
            # A passenger's class may be a feature, before a last column of outcomes.
            last = candidates[-1]
            doubtful = last != named[0] and column_kind(sheet.sample[last]) == "words"
            return named[0], [_took(sheet, named[0])] * doubtful
    if usual is not None:
        return usual, []
    if task == "regression":
        raise _unclear(sheet, [])
    kinds = {position: column_kind(sheet.sample[position]) for position in candidates}
    words, few, whole = ([p for p in kinds if kinds[p] == k] for k in ("words", "few", "whole"))
    ends = {*candidates[:1], *candidates[-1:]}
    if words:
        # Inner columns of codes do not rival words at one end.
        likely = words + [p for p in few if p in ends or words[0] not in ends]
    elif sheet.names:
        likely = few
    else:
        likely = [p for p in few if p in ends] or whole
    # Weka's place for the label rivals any other.
    likely += [p for p in candidates[-1:] if likely and p == sheet.usual_target and p not in likely]
    if len(likely) != 1 or not (words or likely[0] in ends):
        raise _unclear(sheet, likely)
    return likely[0], [_took(sheet, likely[0])]


def _took(sheet: Sheet, position: int) -> str:
    return (
        f"{sheet.path}: took {sheet.describe(position)} as the label. Set `label` to confirm or "
        "change that."
    )


def _unclear(sheet: Sheet, likely: list[int]) -> InputError:
    if len(likely) > 1:
        cause = f"{sheet.describe(likely[0])} and {sheet.describe(likely[-1])} could both be it"
    else:
        cause = f"its columns are {listed(sheet.names)}" if sheet.names else "it has no header"
    measured = sheet.usual_target is not None and sheet.usual_label is None
    return InputError(
        f"{sheet.path}: cannot tell which column is the label: {cause}. Set `label` to its name "
        "or position (0 is the first, -1 the last)"
        + (", or `task: regression` if the last is a measured label." if measured else ".")
    )


def column_kind(cells: Sequence[str]) -> str:
    """`words`, `few` whole numbers that repeat, other `whole` numbers, or `real`."""
    cells = [cell for cell in cells if not is_missing_number(cell)]
    if 2 * sum(map(is_word, cells)) > len(cells):
        # Measurements with a unit rarely repeat, unlike the doses that name groups.
        return (
            "real"
            if all(map(split_unit, cells)) and not are_few(len(set(cells)), len(cells))
            else "words"
        )
    values = [_either_way(cell) for cell in cells if not is_word(cell)]
    if not values or not all(value.is_integer() for value in values):
        return "real"
    return "few" if are_few(len(set(values)), len(values)) else "whole"


def are_few(distinct: int, rows: int) -> bool:
    """Whether so many `distinct` values in so many `rows` repeat as the names of groups do."""
    return distinct <= min(20, max(2, rows // 2))


def _either_way(cell: str) -> float:
    """The value of a number whose file's decimal mark is not known yet."""
    return to_number(cell, "," if "," in cell else ".") or 0.0
