"""The L1 problem in the coordinates of a basis."""

from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class L1Programme:
    """Minimise `Σ (|r_i| + tilt · r_i) + cost·c` for `r = A c − y`.

    Its dual asks for `Aᵀu + cost = 0` and `|u_i − tilt| ≤ 1`.
    """

    columns: Floats
    """`A`: rows of a basis."""
    y: Floats
    cost: Floats
    """`Σ u_i a_i` over the rows that were set aside, each with its term's slope as `u_i`."""
    tilt: float = 0.0

    def slopes(self, residuals: Floats) -> Floats:
        return np.sign(residuals) + self.tilt if self.tilt else np.sign(residuals)

    def value(self, residuals: Floats) -> float:
        """The sum of the terms."""
        return float(self.slopes(residuals) @ residuals if self.tilt else np.abs(residuals).sum())

    def linear_part(self) -> Floats:
        """`g` for which the objective is `‖r‖₁ + g·c`, but for a constant."""
        return self.imbalance(np.full(len(self.y), self.tilt)) if self.tilt else self.cost

    def residuals(self, point: Floats) -> Floats:
        return self.columns @ point - self.y

    def imbalance(self, multipliers: Floats) -> Floats:
        """`Aᵀu + cost`: a subgradient, if `u` holds the terms' slopes."""
        return multipliers @ self.columns + self.cost

    def keeping(self, rows: Ints, slopes: Floats) -> "L1Programme":
        """Only `rows`, with the others fixed at `slopes`, which is zero on `rows`."""
        return L1Programme(self.columns[rows], self.y[rows], self.imbalance(slopes), self.tilt)
