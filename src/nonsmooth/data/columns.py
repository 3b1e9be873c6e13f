"""Giving each column its role: label, feature, weight, subject, or none.

A *subject* is whoever or whatever a row was measured on, such as a patient who has several rows. An
*identifier* is a column that names rows or subjects, and so is not a feature.

`choose_columns` decides for a training file. The settings come first. What they leave open is told
from the header and a sample of the cells, and the file is refused where two answers are likely.
The result, `Columns`, is saved with a model, and `match_columns` finds the same roles again in a
test file or in rows to predict: by name if both files have a header, and otherwise by position.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.data.cells import (
    is_missing_number,
    is_number,
    is_word,
    name_key,
    split_unit,
    to_number,
)
from nonsmooth.data.settings import Reading, Task
from nonsmooth.data.sheet import Sheet, describe_column, listed, positions_named, quoted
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

LABEL = -1
"""Stands for the label in a collection that is otherwise keyed by the index of a feature."""


@dataclass(frozen=True)
class Columns:
    """The roles of a file's columns, in plain values that a saved model can hold."""

    names: list[str] | None
    width: int
    label: int | None
    features: list[int]
    """The features' positions in the file. `label`, `weight` and `subjects` hold positions too."""
    decimal: str | None = None
    categorical: list[int] = field(default_factory=list)
    """The features that hold categories. This and the next four index `features`, not the file."""
    as_written: list[int] = field(default_factory=list)
    """The features of categories in which every spelling, even NA, is a category of its own."""
    units: dict[int, str] = field(default_factory=dict)
    """The unit or currency sign that stood throughout a feature."""
    by_value: list[int] = field(default_factory=list)
    """The features of `as_written` in which a number is one category, be it spelt 1 or 1.0."""
    dates: list[int] = field(default_factory=list)
    """The features that are dates."""
    date_origin: str = "1970-01-01"
    """The date that counts as day 0. One taken from the rows would let test rows move a fit."""
    missing_values: list[str | float] = field(default_factory=list)
    """The setting of that name, which also holds for new rows."""
    weight: int | None = None
    subjects: dict[str, int] = field(default_factory=dict)
    """The position of each column that names subjects, under its description in messages."""

    @property
    def feature_names(self) -> list[str] | None:
        return [self.names[position] for position in self.features] if self.names else None


def choose_columns(sheet: Sheet, settings: Reading) -> tuple[Columns, list[str]]:
    """The columns of a training file, and notes on what was decided for the user."""
    ignored = _unused(sheet, settings)
    categories = sheet.find_all(settings.categories, "categories")
    dates = sheet.find_all(settings.dates, "dates")
    kept = kept_columns(sheet, settings)
    label = _stated_label(sheet, settings)
    for position in dates & {*categories, label}:
        raise InputError(
            f"{sheet.path}: {sheet.describe(position)} is in `dates`, and also "
            f"{'the label' if position == label else 'in `categories`'}. Give it one role."
        )
    others = [p for p in range(sheet.width) if p not in ignored and p != label]
    identifiers = {p for p in others if p not in kept and is_identifier(sheet, p)}
    notes = [
        f"{sheet.path}: left out {sheet.describe(position)}, an identifier. List it in `keep` if "
        "it is a feature, or set `identifier` to confirm."
        for position in sorted(identifiers)
        if any(sheet.sample[position])
    ]
    others = [position for position in others if position not in identifiers]
    if label is None:
        if sheet.declares_label:
            raise _unlabelled(sheet)
        label, guessed = find_label(sheet, [p for p in others if p not in kept], settings.task)
        notes += guessed
    features = [position for position in others if position != label]
    # A column whose values the file declares (ARFF) holds categories, unless they are at most two
    # numbers, or true and false: those need no coding.
    for position, values in sheet.nominal.items():
        if len(values) > 2 or not all(map(is_number, values)):
            categories.add(position)
    categories -= dates
    declared = [feature for feature, position in enumerate(features) if position in categories]
    named = sheet.find_all([settings.identifier], "identifier")
    named -= kept | sheet.find_all(settings.ignore, "ignore") | {label}
    # Subjects are named by `group`, or else by every identifier that is not empty.
    subjects = sheet.find_all([settings.group_column], "group")
    if not subjects:
        subjects = named | {position for position in identifiers if any(sheet.sample[position])}
    columns = Columns(
        sheet.names,
        sheet.width,
        label,
        features,
        categorical=declared,
        as_written=declared,
        dates=[feature for feature, position in enumerate(features) if position in dates],
        weight=min(sheet.find_all([settings.weight_column], "weight"), default=None),
        subjects=_described(sheet, subjects),
    )
    return columns, notes


