"""Choosing the label and the features of a training file, and finding them again in another."""

from collections import defaultdict
from dataclasses import dataclass, field

from nonsmooth.data.cells import is_number, name_key
from nonsmooth.data.roles import LABEL_NAMES, find_label, is_identifier
from nonsmooth.data.settings import Reading
from nonsmooth.data.sheet import Sheet, listed, positions_named, quoted
from nonsmooth.errors import InputError

LABEL = -1
"""Stands for the label where features are counted."""

Match = tuple[int | None, list[int], list[str]]
"""The positions of the label and of the features, and notes."""


@dataclass(frozen=True)
class Columns:
    """The roles of a file's columns, in plain values that a saved model can hold."""

    names: list[str] | None
    width: int
    label: int | None
    features: list[int]
    decimal: str | None = None
    categorical: list[int] = field(default_factory=list)
    """The features that are categories, counted among the features, as those below are."""
    as_written: list[int] = field(default_factory=list)
    """Those of them in which every spelling, even NA, is a category."""
    units: dict[int, str] = field(default_factory=dict)
    """The unit or currency sign that stood throughout a feature."""

    @property
    def feature_names(self) -> list[str] | None:
        return [self.names[position] for position in self.features] if self.names else None


def choose_columns(sheet: Sheet, settings: Reading) -> tuple[Columns, list[str]]:
    """The columns of a training file, and notes on what was decided for the user."""
    ignored = _unused(sheet, settings)
    categories = sheet.find_all(settings.categories, "categories")
    kept = sheet.find_all(settings.keep, "keep") | categories
    label = _stated_label(sheet, settings)
    others = [p for p in range(sheet.width) if p not in ignored and p != label]
    identifiers = {p for p in others if p not in kept and is_identifier(sheet, p)}
    notes = [
        f"{sheet.path}: left out {sheet.describe(position)}, an identifier. List it in `keep` if "
        "it is a feature, or in `ignore` to confirm."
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
    # Two numbers need no coding, and nor do true and false.
    categories |= {p for p, all_ in sheet.nominal.items() if all_[2:] or any(map(_is_name, all_))}
    declared = [feature for feature, position in enumerate(features) if position in categories]
    return Columns(sheet.names, sheet.width, label, features, None, declared, declared), notes


def _is_name(value: str) -> bool:
    return not is_number(value)


def _unused(sheet: Sheet, settings: Reading) -> set[int]:
    ignored = sheet.find_all(settings.ignore, "ignore")
    ignored |= sheet.find_all([settings.weight_column], "weight")
    return ignored | sheet.find_all([settings.identifier], "identifier")


def match_columns(
    sheet: Sheet, settings: Reading, training: Columns, labelled: bool | None
) -> Match:
    """The columns of `sheet` that correspond to those of the training file.

    `labelled` says whether the file holds labels; None means that it may or may not.
    """
    if labelled and sheet.declares_label and sheet.usual_label is None:
        raise _unlabelled(sheet)
    if sheet.names and training.names:
        return _match_names(sheet, settings, training, labelled)
    label, features = _match_positions(sheet, settings, training, labelled)
    notes = []
    if training.names:
        notes.append(f"{sheet.path}: has no header, so its columns are taken in training order.")
    elif sheet.names:
        _refuse_misplaced(sheet, sheet.names, features)
        notes.append(f"{sheet.path}: training had no header, so columns are taken by position.")
    return label, features, notes


def _refuse_misplaced(sheet: Sheet, names: list[str], features: list[int]) -> None:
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
) -> Match:
    assert sheet.names and training.names
    names, old_names = sheet.names, training.names
    if names == old_names:
        return training.label, training.features, []
    alike = defaultdict(list)
    for position, name in enumerate(names):
        alike[name_key(name)].append(position)
    found: dict[int, int] = {}
    wanted = [training.label] if labelled and training.label is not None else []
    for old in wanted + training.features:
        name = old_names[old]
        close = alike[name_key(name)]
        matches = [close[i] for i in positions_named([names[p] for p in close], name)]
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
    features = list(found)
    label = features.pop(0) if wanted else None
    return label, features, notes


def _match_positions(
    sheet: Sheet, settings: Reading, training: Columns, labelled: bool | None
) -> tuple[int | None, list[int]]:
    def without(label: int | None) -> tuple[int | None, list[int]]:
        unused = _unused(sheet, settings) | {label}
        return label, [position for position in range(sheet.width) if position not in unused]

    if sheet.declares_label:
        return without(sheet.usual_label)
    if labelled is False:
        return without(None)
    if labelled and sheet.width == training.width:
        return training.label, training.features
    if settings.label is not None:
        return without(sheet.find(settings.label, "label"))
    if settings.length is None:
        if not labelled and settings.identifier is not None:
            label, features = without(None)
            if len(features) == len(training.features):
                return label, features
        if sheet.width == training.width and training.label is not None:
            return training.label, training.features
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
