"""Choosing the label and the features of a training file, and finding them again in another."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from nonsmooth.data.cells import is_number, name_key
from nonsmooth.data.roles import LABEL_NAMES, find_label, is_identifier
from nonsmooth.data.settings import Reading
from nonsmooth.data.sheet import Sheet, describe_column, listed, positions_named, quoted
from nonsmooth.errors import InputError

LABEL = -1
"""Stands for the label where features are counted."""


@dataclass(frozen=True)
class Columns:
    """The roles of a file's columns, in plain values that a saved model can hold."""

    names: list[str] | None
    width: int
    label: int | None
    features: list[int]
    """Positions in the file, as are `label`, `weight` and `subjects`."""
    decimal: str | None = None
    categorical: list[int] = field(default_factory=list)
    """The features that are categories, counted among the features, as those below are."""
    as_written: list[int] = field(default_factory=list)
    """Those of them in which every spelling, even NA, is a category."""
    units: dict[int, str] = field(default_factory=dict)
    """The unit or currency sign that stood throughout a feature."""
    by_value: list[int] = field(default_factory=list)
    """Those of `as_written` in which a number is one category, be it spelt 1 or 1.0."""
    dates: list[int] = field(default_factory=list)
    """The features that are dates."""
    date_origin: str = "1970-01-01"
    """Day 0. One taken from the rows would let test rows move a fit."""
    missing_values: list[str | float] = field(default_factory=list)
    """The setting of that name, which also holds for new rows."""
    weight: int | None = None
    subjects: dict[str, int] = field(default_factory=dict)
    """The positions of the columns that `Table.subjects` holds, under its keys."""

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
    # Two numbers need no coding, and nor do true and false.
    categories |= {p for p, all_ in sheet.nominal.items() if all_[2:] or any(map(_is_name, all_))}
    categories -= dates
    declared = [feature for feature, position in enumerate(features) if position in categories]
    named = sheet.find_all([settings.identifier], "identifier")
    named -= kept | sheet.find_all(settings.ignore, "ignore") | {label}
    subjects = sheet.find_all([settings.group_column], "group") or named | {
        position for position in identifiers if any(sheet.sample[position])
    }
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
    """Each position under its column's description. A name that recurs gives way to a number."""
    described: dict[str, int] = {}
    for position in sorted(positions):
        shown = sheet.describe(position)
        described[describe_column(None, position) if shown in described else shown] = position
    return described


def _is_name(value: str) -> bool:
    return not is_number(value)


def _unused(sheet: Sheet, settings: Reading) -> set[int]:
    """The columns that the settings give a role other than feature or label."""
    ignored = sheet.find_all(settings.ignore, "ignore")
    ignored |= sheet.find_all([settings.weight_column], "weight")
    if groups := sheet.find_all([settings.group_column], "group"):
        ignored |= groups - kept_columns(sheet, settings)
    return ignored | sheet.find_all([settings.identifier], "identifier")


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
    """The roles of `training` at new positions. Weights and subjects may have none."""
    return replace(
        training,
        label=moves.get(training.label),
        features=[moves[position] for position in training.features],
        weight=moves.get(training.weight),
        subjects={key: moves[old] for key, old in training.subjects.items() if old in moves},
    )


def _refuse_misplaced(sheet: Sheet, names: list[str], features: list[int]) -> None:
    """A header may show that matching by position would make a feature of a label or an id."""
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
    """Find the columns without names, by the first rule that fits the file's width."""

    def without(label: int | None) -> Columns:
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
