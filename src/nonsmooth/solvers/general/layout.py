"""An order of the sparse columns that makes the leading block of `Aᵀ W A` cheap to solve with."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nonsmooth.arrays import Ints

DENSE_ENTRIES = 40_000_000
SMALL_BORDER = 500
_NARROW_BAND = 5
_INDEPENDENT_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Layout:
    """An order of the sparse columns, of which the first `leading` make up `P`."""

    order: Ints
    leading: int
    bandwidth: int | None
    """None for a `P` of no simple shape."""

    @classmethod
    def of(cls, matrix: Any, n_data_rows: int) -> "Layout":
        """The cheapest for a `csr_array` with sorted indices."""
        count, starts = matrix.shape[1], nonempty_starts(matrix.indptr)
        natural = np.arange(count)
        spans = matrix.indices[starts[1:] - 1] - matrix.indices[starts[:-1]]
        bandwidth = int(spans.max(initial=0))
        if not bandwidth:
            return cls(natural, count, 0)
        if bandwidth <= _NARROW_BAND and count > 4 * bandwidth:
            return cls(natural, count, bandwidth)
        apart = _independent_columns(matrix, starts)
        border = count - int(np.count_nonzero(apart))
        # The operations of a banded factorisation, and of the border's.
        if count * bandwidth**2 < (count - border) * border**2 + border**3 / 3:
            layout, width = cls(natural, count, bandwidth), bandwidth
        else:
            layout, width = cls(np.argsort(~apart, kind="stable"), count - border, 0), border
        if count * width > DENSE_ENTRIES or width > max(2 * n_data_rows, SMALL_BORDER):
            return cls(natural, count, None)
        return layout


def nonempty_starts(ends: Ints) -> Ints:
    """Of a compressed matrix's `indptr`: without its empty rows."""
    return ends[np.diff(ends, prepend=-1) > 0]


def _independent_columns(matrix: Any, starts: Ints) -> Any:
    """Columns of which no two share a row. In each round, the sparsest of all its rows wins."""
    count, columns, lengths = matrix.shape[1], matrix.indices, np.diff(starts)
    ranks = np.bincount(columns, minlength=count).argsort(kind="stable").argsort()
    chosen = np.zeros(count, dtype=bool)
    for _ in range(_INDEPENDENT_ROUNDS):
        entries = ranks[columns]
        least = np.minimum.reduceat(entries, starts[:-1]).repeat(lengths)
        chosen = ranks < count
        chosen[columns[entries > least]] = False
        taken = np.logical_or.reduceat(chosen[columns], starts[:-1]).repeat(lengths)
        ranks[columns[taken & ~chosen[columns]]] = count
    return chosen
