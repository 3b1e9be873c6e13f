"""The one definition of each reading, data set and source setting: type, default and help.

`read_table`, the config's schema and the command line's options follow from these records.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from msgspec import Meta

from nonsmooth.core.definitions import definitions, number, one_of, setting, whole
from nonsmooth.data.limits import MAX_COLUMNS
from nonsmooth.errors import InputError

Column = str | int
"""A column's name, or its position from 0. Negative positions count from the end."""

Task = Literal["classification", "regression"]
SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}
SOURCES = ("folder", "archive", "package")

_TEXT = Annotated[str, Meta(min_length=1)]


@dataclass(frozen=True)
class _Record:
    """A group of settings, which can check given values and describe itself as JSON Schema."""

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Check the `values` that are its settings and not None, and build the record of them."""
        given = {
            name: definition.checked(values[name], f"`{name}`")
            for name, definition in definitions(cls).items()
            if values.get(name) is not None
        }
        return cls(**given)

    @classmethod
    def schema(cls) -> dict[str, Any]:
        properties = {name: definition.schema for name, definition in definitions(cls).items()}
        return {"type": "object", "additionalProperties": False, "properties": properties}


@dataclass(frozen=True)
class Reading(_Record):
    """How a file is read. None leaves a setting to be told from the file, where that is clear."""

    label: Column | None = setting(Column, "The column of labels.")
    task: Task = setting(
        Task, "Whether the labels are classes or measured values.", "classification"
    )
    labels_as_text: bool = setting(
        bool, "Take each label as a class, exactly as written: NA, or 1.10 beside 1.1.", False
    )
    ignore: Sequence[Column] = setting(list[Column], "Columns that are not features.", ())
    keep: Sequence[Column] = setting(
        list[Column], "Columns that look like identifiers but are features.", ()
    )
    categories: Sequence[Column] = setting(
        list[Column], "Columns to code as categories, whatever they hold, even numbers or NA.", ()
    )
    dates: Sequence[Column] = setting(
        list[Column], "Columns of dates such as 2025-01-31, read as days since 1970-01-01.", ()
    )
    identifier: Column | None = setting(Column, "The column that names the rows; no feature.")
    format: str | None = setting(
        one_of(["csv", "xlsx", "arff", "ts"]), "The file's format, if its extension misleads."
    )
    header: bool | None = setting(bool, "Whether the table's first row names the columns.")
    skip_rows: int | None = setting(whole(ge=0, le=1_000_000), "The lines above the table.")
    skip_footer: int | None = setting(
        whole(ge=0, le=1_000_000), "The lines below the table, such as totals, less empty ones."
    )
    separator: str | None = setting(
        one_of([*SEPARATORS, "\t", " "]), "Between the cells of a text file: , ; | tab or space."
    )
    decimal: str | None = setting(one_of(".,"), "The decimal mark: . or ,")
    encoding: str | None = setting(str, "The encoding of a text file, such as cp1252.")
    sheet: str | int | None = setting(str | int, "A workbook's sheet, by name or position.")
    missing: str = setting(
        one_of(["refuse", "drop", "mark", "interpolate"]),
        "For a missing value: refuse the file, drop the row, mark it in a feature of its own, "
        "or interpolate along the row.",
        "refuse",
    )
    missing_values: Sequence[str | float] = setting(
        list[str | float], "Further words or numbers for a missing value, such as ND or -9999.", ()
    )
    length: int | None = setting(
        whole(ge=2, le=MAX_COLUMNS), "Resample every series to this many values."
    )

    @property
    def weight_column(self) -> Column | None:
        """The column of row weights. Only the subclass `DataSpec` has that setting."""
        return None

    @property
    def group_column(self) -> Column | None:
        """The column that names each row's subject. Only `DataSpec` has that setting."""
        return None

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(
                f"`encoding` is {self.encoding!r}. Give a name such as utf-8 or cp1252."
            ) from None
        if self.labels_as_text and self.task == "regression":
            raise InputError("`labels_as_text` has no effect with `task: regression`. Remove it.")
        if self.length and self.missing == "mark":
            raise InputError("`missing: mark` does not suit series. Set `missing: interpolate`.")


