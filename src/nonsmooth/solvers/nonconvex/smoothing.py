"""Smooth stand-ins for the losses, from `|e| ≈ √(e² + μ²)`.

Each loss is a sum over terms `e`, which are linear in the residuals `r` and a level `t`.
The hyperbola's long tails let Newton's method see a row coming long before it is active;
log-sum-exp does not, and takes three times the steps.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.losses import Loss, ManhattanLoss

OUTLIER = 10.0
"""A residual counts for at most this many standard deviations in setting the width."""
TO_BOUNDARY = 0.99
_LEAST_CURVATURE = 1e-30
_BISECTIONS = 24


class LinearForm(NamedTuple):
    """The coefficients of a linear function of the residuals and the level."""

    rows: Floats
    level: float


@dataclass(frozen=True)
class SmoothManhattan:
    """`Σ |r_i| + tilt · r_i`. The level plays no part."""

    width: float
    tilt: float = 0.0
    few_rows_decide: ClassVar[bool] = False

    def sharpened(self, residuals: Floats, share: float, least: float) -> Self:
        """With a width of that share of the mean error, or of `least` if that is larger."""
        error = np.minimum(self._errors(residuals), OUTLIER).mean()
        return replace(self, width=_positive(share * max(error, least)))

    def typical_error(self, residuals: Floats) -> float:
        """The loss over its `total_slope`, without outliers' excess, which no fit depends on."""
        quartile = 3 * len(residuals) // 4
        far = OUTLIER * np.partition(np.abs(residuals), quartile)[quartile]
        return float(np.minimum(self._errors(residuals), far).mean())

    def _errors(self, residuals: Floats) -> Floats:
        return np.abs(residuals) + self.tilt * residuals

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
        value = float(terms @ (terms / (sizes + self.width)))
        if self.tilt:
            # The constant keeps the value from going negative.
            lowest = self.width * (np.sqrt(1 - self.tilt**2) - 1)
            value += float(self.tilt * terms.sum() - lowest * len(terms))
        return value

    def transposed(self, weights: Floats) -> LinearForm:
        """The transpose of `terms`, times the weight of a term in the loss."""
        return LinearForm(weights, 0.0)

    def gradient(self, slopes: Floats) -> LinearForm:
        """`slopes` is `terms / sizes`."""
        return LinearForm(slopes + self.tilt, 0.0)

    def hessian(self, curvatures: Floats) -> tuple[Floats, LinearForm | None]:
        """The diagonal in the residuals, and the level's own row."""
        return curvatures, None


@dataclass(frozen=True)
class SmoothUniform:
    """`t + Σ (r_i − t)₊ + Σ (−r_i − t)₊`, whose minimum over `t` is `max |r_i|`."""

    width: float
    few_rows_decide: ClassVar[bool] = True

    def sharpened(self, residuals: Floats, share: float, least: float) -> Self:
        """The largest error is some three times the mean, to which `share` refers."""
        return type(self)(_positive(0.3 * share * max(np.abs(residuals).max(), least)))

    def typical_error(self, residuals: Floats) -> float:
        return float(np.abs(residuals).max())

    def first_level(self, residuals: Floats) -> float:
        """The best `t` for these residuals: where the slopes of the rounded `(·)₊` sum to 1.

        Above it the loss is nearly linear in `t`, so a Newton step from there overshoots, and the
        damping that this calls for can stop the descent before the weights have moved.
        """
        # A term at 0 has the slope ½, and one at −d less than μ² / 4d². That brackets the level.
        largest = float(np.abs(residuals).max())
        low, high = largest - 1e3 * self.width, largest + self.width * np.sqrt(len(residuals))
        for _ in range(_BISECTIONS):
            terms = self.terms(residuals, level := (low + high) / 2)
            falling = self.gradient(terms / np.hypot(terms, self.width)).level < 0
            low, high = (level, high) if falling else (low, level)
        return (low + high) / 2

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
_NARROWEST = 1e-17


def smoothed(loss: Loss) -> SmoothLoss:
    """All that training needs to know of `loss`, whose weights go into the residuals."""
    return (
        SmoothManhattan(1.0, loss.tilt) if isinstance(loss, ManhattanLoss) else SmoothUniform(1.0)
    )


def _positive(width: float) -> float:
    return max(float(width), _NARROWEST)


def dual_curvatures(duals: Floats, slopes: Floats, sizes: Floats) -> Floats:
    """Linearising `u √(e² + μ²) = e` gives `u + du = slope + (1 − u · slope) / size · de`."""
    return np.maximum(1 - duals * slopes, _LEAST_CURVATURE) / sizes


def stepped_duals(duals: Floats, wanted: Floats) -> Floats:
    """`wanted`, but at most `TO_BOUNDARY` of the way to ±1."""
    centre = (1 - TO_BOUNDARY) * duals
    return np.minimum(np.maximum(wanted, centre - TO_BOUNDARY), centre + TO_BOUNDARY)
