"""Turning categories and gaps into features, by a coding that only training rows decide."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.data.limits import check_shape
from nonsmooth.data.sheet import describe_column, listed
from nonsmooth.data.table import Table
from nonsmooth.errors import InputError

_GAP = ""
"""The category of a missing value."""


@dataclass(frozen=True)
class Coding:
    """Keys and entries count the file's features from 0, before coding."""

    categories: dict[int, list[str]] = field(default_factory=dict)
    """Each category gets a feature of 0 or 1; of two, only the second does."""
    marked: list[int] = field(default_factory=list)
    """Numbers with gaps. A gap becomes 0, and the next feature is 1 in such rows."""

    @classmethod
    def of_training(cls, table: Table, *, mark: bool) -> Self:
        categories = {}
        for feature in table.categories:
            texts, codes = _with_gap(table, feature)
            categories[feature] = sorted(texts[code] for code in np.unique(codes))
        gaps = np.flatnonzero(np.isnan(table.X).any(axis=0)).tolist() if mark else []
        return cls(categories, [feature for feature in gaps if feature not in categories])

    def names(self, given: list[str]) -> list[str]:
        """The name of each coded feature."""
        names, marked = [], set(self.marked)
        for feature, name in enumerate(given):
            if feature in self.categories:
                names += [f"{name}={text or '?'}" for text in indicated(self.categories[feature])]
            else:
                names += [name, f"{name}=?"] if feature in marked else [name]
        return names

    def apply(self, table: Table, *, mark: bool) -> tuple[Floats, list[str]]:
        """The coded features, and notes on categories that training lacks."""
        if not (self.categories or self.marked or mark):
            return table.X, []
        check_shape(table.path, len(table.X), len(self.names([""] * table.X.shape[1])))
        blocks: list[Floats] = []
        notes, marked = [], set(self.marked)
        for feature, values in enumerate(table.X.T):
            position, gaps = table.columns.features[feature], np.isnan(values)
            if known := self.categories.get(feature):
                texts, codes = _with_gap(table, feature)
                indicators = np.equal.outer(texts, indicated(known)).astype(float)
                # An unseen category is the mean of the known ones. All zeros would lie outside
                # their affine hull, where a fit's output is arbitrary.
                unseen = ~np.isin(texts, known)
                indicators[unseen] = 1 / len(known)
                blocks.append(indicators[codes])
                if (rows := unseen[codes]).any():
                    notes.append(
                        f"{table.path}: in {rows.sum()} rows, starting with row "
                        f"{table.rows[rows.argmax()]}, "
                        f"{describe_column(table.columns.names, position)} holds "
                        f"{listed([texts[code] or '?' for code in np.unique(codes[rows])])}, "
                        "which training lacks. They count as the mean of the known categories."
                    )
            elif feature in marked:
                blocks += [np.where(gaps, 0.0, values), gaps.astype(float)]
            elif gaps.any():
                raise InputError(
                    f"{table.place(int(gaps.argmax()), position)} has no value, and no training "
                    "row shows what that means. Fill it in, or set `missing: drop`."
                )
            else:
                blocks.append(values)
        return np.column_stack(blocks), notes


def indicated(categories: list[str]) -> list[str]:
    """Those that get a feature."""
    return categories[1:] if len(categories) == 2 else categories


def _with_gap(table: Table, feature: int) -> tuple[list[str], np.ndarray]:
    texts = [*table.categories[feature], _GAP]
    return texts, np.nan_to_num(table.X[:, feature], nan=len(texts) - 1).astype(np.intp)
