"""Smooth stand-ins for the losses and for kinked activations, all from `|e| ≈ √(e² + μ²)`.

Each loss is a sum over terms `e`, which are linear in the residuals `r` and a level `t`.
The hyperbola's long tails let Newton's method see a row coming long before it is active;
log-sum-exp does not, and takes three times the steps.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.core.losses import Loss

OUTLIER = 10.0
"""A residual counts for at most this many standard deviations in setting the width."""
_KINK_SIDE = 1e-4
"""Far enough to each side of a kink for a derivative by finite differences."""


class LinearForm(NamedTuple):
    """The coefficients of a linear function of the residuals and the level."""

    rows: Floats
    level: float


@dataclass(frozen=True)
class SmoothManhattan:
    """`Σ |r_i|`. The level plays no part."""

    width: float
    few_rows_decide: ClassVar[bool] = False

    def sharpened(self, residuals: Floats, share: float) -> Self:
        """With a width of that share of the mean error."""
        return type(self)(_positive(share * np.minimum(np.abs(residuals), OUTLIER).mean()))

    def first_level(self, residuals: Floats) -> float:
        return 0.0

    def total_slope(self, n_rows: int) -> float:
        """The loss's gain when every error grows by 1."""
        return n_rows

    def terms(self, residuals: Floats, level: float) -> Floats:
        return residuals

    def value(self, terms: Floats, sizes: Floats, level: float) -> float:
        """`sizes` is `√(terms² + width²)`."""
        # Σ (sizes − width), which keeps its digits when the terms are small.
        return float(terms @ (terms / (sizes + self.width)))

    def transposed(self, weights: Floats) -> LinearForm:
        """The transpose of `terms`, times the weight of a term in the loss."""
        return LinearForm(weights, 0.0)

    def gradient(self, slopes: Floats) -> LinearForm:
        """`slopes` is `terms / sizes`."""
        return LinearForm(slopes, 0.0)

    def hessian(self, curvatures: Floats) -> tuple[Floats, LinearForm | None]:
        """The diagonal in the residuals, and the level's own row."""
        return curvatures, None


@dataclass(frozen=True)
class SmoothUniform:
    """`t + Σ (r_i − t)₊ + Σ (−r_i − t)₊`, whose minimum over `t` is `max |r_i|`."""

    width: float
    few_rows_decide: ClassVar[bool] = True

    def sharpened(self, residuals: Floats, share: float) -> Self:
        """The largest error is some three times the mean, to which `share` refers."""
        return type(self)(_positive(0.3 * share * np.abs(residuals).max()))

    def first_level(self, residuals: Floats) -> float:
        # A term at −d has the slope μ² / 4d², so at this level the slopes sum to about 1.
        return float(np.abs(residuals).max() + self.width * np.sqrt(len(residuals)) / 2)

    def total_slope(self, n_rows: int) -> float:
        return 1.0

    def terms(self, residuals: Floats, level: float) -> Floats:
        return np.concatenate([residuals - level, -level - residuals])

    def value(self, terms: Floats, sizes: Floats, level: float) -> float:
        # ½(sizes + terms), without its cancellation on the many inactive rows.
        rounded = self.width**2 / 2 * (1 / (sizes + np.abs(terms))).sum()
        return float(level + np.maximum(terms, 0.0).sum() + rounded)

    def transposed(self, weights: Floats) -> LinearForm:
        above, below = weights.reshape(2, -1)
        return LinearForm((above - below) / 2, -float(weights.sum()) / 2)

    def gradient(self, slopes: Floats) -> LinearForm:
        rows, level = self.transposed(1 + slopes)
        return LinearForm(rows, 1 + level)

    def hessian(self, curvatures: Floats) -> tuple[Floats, LinearForm | None]:
        above, below = curvatures.reshape(2, -1)
        return (above + below) / 2, LinearForm((below - above) / 2, float(curvatures.sum()) / 2)


SmoothLoss = SmoothManhattan | SmoothUniform
_SMOOTHED: dict[str, type[SmoothLoss]] = {"uniform": SmoothUniform, "manhattan": SmoothManhattan}
_NARROWEST = 1e-17


def smoothed(loss: Loss) -> SmoothLoss:
    """All that training needs to know of `loss`."""
    return _SMOOTHED[loss.name](1.0)


def _positive(width: float) -> float:
    return max(float(width), _NARROWEST)


class Rounded:
    """An activation with each corner rounded over about `width`."""

    def __init__(self, sharp: Activation, width: float) -> None:
        self._sharp, self._width = sharp, width
        self._kinks = np.array(sharp.kinks)
        before, after = (sharp.derivative(self._kinks + side) for side in (-_KINK_SIDE, _KINK_SIDE))
        self._half_jumps = (after - before) / 2

    def value(self, z: Floats) -> Floats:
        offsets, sizes = self._from_kinks(z)
        return self._sharp.value(z) + (sizes - np.abs(offsets)) @ self._half_jumps

    def derivative(self, z: Floats) -> Floats:
        z = np.where(np.isin(z, self._kinks), np.nextafter(z, np.inf), z)
        offsets, sizes = self._from_kinks(z)
        return self._sharp.derivative(z) + (offsets / sizes - np.sign(offsets)) @ self._half_jumps

    def second_derivative(self, z: Floats) -> Floats:
        _, sizes = self._from_kinks(z)
        bends = (self._width / sizes) ** 2 / sizes
        return self._sharp.second_derivative(z) + bends @ self._half_jumps

    quick_value = value

    def quick_derivatives(self, z: Floats, values: Floats) -> tuple[Floats, Floats]:
        return self.derivative(z), self.second_derivative(z)

    def _from_kinks(self, z: Floats) -> tuple[Floats, Floats]:
        offsets = z[..., None] - self._kinks
        return offsets, np.hypot(offsets, self._width)
