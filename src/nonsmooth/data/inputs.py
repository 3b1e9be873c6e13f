"""How a model's training rows were read, so that new rows are read alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec

from nonsmooth.data.coding import Coding
from nonsmooth.data.columns import Columns
from nonsmooth.data.settings import Task
from nonsmooth.errors import InputError


@dataclass(frozen=True)
class Inputs:
    """Data sets and models store this as JSON. A model fitted to arrays has only the names."""

    feature_names: list[str] | None = None
    """After coding."""
    columns: Columns | None = None
    coding: Coding = field(default_factory=Coding)
    missing: str = "refuse"
    length: int | None = None
    task: Task = "classification"

    def plain(self) -> dict[str, Any]:
        stored: dict[str, Any] = msgspec.to_builtins(self, str_keys=True)
        return stored

    @classmethod
    def recalled(cls, stored: Mapping[str, Any], n_features: int) -> Self:
        """The record in a model of `n_features`, with its columns filled in."""
        try:
            inputs = msgspec.convert(stored, cls, str_keys=True)
            unnamed = Columns(inputs.feature_names, n_features, None, list(range(n_features)))
            columns, coding = inputs.columns or unnamed, inputs.coding
            coded = coding.names([""] * len(columns.features))
            if (
                (inputs.length or len(coded)) == n_features
                and len(columns.names or range(columns.width)) == columns.width
                and {*columns.features, columns.label or 0} <= set(range(columns.width))
                and set(coding.categories) == set(columns.categorical)
            ):
                return replace(inputs, columns=columns)
        except msgspec.ValidationError:
            pass
        raise InputError("The model's record of its columns is damaged. Fit it again.")
