"""The losses, as functions of the residuals `r = prediction − target`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nonsmooth.arrays import Floats


class Loss(ABC):
    name: ClassVar[str]

    @abstractmethod
    def __call__(self, residuals: Floats) -> float: ...

    @abstractmethod
    def over_outputs(self, losses: Sequence[float]) -> float:
        """The loss of several outputs together, from that of each."""


@dataclass(frozen=True)
class UniformLoss(Loss):
    """`max_i |r_i|`: the max-norm, or Chebyshev norm."""

    name = "uniform"

    def __call__(self, residuals: Floats) -> float:
        return float(np.abs(residuals).max())

    def over_outputs(self, losses: Sequence[float]) -> float:
        return max(losses)


@dataclass(frozen=True)
class ManhattanLoss(Loss):
    """`Σ_i |r_i|`: the L1 norm."""

    name = "manhattan"

    def __call__(self, residuals: Floats) -> float:
        return float(np.abs(residuals).sum())

    def over_outputs(self, losses: Sequence[float]) -> float:
        return sum(losses)


@dataclass(frozen=True)
class SquaredLoss(Loss):
    """`mean_i r_i²`: the control, and the baseline's loss."""

    name = "squared"

    def __call__(self, residuals: Floats) -> float:
        return float(np.square(residuals).mean())

    def over_outputs(self, losses: Sequence[float]) -> float:
        return sum(losses) / len(losses)


UNIFORM, MANHATTAN, SQUARED = UniformLoss(), ManhattanLoss(), SquaredLoss()
NONSMOOTH_LOSSES: dict[str, Loss] = {loss.name: loss for loss in (UNIFORM, MANHATTAN)}
