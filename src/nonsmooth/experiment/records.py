"""The base of the records that travel between jobs as JSON."""

from types import NoneType, UnionType
from typing import Any, Self, Union, get_args, get_origin

import msgspec


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """An immutable record with typed fields, which converts to and from JSON values.

    msgspec checks the types when it reads one, and its import adds little to a job's start.
    """

    @classmethod
    def of(cls, plain: object) -> Self:
        """Build one from JSON values, such as those of `plain`, and check their types."""
        return msgspec.convert(plain, cls)

    @classmethod
    def schemas(cls) -> dict[str, dict[str, Any]]:
        """The JSON schema of each field, where a config leaves out what would be None."""
        found = {}
        for field in msgspec.structs.fields(cls):
            optional = get_origin(field.type) in (Union, UnionType)
            [kind] = set(get_args(field.type)) - {NoneType} if optional else [field.type]
            if isinstance(kind, type) and issubclass(kind, Record):
                closed = {"type": "object", "additionalProperties": False}
                found[field.name] = closed | {"properties": kind.schemas()}
            else:
                found[field.name] = msgspec.json.schema(kind)
        return found

    def plain(self) -> dict[str, Any]:
        """Convert it to JSON values, without the fields that have their defaults."""
        return dict(msgspec.to_builtins(self))
