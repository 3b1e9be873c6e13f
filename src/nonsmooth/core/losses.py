"""The losses, as functions of the residuals `r = prediction − target`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from nonsmooth.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    name: ClassVar[str]
    weights: Floats | None = None
    """One for each row: finite, not negative, and not all zero. None stands for ones."""

    @abstractmethod
    def __call__(self, residuals: Floats) -> float: ...

    @abstractmethod
    def over_outputs(self, losses: Sequence[float]) -> float:
        """The loss of several outputs together, from that of each."""

    def on_rows(self, rows: Ints) -> Self:
        return self if self.weights is None else replace(self, weights=self.weights[rows])

    def weighted(self, values: Floats) -> Floats:
        """`w_i v_i`."""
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
    """`2 Σ_i w_i ρ(−r_i)`, with a quantile's pinball loss `ρ`. For the median, `Σ w_i |r_i|`."""

    name = "manhattan"
    quantile: float = 0.5

    @property
    def tilt(self) -> float:
        """Each term is `w_i (|r_i| + tilt · r_i)`."""
        return 1 - 2 * self.quantile

    def slopes(self, n_rows: int) -> tuple[Floats, Floats]:
        """Each term's slopes for negative and for positive `r_i`: the limits of its multiplier."""
        twice = self.weighted(np.full(n_rows, 2.0))
        return -self.quantile * twice, (1 - self.quantile) * twice

    def __call__(self, residuals: Floats) -> float:
        if self.tilt:
            residuals = 2 * residuals * ((residuals > 0) - self.quantile)
        return float(self.weighted(np.abs(residuals)).sum())

    def over_outputs(self, losses: Sequence[float]) -> float:
        return sum(losses)


@dataclass(frozen=True, eq=False)
class SquaredLoss(Loss):
    """`mean_i w_i r_i²`: the control, and the baseline's loss."""

    name = "squared"

    def __call__(self, residuals: Floats) -> float:
        return float(self.weighted(np.square(residuals)).mean())

    def over_outputs(self, losses: Sequence[float]) -> float:
        return sum(losses) / len(losses)


UNIFORM, MANHATTAN, SQUARED = UniformLoss(), ManhattanLoss(), SquaredLoss()
NONSMOOTH_LOSSES: dict[str, Loss] = {loss.name: loss for loss in (UNIFORM, MANHATTAN)}
