"""The settings that say how a file is read. docs/data.md explains each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Self

from nonsmooth.data.limits import MAX_COLUMNS
from nonsmooth.errors import InputError

Column = str | int
"""A column's name, or its position from 0. Negative positions count from the end."""

SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}
CHOICES: dict[str, tuple[Any, ...]] = {
    "header": (True, False),
    "separator": (*SEPARATORS, "\t", " "),
    "decimal": (".", ","),
    "missing": ("refuse", "drop", "interpolate"),
}


@dataclass(frozen=True)
class Settings:
    """None leaves a setting to be told from the file, which is refused where that is unclear."""

    label: Column | None = None
    ignore: Sequence[Column] = ()
    keep: Sequence[Column] = ()
    header: bool | None = None
    skip_rows: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    missing: str = "refuse"
    length: int | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value is not None and value not in choices:
                raise InputError(f"`{name}` is {value!r}. Choose from {list(choices)}.")
        for name, least in (("skip_rows", 0), ("length", 2)):
            value = getattr(self, name)
            if value is not None and not (_is_whole(value) and least <= value <= MAX_COLUMNS):
                raise InputError(
                    f"`{name}` is {value!r}. Give a whole number from {least} to {MAX_COLUMNS:,}."
                )
        for name in ("ignore", "keep"):
            if isinstance(value := getattr(self, name), str | int):
                raise InputError(f"`{name}` takes a list of columns, such as [{value!r}].")
        for column in (*self.ignore, *self.keep, "" if self.label is None else self.label):
            if not (isinstance(column, str) or _is_whole(column)):
                raise InputError(
                    f"{column!r} is not a column. Give a name in quotes, or a position."
                )
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(
                f"`encoding` is {self.encoding!r}. Give a name such as utf-8 or cp1252."
            ) from None

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """The reading settings among `values`."""
        return cls(**{name: values[name] for name in NAMES if values.get(name) is not None})


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


NAMES = tuple(field.name for field in fields(Settings))
