"""The L1 problem in the coordinates of a basis."""

from dataclasses import dataclass

from nonsmooth.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class L1Programme:
    """Minimise `‖A c − y‖₁ + cost·c`. Its dual asks for `Aᵀu + cost = 0` and `|u_i| ≤ 1`."""

    columns: Floats
    """`A`: rows of a basis."""
    y: Floats
    cost: Floats
    """`Σ u_i a_i` over the rows that were set aside, each with its residual's sign as `u_i`."""

    def residuals(self, point: Floats) -> Floats:
        return self.columns @ point - self.y

    def imbalance(self, multipliers: Floats) -> Floats:
        """`Aᵀu + cost`: a subgradient, if `u` holds the residuals' signs."""
        return multipliers @ self.columns + self.cost

    def keeping(self, rows: Ints, signs: Floats) -> "L1Programme":
        """Only `rows`, with the others fixed at `signs`, which is zero on `rows`."""
        return L1Programme(self.columns[rows], self.y[rows], self.imbalance(signs))