def kept_columns(sheet: Sheet, settings: Reading) -> set[int]:
    """The columns that the user has called features, whatever they look like."""
    kept = sheet.find_all(settings.categories, "categories")
    return kept | sheet.find_all(settings.dates, "dates") | sheet.find_all(settings.keep, "keep")


def _described(sheet: Sheet, positions: set[int]) -> dict[str, int]:
    """Key each position by its column's description: its name, or its number if that recurs."""
    described: dict[str, int] = {}
    for position in sorted(positions):
        shown = sheet.describe(position)
        described[describe_column(None, position) if shown in described else shown] = position
    return described


def _unused(sheet: Sheet, settings: Reading) -> set[int]:
    """The columns that the settings give a role other than feature or label."""
    ignored = sheet.find_all(settings.ignore, "ignore")
    ignored |= sheet.find_all([settings.weight_column], "weight")
    if groups := sheet.find_all([settings.group_column], "group"):
        ignored |= groups - kept_columns(sheet, settings)
    return ignored | sheet.find_all([settings.identifier], "identifier")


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
    # A few values may count up or rise by chance, so ask for 10; or for 5 in the first feature,
    # where identifiers usually stand. A repeat among the first 1,000 rules one out.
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
    # Long means five digits or more, and not all round numbers, as prices or populations often are.
    # 1,000 rows are enough to tell.
    top = X[:1000]
    with np.errstate(invalid="ignore"):
        long = ((top >= 10_000) & (top % 1 == 0)).all(axis=0) & (top % 10 != 0).any(axis=0)
    distinct = len(np.unique(top[:, 0])) >= max(10, 0.9 * len(top))
    return bool(long[0] and distinct and long[1:].sum() <= len(long[1:]) / 2)


def find_label(sheet: Sheet, candidates: list[int], task: Task) -> tuple[int, list[str]]:
    """Find the label among the columns `candidates`, with a note if the choice is open to doubt.

    A name such as `label` decides first, then the file format's usual place, and last the values:
    classes are words, or a few whole numbers, and mostly stand in the first or the last column.
    """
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
            return named[0], [_took(sheet, named[0])] if doubtful else []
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
    # Weka's place for the label, the last column, rivals any other.
    if likely and candidates[-1] == sheet.usual_target and candidates[-1] not in likely:
        likely.append(candidates[-1])
    if len(likely) != 1 or not (words or likely[0] in ends):
        raise _unclear(sheet, likely)
    return likely[0], [_took(sheet, likely[0])]


def _took(sheet: Sheet, position: int) -> str:
    return (
        f"{sheet.path}: took {sheet.describe(position)} as the label. Set `label` to confirm or "
        "change that."
    )


