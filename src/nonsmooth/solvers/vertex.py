"""The square system behind a simplex method."""

import numpy as np
from scipy.linalg import lu
from scipy.linalg.blas import dgemm

from nonsmooth.arrays import Floats, Ints

FREE = -1
"""In place of a constraint: a coordinate that is held only because nothing else fixes it."""

_REFRESH_EVERY = 100


class Vertex:
    """`rows @ x = values` for the constraints `members`, with the inverse kept up to date."""

    def __init__(self, members: Ints, rows: Floats, values: Floats) -> None:
        self.members, self.rows, self.values = members, rows, values
        self.refresh()

    @classmethod
    def from_candidates(
        cls, members: Ints, rows: Floats, values: Floats, anchor: Floats
    ) -> "Vertex":
        """Take the earliest independent candidates, and hold what they leave free at `anchor`."""
        count, size = rows.shape
        if count >= size:
            try:
                vertex = cls(members[:size].copy(), rows[:size].copy(), values[:size].copy())
                if np.abs(vertex.inverse).max() < 1e6:
                    return vertex
            except np.linalg.LinAlgError:
                pass
        # Partial pivoting weighs each row's place in the list against its independence.
        priority = np.concatenate([np.geomspace(1, 1e-2, count), np.full(size, 1e-7)])
        rows = np.vstack([rows, np.eye(size)])
        places = lu(rows * priority[:, None], p_indices=True, check_finite=False)[0]
        picks = np.flatnonzero(places < size)
        members = np.concatenate([members, np.full(size, FREE)])
        return cls(members[picks], rows[picks], np.concatenate([values, anchor])[picks])

    def refresh(self) -> None:
        self.inverse = np.asfortranarray(np.linalg.inv(self.rows))
        self.updates = 0

    def point(self) -> Floats:
        point = self.inverse @ self.values
        return point + self.inverse @ (self.values - self.rows @ point)

    def multipliers(self, gradient: Floats) -> Floats:
        """`λ` with `rowsᵀ λ + gradient = 0`."""
        first = -(gradient @ self.inverse)
        return first - (gradient + first @ self.rows) @ self.inverse

    def exchange(self, slot: int, member: int, row: Floats, value: float, mix: Floats) -> None:
        """Put a constraint into `slot`. `mix` is `row @ inverse`, and is overwritten."""
        self.members[slot], self.rows[slot], self.values[slot] = member, row, value
        self.updates += 1
        if self.updates >= _REFRESH_EVERY:
            self.refresh()
            return
        pivot = mix[slot]
        mix[slot] -= 1.0
        column = self.inverse[:, slot : slot + 1].copy()
        # Unlike dger, this starts no threads at these sizes.
        self.inverse = dgemm(-1 / pivot, column, mix[None], 1.0, self.inverse, overwrite_c=True)
