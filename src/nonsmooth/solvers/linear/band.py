"""The constraints that keep predictions inside a band."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.linear.dense import weighted_gram


@dataclass(frozen=True, eq=False)
class Band:
    """`G x ≤ h` for `x = (c, t)`: `scales_j a_i·c − relaxation · t ≤ bounds_j`.

    Constraint `i` is the upper edge of row `a_i`, and `N + i` the lower one, with a negative
    scale. An absent edge has an infinite bound, and no solver touches it.
    """

    FLOOR: ClassVar[float] = -1.0
    """Solvers keep `t` above this, as a band that is open on one side has no least `t`."""

    columns: Floats
    scales: Floats
    bounds: Floats
    relaxation: float = 1.0
    """1 if `t` widens the band, 0 if the edges are fixed."""

    def times(self, point: Floats) -> Floats:
        """`G x`."""
        values = self.scales.reshape(2, -1) * (self.columns @ point[:-1])
        values -= self.relaxation * point[-1]
        return values.ravel()

    def slack(self, point: Floats) -> Floats:
        return self.bounds - self.times(point)

    def combine(self, multipliers: Floats) -> Floats:
        """`Gᵀ multipliers`."""
        total = np.empty(self.columns.shape[1] + 1)
        total[:-1] = self._by_row(multipliers * self.scales) @ self.columns
        total[-1] = -self.relaxation * multipliers.sum()
        return total

    def normal_matrix(self, weights: Floats, mixed_precision: bool) -> Floats:
        """`Gᵀ diag(weights) G`."""
        matrix = np.empty((self.columns.shape[1] + 1,) * 2)
        by_row = self._by_row(weights * self.scales**2)
        matrix[:-1, :-1] = weighted_gram(self.columns, by_row, mixed_precision)
        matrix[-1] = matrix[:, -1] = -self.relaxation * self.combine(weights)
        return matrix

    def dense(self, constraints: Ints) -> Floats:
        """These rows of `G`."""
        rows = np.empty((len(constraints), self.columns.shape[1] + 1))
        columns = self.columns.take(constraints, axis=0, mode="wrap")
        np.multiply(columns, self.scales[constraints][:, None], out=rows[:, :-1])
        rows[:, -1] = -self.relaxation
        return rows

    def restrict(self, rows: Ints) -> "Band":
        both = np.concatenate([rows, rows + len(self.columns)])
        return Band(self.columns[rows], self.scales[both], self.bounds[both], self.relaxation)

    def _by_row(self, values: Floats) -> Floats:
        return values[: len(self.columns)] + values[len(self.columns) :]
