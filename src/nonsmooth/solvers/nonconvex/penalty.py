"""Weight decay in the trainer's coordinates, and the choice of its strength.

With `L` the standardised error and `W` the sum of the squared standardised weights, the objective
is `L + λ W / 2`. No one `λ` suits both an error of 1e-6 and one of 1. The automatic choice is

    λ = κ L / (W₀ + W),   which is stationary for   log L + (κ / 2) log(W₀ + W):

weights twice as large must lower the error by a factor of 2^κ, whatever its size. `κ` grows with
the number of weights for each row, as the risk of fitting the rows alone does.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nonsmooth.arrays import Floats

EXPONENT_PER_WEIGHT = 0.5
"""`κ` for one weight a row."""
LARGEST_EXPONENT = 0.3
ROWS_PER_WEIGHT, MOST_ROWS = 3, 1000
"""With no more rows than these, `κ` follows the effective number of weights."""
FREE_SQUARES = 10.0
"""`W₀`. Without it, weights of zero would be infinitely good."""


@dataclass(frozen=True, eq=False)
class Penalty:
    rates: Floats
    """`W = Σ rates_p θ_p²`."""
    fixed: float | None
    """`λ`, unless it is automatic."""
    exponent: float
    """`κ`."""

    def squares(self, parameters: Floats) -> float:
        return float(parameters @ (self.rates * parameters))

    def strength(self, error: float, parameters: Floats) -> float:
        if self.fixed is not None:
            return self.fixed
        return self.exponent * error / (FREE_SQUARES + self.squares(parameters))

    def near_interpolation(self, n_rows: int) -> bool:
        return self.fixed is None and n_rows <= min(ROWS_PER_WEIGHT * len(self.rates), MOST_ROWS)

    def by_evidence(self, kernel: Floats, error: float, parameters: Floats) -> Self:
        """With `κ` from `γ / (rows − γ)`, given `J Jᵀ` at a least-squares fit.

        `γ = Σ e / (e + ridge)`, over the eigenvalues, counts the weights that the rows determine.
        As it nears the number of rows, the error says less and less about the noise.
        """
        ridge = len(kernel) * error * self.strength(error, parameters) + np.finfo(float).tiny
        spare = float(np.sum(ridge / (ridge + np.maximum(np.linalg.eigvalsh(kernel), 0.0))))
        # `error` is a mean absolute error; for normal ones, π/2 turns its square into the variance.
        exponent = np.pi / 2 * (len(kernel) - spare) / max(spare, 1.0)
        return replace(self, exponent=exponent)

    def surcharge(self, error: float, parameters: Floats) -> float:
        """What to add to `error` for an objective that is the same for every start."""
        if self.fixed is not None:
            return self.fixed * self.squares(parameters) / 2
        return float(
            error * ((1 + self.squares(parameters) / FREE_SQUARES) ** (self.exponent / 2) - 1)
        )


def automatic_exponent(n_weights: int, n_rows: int) -> float:
    return min(EXPONENT_PER_WEIGHT * n_weights / n_rows, LARGEST_EXPONENT)
