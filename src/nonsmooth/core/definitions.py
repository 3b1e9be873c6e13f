"""Defining a setting once, as a dataclass field with its type, range, default and help.

Its check, its JSON Schema in the config and its command-line option all follow from that field. The
library msgspec validates the types.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from os import PathLike
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from nonsmooth.errors import InputError


def setting(accepts: Any, help: str, default: Any = None) -> Any:
    """A dataclass field. `accepts` is a type with its range, as `number` and `whole` make."""
    return field(default=default, metadata={"accepts": accepts, "help": help})


def number(**bounds: Any) -> Any:
    """A float within msgspec's bounds `gt`, `ge`, `lt` and `le`."""
    return Annotated[float, msgspec.Meta(**bounds)]


def whole(**bounds: Any) -> Any:
    """An integer within msgspec's bounds `gt`, `ge`, `lt` and `le`."""
    return Annotated[int, msgspec.Meta(**bounds)]


def one_of(names: Iterable[str]) -> Any:
    """The type whose only values are these names."""
    return Literal[tuple(names)]


@dataclass(frozen=True)
class Definition:
    """One setting, as each interface sees it."""

    default: Any
    accepts: Any
    """A type with its range, as msgspec validates it."""
    help: str

    @cached_property
    def choices(self) -> tuple[str, ...]:
        """The allowed names, if the setting is `one_of` some; otherwise empty."""
        return get_args(self.accepts) if get_origin(self.accepts) is Literal else ()

    @property
    def is_list(self) -> bool:
        return get_origin(self.accepts) is list

    @property
    def schema(self) -> dict[str, Any]:
        """Its JSON Schema, for the config."""
        schema: dict[str, Any] = msgspec.json.schema(self.accepts) | {"description": self.help}
        # A list of types gives a plainer error than alternatives do.
        for part in (schema, schema.get("items", {})):
            if "anyOf" in part:
                part["type"] = [choice["type"] for choice in part.pop("anyOf")]
        return schema

    def checked(self, value: Any, name: str, *, from_text: bool = False) -> Any:
        """Convert `value` to the setting's type, or raise an error that calls the setting `name`.

        With `from_text`, as on a command line, the text "3" is accepted for the number 3.
        """
        if type(value) is str and value in self.choices:
            return value  # msgspec would build its table of the choices anew for every fit.
        try:
            return msgspec.convert(_plain(value), self.accepts, strict=not from_text)
        except msgspec.ValidationError as error:
            shown = [each if each.isalpha() or "_" in each else repr(each) for each in self.choices]
            remedy = f"Use one of {', '.join(shown)}" if shown else error
            if self.is_list and isinstance(value, str | int):
                remedy = f"Give a list, such as [{value!r}]"
            raise InputError(f"{name} is {value!r:.80}. {remedy}.") from None


def definitions(record: Any) -> dict[str, Definition]:
    """The settings of a dataclass, by name."""
    return {each.name: Definition(each.default, **each.metadata) for each in fields(record)}


def _plain(value: Any) -> Any:
    """Convert NumPy's scalars and arrays, ranges and paths to numbers, lists and text."""
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, PathLike):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else value