@dataclass(frozen=True)
class DataSpec(Reading):
    """An entry of the config's `datasets`."""

    ucr: str | None = setting(str, "A data set of the UCR archive, from the first of `sources`.")
    sktime: str | None = setting(str, "A data set that sktime ships, such as GunPoint.")
    function: str | None = setting(str, "A function to approximate on a grid, such as runge.")
    margin: float = setting(
        number(ge=0, le=1), "How far a function's test points reach past its grid.", 0.0
    )
    train: str | None = setting(_TEXT, "The file of training rows.")
    test: str | None = setting(_TEXT, "The file of test rows.")
    file: str | None = setting(_TEXT, "One file, to be divided by `test_share` or by folds.")
    test_share: float | None = setting(
        number(gt=0, lt=1), "The share of `file`, and of each class, held out for testing."
    )
    seed: int = setting(whole(ge=0), "The seed of the division by `test_share`.", 0)
    weight: Column | None = setting(Column, "The column of a regression's row weights; no feature.")
    group: Column | None = setting(
        Column,
        "The column that names each row's subject, whose rows stay on one side of every split; "
        "no feature.",
    )
    ordered: bool = setting(bool, "The rows are in time order, so train on the past alone.", False)
    unseen_labels: str = setting(
        one_of(["refuse", "drop"]),
        "For a test row whose label no training row has: refuse the file, or drop the row.",
        "refuse",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weight is not None and self.task != "regression":
            raise InputError("`weight` is for regression. Set `task: regression`, or remove it.")

    @property
    def weight_column(self) -> Column | None:
        return self.weight

    @property
    def group_column(self) -> Column | None:
        return self.group

    @classmethod
    def schema(cls) -> dict[str, Any]:
        needs = {"train": "test", "test": "train", "margin": "function"}
        needs |= {"test_share": "file", "seed": "test_share"}
        return super().schema() | {"dependentRequired": {k: [v] for k, v in needs.items()}}


@dataclass(frozen=True)
class Sources(_Record):
    """The config's `sources`: where the data sets of the UCR archive come from."""

    order: Sequence[str] = setting(
        Annotated[
            list[Literal["folder", "archive", "package"]],
            Meta(min_length=1, extra_json_schema={"uniqueItems": True}),
        ],
        "The sources to try, in turn. UCR_SOURCES, a list with commas, overrides it.",
        SOURCES,
    )
    folder: str | None = setting(
        str | None, "Holds NAME/NAME_TRAIN.tsv and NAME/NAME_TEST.tsv. UCR_DIR overrides it."
    )
    cache: str = setting(_TEXT, "The folder that keeps downloads.", "data/cache")
    urls: Sequence[str] = setting(
        Annotated[list[str], Meta(min_length=1)],
        "Addresses that replace the archive's own hosts. {name} stands for the data set.",
        (),
    )
    timeout: float = setting(
        number(gt=0, le=3600), "Seconds to wait for a host that is silent or barely sends.", 60.0
    )

    @classmethod
    def from_config(cls, values: Mapping[str, Any]) -> Self:
        """The config's values, overridden by the environment."""
        order = os.environ.get("UCR_SOURCES", "").replace(",", " ").split()
        if unknown := [source for source in order if source not in SOURCES]:
            raise InputError(
                f"UCR_SOURCES: unknown source {unknown[0]!r}. Choose from {', '.join(SOURCES)}."
            )
        sources = cls.of(values)
        folder = os.environ.get("UCR_DIR") or sources.folder
        return replace(sources, order=tuple(order or sources.order), folder=folder)


READING = definitions(Reading)
