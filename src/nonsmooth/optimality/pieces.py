"""The smooth pieces of a loss, whose gradients the multipliers mix."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Pieces:
    """Each is `sign · r_row`, with a side chosen at every kink on which that row sits."""

    rows: Ints
    signs: Floats
    slack: Floats
    """How far each piece is from being active, in tolerances."""
    crossed: Bools
    """Pieces × the kinks of a row: whether the slope is that beyond the kink."""

    @classmethod
    def of(cls, rows: Ints, signs: Floats, slack: Floats) -> Self:
        return cls(rows, signs, slack, np.zeros((len(rows), 0), dtype=bool))

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        names = (field.name for field in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def distinct(self) -> Self:
        keys = np.column_stack([self.rows, self.signs, np.packbits(self.crossed, axis=1)])
        return self[np.unique(keys, axis=0, return_index=True)[1]]
