"""What the KKT conditions ask of the multipliers under each loss.

Either loss is the largest `Σ u_i r_i` over a set of multipliers `u`, and its subgradients are the
`u` that attain it. They are mixtures of signed rows, with weights that sum to 1 in each group.
Another loss needs another `Criterion`, and nothing else in the check.

A *piece* is one smooth part of the loss: a row with a sign, and a side at each kink that it is on.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.core.losses import Loss, ManhattanLoss


@dataclass(frozen=True, eq=False)
class Pieces:
    """Each is `sign · r_row`, with a side chosen at every kink on which that row sits."""

    rows: Ints
    signs: Floats
    slack: Floats
    """How far each piece is from being active, in tolerances."""
    crossed: Bools
    """Pieces × the kinks of a row: whether the slope is that beyond the kink."""

    @classmethod
    def of(cls, rows: Ints, signs: Floats, slack: Floats) -> Self:
        return cls(rows, signs, slack, np.zeros((len(rows), 0), dtype=bool))

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        names = (field.name for field in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def distinct(self) -> Self:
        keys = np.column_stack([self.rows, self.signs, np.packbits(self.crossed, axis=1)])
        return self[np.unique(keys, axis=0, return_index=True)[1]]


@dataclass(frozen=True, eq=False)
class Criterion(ABC):
    loss: Loss
    """Its weights are positive, and their `unit` is 1."""

    loss_share: ClassVar[float]
    """The least tolerance, as a share of the typical deviation."""
    quasiconvex: ClassVar[bool]
    """Whether a monotone activation on a linear model leaves every local minimum global."""
    counted: ClassVar[str]
    """What a verdict calls the deviations that it lists."""

    @staticmethod
    @abstractmethod
    def unit(weights: Floats) -> float:
        """The weight which, given to every row, would put the same loss on equal errors."""

    @abstractmethod
    def row_scales(self, weights: Floats) -> Floats:
        """How much each row's gradient counts towards the scale of a column."""

    @abstractmethod
    def typical(self, sizes: Floats) -> float:
        """The size that sets the scale of the tolerances, from one for each row."""

    def spread(self, y: Floats) -> float:
        """How far the targets typically are from their middle; for equal targets, their size."""
        distances = np.abs(y - lower_median(y))
        return self._spread(y, distances) if distances.any() else abs(float(y[0])) or 1.0

    @abstractmethod
    def _spread(self, y: Floats, distances: Floats) -> float: ...

    @abstractmethod
    def candidates(self, deviations: Floats, rounding: Floats, tol: float) -> Pieces:
        """The signed rows that may enter a mixture; those of slack up to 1 are active."""

    @abstractmethod
    def completed(self, chosen: Pieces, deviations: Floats, kinked: Ints) -> tuple[Pieces, Floats]:
        """All pieces of the mixture, and the multipliers of the rows that have no choice."""

    @abstractmethod
    def groups(self, pieces: Pieces) -> Ints: ...

    @abstractmethod
    def listed(self, deviations: Floats, multipliers: Floats, tol: float) -> Ints:
        """The rows that a verdict lists as positive or negative."""


class UniformCriterion(Criterion):
    """`u_i = λ_i w_i sign(r_i)`, where `λ ≥ 0` sums to 1 over the rows of largest `w_i |r_i|`."""

    loss_share, quasiconvex, counted = 1e-6, True, "Extreme deviations"

    @staticmethod
    def unit(weights: Floats) -> float:
        return float(weights.max())

    def row_scales(self, weights: Floats) -> Floats:
        return weights

    def typical(self, sizes: Floats) -> float:
        return self.loss(sizes)

    def _spread(self, y: Floats, distances: Floats) -> float:
        if (weights := self.loss.weights) is None:
            return float(distances.max())
        # A few heavy rows must not set the scale, nor must the large targets of a relative error.
        return min(lower_median(weights) * distances.max(), self.loss(y - y[weights.argmax()]))

    def candidates(self, deviations: Floats, rounding: Floats, tol: float) -> Pieces:
        rows, signs = both_sides(len(deviations))
        signs *= self.loss.weighted(np.ones(len(deviations)))[rows]
        return Pieces.of(rows, signs, (self.loss(deviations) - signs * deviations[rows]) / tol)

    def completed(self, chosen: Pieces, deviations: Floats, kinked: Ints) -> tuple[Pieces, Floats]:
        return chosen, np.zeros(len(deviations))

    def groups(self, pieces: Pieces) -> Ints:
        return np.zeros_like(pieces.rows)

    def listed(self, deviations: Floats, multipliers: Floats, tol: float) -> Ints:
        sizes = self.loss.weighted(np.abs(deviations))
        return np.flatnonzero((sizes > tol) & ((sizes >= sizes.max() - tol) | (multipliers != 0)))


class ManhattanCriterion(Criterion):
    """`u_i` is the slope of its term of the loss, or any mixture of the two where `r_i = 0`."""

    loss: ManhattanLoss
    loss_share, quasiconvex, counted = 1e-8, False, "Deviations"

    @staticmethod
    def unit(weights: Floats) -> float:
        return float(weights.mean())

    def row_scales(self, weights: Floats) -> Floats:
        return np.sqrt(weights)

    def typical(self, sizes: Floats) -> float:
        # This loss is for data with outliers, which must not set the scale; nor must light rows.
        return min(lower_median(sizes), 2 * float(self.loss.weighted(sizes).mean()))

    def _spread(self, y: Floats, distances: Floats) -> float:
        return lower_median(distances[distances > 0])

    def candidates(self, deviations: Floats, rounding: Floats, tol: float) -> Pieces:
        slack = np.maximum(np.abs(deviations) - rounding, 0.0) / tol
        return Pieces.of(np.arange(len(slack)), self._slopes(deviations < 0), slack)

    def completed(self, chosen: Pieces, deviations: Floats, kinked: Ints) -> tuple[Pieces, Floats]:
        fixed, rows = self._slopes(deviations >= 0), np.union1d(chosen.rows, kinked)
        own = Pieces.of(rows, fixed[rows], np.zeros(len(rows)))
        fixed[rows] = 0.0
        # The wrong sign gives up w (|r| − (−|r|)), whatever the quantile.
        slack = np.where(chosen.slack > 1, 2 * chosen.slack, 0.0)
        slack = self.loss.on_rows(chosen.rows).weighted(slack)
        other = Pieces.of(chosen.rows, chosen.signs, slack)
        # On a kink, u = 0 may be the only choice whose gradient bounds |r| from below.
        both = other[np.isin(other.rows, kinked)]
        return Pieces.joined(
            own, other, Pieces.of(both.rows, 0 * both.signs, both.slack / 2)
        ), fixed

    def groups(self, pieces: Pieces) -> Ints:
        return pieces.rows

    def listed(self, deviations: Floats, multipliers: Floats, tol: float) -> Ints:
        return np.flatnonzero(np.abs(deviations) > tol)

    def _slopes(self, positive: Bools) -> Floats:
        low, high = self.loss.slopes(len(positive))
        return np.where(positive, high, low)


CRITERIA: dict[str, type[Criterion]] = {
    "uniform": UniformCriterion,
    "manhattan": ManhattanCriterion,
}


def both_sides(n_rows: int) -> tuple[Ints, Floats]:
    """Every row with the sign 1, and then every row with −1."""
    return np.tile(np.arange(n_rows), 2), np.repeat([1.0, -1.0], n_rows)


def lower_median(values: Floats) -> float:
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle])
