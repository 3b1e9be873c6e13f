"""Smooth stand-ins for the nonsmooth parts of a fit: the losses, and an activation's kinks.

Newton's method needs second derivatives, so every absolute value is rounded to a hyperbola,

    |e| ≈ √(e² + μ²),

whose *width* `μ` the trainer lowers in stages. The hyperbola's long tails let a step see a row
coming long before it is active; log-sum-exp does not, and takes three times the steps.

Each loss is a sum over *terms* `e`, which are linear in the residuals `r` and in a *level* `t`
that only the uniform loss uses. A term's *size* is `√(e² + μ²)`, and its *slope* `e / size`.

For small `μ` the slope jumps from −1 to 1, and a plain Newton step is useless. So each slope also
has a *dual* estimate `u` in (−1, 1), a variable of its own in the equation `u √(e² + μ²) = e`. This
is the primal-dual method of Chan, Golub and Mulet (1999) for total variation.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.core.losses import Loss, ManhattanLoss

OUTLIER = 10.0
"""A residual counts for at most this many standard deviations in setting the width."""
TO_BOUNDARY = 0.99
"""The share of the way to ±1 that a dual may go in one step, as in interior-point methods."""
_LEAST_CURVATURE = 1e-30
"""Keeps a curvature positive where rounding makes both the dual and the slope ±1."""
_LEVEL_BISECTIONS = 24
"""The halvings in `best_level`, which find the level to about 1e-4 of the width."""
_NARROWEST = 1e-17
"""The least width, in standard deviations of the targets. A width of 0 would divide by 0."""


_SIDE = 1e-4
"""How far to each side of a kink its two slopes are read: clear of a finite difference's step."""


class LinearForm(NamedTuple):
    """The coefficients of a linear function of the residuals and the level."""

    rows: Floats
    level: float


@dataclass(frozen=True)
class SmoothManhattan:
    """`Σ |r_i| + tilt · r_i`. The level plays no part."""

    width: float
    tilt: float = 0.0
    """`1 − 2 · quantile`: the loss's asymmetry, which is 0 for the median."""
    few_rows_decide: ClassVar[bool] = False
    """Whether the minimum depends only on the rows of the largest errors."""

    def sharpened(self, residuals: Floats, share: float, least: float) -> Self:
        """This loss with a new width: `share` of the mean error, or of `least` if larger."""
        error = np.minimum(self._errors(residuals), OUTLIER).mean()
        return replace(self, width=_positive(share * max(error, least)))

    def typical_error(self, residuals: Floats) -> float:
        """The mean error, with outliers clipped: how far out they lie does not move a fit."""
        quartile = 3 * len(residuals) // 4
        far = OUTLIER * np.partition(np.abs(residuals), quartile)[quartile]
        return float(np.minimum(self._errors(residuals), far).mean())

    def _errors(self, residuals: Floats) -> Floats:
        return np.abs(residuals) + self.tilt * residuals

    def rough_level(self, residuals: Floats) -> float:
        """A level to begin from under wide smoothing."""
        return 0.0

    def best_level(self, residuals: Floats) -> float:
        """The level at which the loss of these residuals is lowest."""
        return 0.0

    def total_slope(self, n_rows: int) -> float:
        """The loss's gain when every error grows by 1."""
        return n_rows

    def terms(self, residuals: Floats, level: float) -> Floats:
        """The quantities whose absolute values the loss sums."""
        return residuals

    def value(self, terms: Floats, sizes: Floats, level: float) -> float:
        """The smoothed loss, given `sizes = √(terms² + width²)`."""
        # Σ (sizes − width), which keeps its digits when the terms are small.
        value = float(terms @ (terms / (sizes + self.width)))
        if self.tilt:
            # The constant keeps the value from going negative.
            lowest = self.width * (np.sqrt(1 - self.tilt**2) - 1)
            value += float(self.tilt * terms.sum() - lowest * len(terms))
        return value

    def transposed(self, weights: Floats) -> LinearForm:
        """Carry one factor for each term back to the residuals and the level.

        This is the transpose of the linear map `terms`, times each absolute value's factor in the
        loss: 1 here, and ½ in the uniform loss.
        """
        return LinearForm(weights, 0.0)

    def gradient(self, slopes: Floats) -> LinearForm:
        """The gradient in the residuals and the level, given `slopes = terms / sizes`."""
        return LinearForm(slopes + self.tilt, 0.0)

    def hessian(self, curvatures: Floats) -> tuple[Floats, LinearForm | None]:
        """The Hessian, from each term's curvature: its diagonal, and any row for the level."""
        return curvatures, None


