"""The base of the records that travel between jobs as JSON."""

from typing import Any, Self

import msgspec


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """msgspec checks the types when it reads one, and adds little to a job's start."""

    @classmethod
    def of(cls, plain: object) -> Self:
        return msgspec.convert(plain, cls)

    def plain(self) -> dict[str, Any]:
        """As JSON values, without the fields that have their defaults."""
        return dict(msgspec.to_builtins(self))