def _unclear(sheet: Sheet, likely: list[int]) -> InputError:
    """The error for a file in which no column, or more than one, is `likely` to be the label."""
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
    """Sort a column into a kind by its cells.

    The kinds are "words", "few" (whole numbers that repeat, like classes), "whole" (other whole
    numbers) and "real".
    """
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
    """Whether the values repeat as the names of groups do: at most 20, each twice on average."""
    return distinct <= min(20, max(2, rows // 2))


def _either_way(cell: str) -> float:
    """The value of a number whose file's decimal mark is not known yet."""
    return to_number(cell, "," if "," in cell else ".") or 0.0


def match_columns(
    sheet: Sheet, settings: Reading, training: Columns, labelled: bool | None
) -> tuple[Columns, list[str]]:
    """The columns of `sheet` that correspond to those of the training file.

    `labelled` says whether the file holds labels; None means that it may or may not.
    """
    if labelled and sheet.declares_label and sheet.usual_label is None:
        raise _unlabelled(sheet)
    if not labelled:
        training = replace(training, weight=None, subjects={})
    if sheet.names and training.names:
        columns, notes = _match_names(sheet, settings, training, labelled)
    else:
        columns, notes = _match_positions(sheet, settings, training, labelled), []
        if training.names:
            notes = [f"{sheet.path}: has no header, so its columns are taken in training order."]
        elif sheet.names:
            _refuse_misplaced(sheet, sheet.names, columns.features)
            notes = [f"{sheet.path}: training had no header, so columns are taken by position."]
    return replace(columns, names=sheet.names, label=columns.label if labelled else None), notes


def _moved(training: Columns, moves: Mapping[int | None, int]) -> Columns:
    """Move the roles of `training` from old positions to new. Weights and subjects may be gone."""
    return replace(
        training,
        label=moves.get(training.label),
        features=[moves[position] for position in training.features],
        weight=moves.get(training.weight),
        subjects={key: moves[old] for key, old in training.subjects.items() if old in moves},
    )


def _refuse_misplaced(sheet: Sheet, names: list[str], features: list[int]) -> None:
    """Refuse a file whose header shows that its label or an id would be taken for a feature."""
    for position in features:
        if is_identifier(sheet, position) or name_key(names[position]) in LABEL_NAMES - {"y"}:
            raise InputError(
                f"{sheet.path}: training had no header, so columns are taken by position, and "
                f"{sheet.describe(position)} would be a feature. Give both files a header, or "
                "the same columns in the same order."
            )


def _unlabelled(sheet: Sheet) -> InputError:
    return InputError(
        f"{sheet.path}: declares no labels (@classLabel false). Training and scoring need them; "
        "only `nonsmooth predict` takes such a file."
    )


def _stated_label(sheet: Sheet, settings: Reading) -> int | None:
    if sheet.declares_label:
        return sheet.usual_label
    return None if settings.label is None else sheet.find(settings.label, "label")


def _match_names(
    sheet: Sheet, settings: Reading, training: Columns, labelled: bool | None
) -> tuple[Columns, list[str]]:
    """Find each column by its name. Those of weights and subjects may be absent."""
    assert sheet.names and training.names
    names, old_names = sheet.names, training.names
    if names == old_names:
        return training, []
    alike = defaultdict(list)
    for position, name in enumerate(names):
        alike[name_key(name)].append(position)
    found: dict[int, int] = {}
    wanted = [training.label] if labelled and training.label is not None else []
    wanted += training.features
    optional = {training.weight, *training.subjects.values()} - {*wanted}
    for old in wanted + [old for old in optional if old is not None]:
        name = old_names[old]
        close = alike[name_key(name)]
        matches = [close[i] for i in positions_named([names[p] for p in close], name)]
        if old in optional and (not matches or (len(matches) > 1 and old != training.weight)):
            continue
        if not matches:
            raise InputError(
                f"{sheet.path}: has no column {quoted(name)}, which the training file has. Its "
                f"columns are {listed(names)}. Add or rename it."
            )
        if len(matches) > 1 or matches[0] in found:
            raise InputError(
                f"{sheet.path}: cannot match {quoted(name)} to the training file, as several "
                "columns have that name. Give each its own."
            )
        found[matches[0]] = old
    known = {name_key(name) for name in old_names}
    known |= {name_key(str(name)) for name in (settings.identifier, *settings.ignore) if name}
    extra = [name for name in names if name and name_key(name) not in known]
    notes = [f"{sheet.path}: left out {listed(extra)}, not in the training file."] if extra else []
    return _moved(training, {old: new for new, old in found.items()}), notes


def _match_positions(
    sheet: Sheet, settings: Reading, training: Columns, labelled: bool | None
) -> Columns:
    """Match the columns by position, by the first rule below that fits the file's width."""

    def without(label: int | None) -> Columns:
        """Take every column for a feature, but `label` and those that the settings set aside."""
        unused = _unused(sheet, settings) | {label}
        features = [position for position in range(sheet.width) if position not in unused]
        # Series of other lengths move the columns that are counted from the end.
        stated = sheet.find_all([settings.group_column], "group")
        stated = stated or sheet.find_all([settings.identifier], "identifier")
        return replace(
            training,
            label=label,
            features=features,
            weight=min(sheet.find_all([settings.weight_column], "weight"), default=None),
            subjects=dict(zip(training.subjects, stated, strict=False)),
        )

    if sheet.declares_label:
        return without(sheet.usual_label)
    if labelled is False:
        return without(None)
    if labelled and sheet.width == training.width:
        return training
    if labelled and training.label is not None and settings.length is None:
        # It may lack the weights and subjects. If it lacks only some, nothing tells which.
        needed = sorted([*training.features, training.label])
        if sheet.width == len(needed) and (training.subjects or training.weight is not None):
            return _moved(training, {old: new for new, old in enumerate(needed)})
    if settings.label is not None:
        return without(sheet.find(settings.label, "label"))
    if settings.length is None:
        if not labelled and settings.identifier is not None:
            columns = without(None)
            if len(columns.features) == len(training.features):
                return columns
        if sheet.width == training.width and training.label is not None:
            return training
        if not labelled and sheet.width - len(settings.ignore) == len(training.features):
            return without(None)
    if sheet.usual_label is not None:
        return without(sheet.usual_label)
    if labelled and settings.length and training.label == 0:
        return without(0)
    cause = (
        "cannot tell whether it holds a label, as its series may have any length"
        if settings.length
        else f"has {sheet.width} columns, but training used {len(training.features)} features "
        f"of {training.width} columns"
    )
    remedy = (
        "Give both files the same columns, or set `length` and `label` for series"
        if labelled
        else "Name the columns that are not features with `label` (or `no_label`) and `ignore`"
    )
    raise InputError(f"{sheet.path}: {cause}. {remedy}.")