@dataclass(frozen=True)
class SmoothUniform:
    """`t + Σ (r_i − t)₊ + Σ (−r_i − t)₊`, whose minimum over `t` is `max |r_i|`.

    Here `(e)₊ = (|e| + e) / 2`. The methods mean what those of `SmoothManhattan` do.
    """

    width: float
    few_rows_decide: ClassVar[bool] = True

    def sharpened(self, residuals: Floats, share: float, least: float) -> Self:
        """This loss with a new width: `share` of the mean error, taken as 0.3 of the largest."""
        return type(self)(_positive(0.3 * share * max(np.abs(residuals).max(), least)))

    def typical_error(self, residuals: Floats) -> float:
        return float(np.abs(residuals).max())

    def rough_level(self, residuals: Floats) -> float:
        # A term at −d has the slope μ² / 4d², so the slopes would sum to about 1 here if all rows
        # had the largest error. Under wide smoothing that is near enough.
        return float(np.abs(residuals).max() + self.width * np.sqrt(len(residuals)) / 2)

    def best_level(self, residuals: Floats) -> float:
        """Find the level at which the slopes of the rounded `(·)₊` sum to 1, by bisection.

        Far from it the loss is nearly linear in `t`, so a Newton step from there overshoots, and
        the damping that this calls for can stop the descent before the weights have moved.
        """
        # A term far above 0 has a slope near 1, and one at −d less than μ² / 4d²: a bracket.
        largest = float(np.abs(residuals).max())
        low, high = largest - 1e3 * self.width, largest + self.width * np.sqrt(len(residuals))
        for _ in range(_LEVEL_BISECTIONS):
            terms = self.terms(residuals, level := (low + high) / 2)
            falling = self.gradient(terms / np.hypot(terms, self.width)).level < 0
            low, high = (level, high) if falling else (low, level)
        return float(low + high) / 2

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


def smoothed(loss: Loss) -> SmoothLoss:
    """The smooth stand-in for `loss`, of width 1. The rows' weights go into the residuals."""
    return (
        SmoothManhattan(1.0, loss.tilt) if isinstance(loss, ManhattanLoss) else SmoothUniform(1.0)
    )


def _positive(width: float) -> float:
    return max(float(width), _NARROWEST)


def dual_curvatures(duals: Floats, slopes: Floats, sizes: Floats) -> Floats:
    """Each term's curvature in the primal-dual method, `(1 − u · slope) / size`.

    Linearising `u √(e² + μ²) = e` gives `u + du = slope + curvature · de`.
    """
    return np.maximum(1 - duals * slopes, _LEAST_CURVATURE) / sizes


def stepped_duals(duals: Floats, wanted: Floats) -> Floats:
    """Move the duals to `wanted`, but by at most `TO_BOUNDARY` of their way to ±1."""
    centre = (1 - TO_BOUNDARY) * duals
    return np.minimum(np.maximum(wanted, centre - TO_BOUNDARY), centre + TO_BOUNDARY)


class Rounded:
    """One layer's activation during one descent, with its kinks rounded into smooth corners.

    A kink at `k`, where the slope jumps by `2h`, is a smooth function plus `h |z − k|`, and that
    absolute value is rounded. Like the loss's terms, each row's slope in each corner has a dual
    estimate, which remembers the rows that rest on a kink when `widths` shrinks.
    """

    def __init__(self, sharp: Activation, widths: Floats | float) -> None:
        self.sharp = sharp
        self.widths = widths
        """The width `μ` of the rounding: one number, or a column with one for each unit."""
        kinks = np.array(sharp.kinks)
        jumps = sharp.derivative(kinks + _SIDE) - sharp.derivative(kinks - _SIDE)
        self._corners = list(zip(kinks.tolist(), (jumps / 2).tolist(), strict=True))
        self._duals: dict[float, Floats] = {}

    def quick_value(self, z: Floats) -> Floats:
        """The rounded activation, `σ(z) + Σ h (√((z − k)² + μ²) − |z − k|)`."""
        values = self.sharp.value(z)
        for kink, half_jump in self._corners:
            offsets, sizes = self._from(kink, z)
            sizes -= np.abs(offsets)
            values = values + half_jump * sizes
        return values

    def quick_derivatives(self, z: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The first derivative, and the second as the dual estimates have it."""
        slopes, curvatures, aside = np.zeros(z.shape), np.zeros(z.shape), z
        for kink, half_jump in self._corners:
            offsets, sizes = self._from(kink, z)
            sides, rounded = np.copysign(1.0, offsets), offsets / sizes
            slopes += half_jump * (rounded - sides)
            duals = self._duals.get(kink, rounded)
            curvatures += half_jump * dual_curvatures(duals, rounded, sizes)
            # The sharp activation's own slope is read just beside the kink, on the row's side.
            aside = np.where(np.abs(offsets) < _SIDE, kink + _SIDE * sides, aside)
        return slopes + self.sharp.derivative(aside), curvatures + self.sharp.second_derivative(z)

    def follow(self, before: Floats, after: Floats) -> None:
        """Update the dual estimates for a step of the preactivations."""
        for kink, _ in self._corners:
            offsets, sizes = self._from(kink, before)
            slopes = offsets / sizes
            duals = self._duals.get(kink, slopes)
            wanted = slopes + dual_curvatures(duals, slopes, sizes) * (after - before)
            self._duals[kink] = stepped_duals(duals, wanted)

    def _from(self, kink: float, z: Floats) -> tuple[Floats, Floats]:
        """The offsets `z − k` from a kink, and their rounded sizes `√((z − k)² + μ²)`."""
        offsets = z - kink if kink else z
        sizes = offsets * offsets
        sizes += self.widths * self.widths
        return offsets, np.sqrt(sizes, out=sizes)
