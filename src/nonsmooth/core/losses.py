"""The losses, as functions of the residuals `r = prediction − target`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from nonsmooth.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    """A function of all rows' residuals, in which row `i` counts with the factor `w_i`."""

    name: ClassVar[str]
    weights: Floats | None = None
    """The factors `w_i`: finite, not negative, and not all zero. None stands for ones."""

    @abstractmethod
    def __call__(self, residuals: Floats) -> float: ...

    @abstractmethod
    def over_outputs(self, losses: Sequence[float]) -> float:
        """The loss of several outputs together, from that of each."""

    def on_rows(self, rows: Ints) -> Self:
        """The same loss on a subset of the rows."""
        return self if self.weights is None else replace(self, weights=self.weights[rows])

    def weighted(self, values: Floats) -> Floats:
        """Multiply each row's value by its factor `w_i`."""
        return values if self.weights is None else self.weights * values


@dataclass(frozen=True, eq=False)
class UniformLoss(Loss):
    """`max_i w_i |r_i|`: the max-norm, or Chebyshev norm."""

    name = "uniform"

    def __call__(self, residuals: Floats) -> float:
        return float(self.weighted(np.abs(residuals)).max())

    def over_outputs(self, losses: Sequence[float]) -> float:
        return max(losses)


@dataclass(frozen=True, eq=False)
class ManhattanLoss(Loss):
    """The sum of absolute errors `Σ_i w_i |r_i|`, or for another quantile `q`, `2 Σ_i w_i ρ(−r_i)`.

    `ρ(e) = max(q e, (q − 1) e)` is the pinball loss. For the median the two formulas agree.
    """

    name = "manhattan"
    quantile: float = 0.5

    @property
    def tilt(self) -> float:
        """The asymmetry of the loss, 0 for the median: each term is `w_i (|r_i| + tilt · r_i)`."""
        return 1 - 2 * self.quantile

    def slopes(self, n_rows: int) -> tuple[Floats, Floats]:
        """The slopes of each row's term, for negative and for positive `r_i`.

        The row's Lagrange multiplier, a subgradient, lies between them.
        """
        twice = self.weighted(np.full(n_rows, 2.0))
        return -self.quantile * twice, (1 - self.quantile) * twice

    def __call__(self, residuals: Floats) -> float:
        if self.tilt:
            # The bracket is 1 − q where r > 0 and −q elsewhere, in one pass over the rows.
            residuals = 2 * residuals * ((residuals > 0) - self.quantile)
        return float(self.weighted(np.abs(residuals)).sum())

    def over_outputs(self, losses: Sequence[float]) -> float:
        return sum(losses)


@dataclass(frozen=True, eq=False)
class SquaredLoss(Loss):
    """The mean squared error `mean_i w_i r_i²`, of the models that the others are compared with."""

    name = "squared"

    def __call__(self, residuals: Floats) -> float:
        return float(self.weighted(np.square(residuals)).mean())

    def over_outputs(self, losses: Sequence[float]) -> float:
        return sum(losses) / len(losses)


UNIFORM, MANHATTAN, SQUARED = UniformLoss(), ManhattanLoss(), SquaredLoss()
NONSMOOTH_LOSSES: dict[str, Loss] = {loss.name: loss for loss in (UNIFORM, MANHATTAN)}
