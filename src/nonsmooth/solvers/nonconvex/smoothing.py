"""Smooth stand-ins for the losses and for kinked activations, all from `|e| ≈ √(e² + μ²)`.

Each loss is a sum over terms `e`, which are linear in the deviations `r` and a level `t`.
The hyperbola's long tails let Newton's method see a row coming long before it is active;
log-sum-exp does not, and takes three times the steps.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation


class Force(NamedTuple):
    """A linear function of the deviations and the level."""

    rows: Floats
    level: float


@dataclass(frozen=True)
class SmoothManhattan:
    """`Σ |r_i|`. The level plays no part."""

    width: float

    def terms(self, deviations: Floats, level: float) -> Floats:
        return deviations

    def value(self, terms: Floats, sizes: Floats, level: float) -> float:
        # Σ (sizes − width), which keeps its digits when the terms are small.
        return float(terms @ (terms / (sizes + self.width)))

    def fold(self, weights: Floats) -> Force:
        """The transpose of `terms`, times the weight of a term in the loss."""
        return Force(weights, 0.0)

    def gradient(self, slopes: Floats) -> Force:
        return Force(slopes, 0.0)

    def hessian(self, curvatures: Floats) -> tuple[Floats, Force | None]:
        """The diagonal in the deviations, and the level's own row."""
        return curvatures, None


@dataclass(frozen=True)
class SmoothUniform:
    """`t + Σ (r_i − t)₊ + Σ (−r_i − t)₊`, whose minimum over `t` is `max |r_i|`."""

    width: float

    def terms(self, deviations: Floats, level: float) -> Floats:
        return np.concatenate([deviations - level, -level - deviations])

    def value(self, terms: Floats, sizes: Floats, level: float) -> float:
        # ½(sizes + terms), without its cancellation on the many inactive rows.
        rounded = self.width**2 / 2 * (1 / (sizes + np.abs(terms))).sum()
        return float(level + np.maximum(terms, 0.0).sum() + rounded)

    def fold(self, weights: Floats) -> Force:
        above, below = weights.reshape(2, -1)
        return Force((above - below) / 2, -float(weights.sum()) / 2)

    def gradient(self, slopes: Floats) -> Force:
        rows, level = self.fold(1 + slopes)
        return Force(rows, 1 + level)

    def hessian(self, curvatures: Floats) -> tuple[Floats, Force | None]:
        above, below = curvatures.reshape(2, -1)
        return (above + below) / 2, Force((below - above) / 2, float(curvatures.sum()) / 2)


SmoothLoss = SmoothManhattan | SmoothUniform


class Rounded:
    """An activation with each corner rounded over about `width`."""

    def __init__(self, sharp: Activation, width: float) -> None:
        self._sharp, self._width = sharp, width
        self._kinks = np.array(sharp.kinks)
        # Far enough to each side for a derivative by finite differences.
        before, after = (sharp.derivative(self._kinks + side) for side in (-1e-4, 1e-4))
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

    def _from_kinks(self, z: Floats) -> tuple[Floats, Floats]:
        offsets = z[..., None] - self._kinks
        return offsets, np.hypot(offsets, self._width)
