"""The square system behind a simplex method.

A vertex is a point at which as many independent constraints hold with equality as there are
unknowns. A pivot exchanges one of them, which changes the inverse by a matrix of rank one.
"""

import numpy as np
from scipy.linalg import lu
from scipy.linalg.blas import dgemm

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.linalg.dense import SAFE_CONDITION, inverse_by_columns

FREE = -1
"""The member that stands for a coordinate which is held only because nothing else fixes it."""

_REFRESH_EVERY = 100
"""Updates after which the inverse is computed afresh, before their rounding adds up."""
_LAST_PRIORITY, _FREE_PRIORITY = 1e-2, 1e-7
"""The priorities of the last candidate and of a held coordinate, where the first has 1."""


class Vertex:
    """`rows @ x = values` for the constraints `members`, with the inverse kept up to date."""

    def __init__(self, members: Ints, rows: Floats, values: Floats) -> None:
        self.members, self.rows, self.values = members, rows, values
        self.inverse: Floats = np.zeros((0, 0))
        self.updates = 0

    @classmethod
    def from_candidates(
        cls, members: Ints, rows: Floats, values: Floats, anchor: Floats
    ) -> "Vertex":
        """Take the earliest independent candidates, and hold what they leave free at `anchor`."""
        count, size = rows.shape
        if count >= size:
            vertex = cls(members[:size].copy(), rows[:size].copy(), values[:size].copy())
            if vertex.is_regular():
                return vertex
        return cls.by_pivoting(members, rows, values, anchor)

    @classmethod
    def by_pivoting(cls, members: Ints, rows: Floats, values: Floats, anchor: Floats) -> "Vertex":
        """Take candidates that are early in the list, and far from dependent."""
        count, size = rows.shape
        # Partial pivoting weighs each row's place in the list against its independence.
        priority = np.concatenate(
            [np.geomspace(1, _LAST_PRIORITY, count), np.full(size, _FREE_PRIORITY)]
        )
        rows = np.vstack([rows, np.eye(size)])
        places = lu(rows * priority[:, None], p_indices=True, check_finite=False)[0]
        picks = np.flatnonzero(places < size)
        members = np.concatenate([members, np.full(size, FREE)])
        vertex = cls(members[picks], rows[picks], np.concatenate([values, anchor])[picks])
        vertex.refresh()
        return vertex

    def is_regular(self) -> bool:
        """Invert afresh, and tell whether the rows are safely independent."""
        try:
            self.refresh()
        except np.linalg.LinAlgError:
            return False
        return bool(np.abs(self.inverse).max() < SAFE_CONDITION)

    def refresh(self) -> None:
        self.inverse = inverse_by_columns(self.rows)
        self.updates = 0

    def point(self) -> Floats:
        """`x`, with one step of iterative refinement."""
        point = self.inverse @ self.values
        return point + self.inverse @ (self.values - self.rows @ point)

    def multipliers(self, gradient: Floats) -> Floats:
        """`λ` with `rowsᵀ λ + gradient = 0`."""
        first = -(gradient @ self.inverse)
        return first - (gradient + first @ self.rows) @ self.inverse

    def exchange(self, slot: int, member: int, row: Floats, value: float, alpha: Floats) -> None:
        """Put a constraint into `slot`. `alpha` is `row @ inverse`, and is overwritten."""
        self.members[slot], self.rows[slot], self.values[slot] = member, row, value
        self.updates += 1
        if self.updates >= _REFRESH_EVERY:
            self.refresh()
            return
        pivot = alpha[slot]
        alpha[slot] = pivot - 1.0
        column = self.inverse[:, slot].copy()
        # Sherman-Morrison: B⁻¹ ← B⁻¹ − B⁻¹e (α − e)ᵀ / α_slot, for the slot's unit vector e.
        # Unlike dger, dgemm starts no threads at these sizes.
        self.inverse = dgemm(-1 / pivot, column, alpha, 1.0, self.inverse, 0, 1, 1)
