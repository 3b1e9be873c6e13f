"""Smooth stand-ins for the losses and for kinked activations, all from `|e| ≈ √(e² + μ²)`.

Each loss is a sum over terms `e`, which are linear in the deviations `r` and a level `t`.
The hyperbola's long tails let Newton's method see a row coming long before it is active;
log-sum-exp does not, and takes three times the steps.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nonsmooth.activations import Activation
from nonsmooth.arrays import Floats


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
        return float(sizes.sum())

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


def without_kinks(activation: Activation, width: float) -> Activation:
    """`activation` with each corner rounded over about `width`."""
    for kink in activation.kinks:
        activation = _rounded(activation, kink, width)
    return activation


def _rounded(sharp: Activation, kink: float, width: float) -> Activation:
    beside = np.nextafter(kink, np.array([-np.inf, np.inf]))
    half_jump = float(np.diff(sharp.derivative(beside))[0]) / 2

    def value(z: Floats) -> Floats:
        return sharp.value(z) + half_jump * (np.hypot(z - kink, width) - np.abs(z - kink))

    def derivative(z: Floats) -> Floats:
        z = np.where(z == kink, beside[1], z)
        bend = (z - kink) / np.hypot(z - kink, width) - np.sign(z - kink)
        return sharp.derivative(z) + half_jump * bend

    def second_derivative(z: Floats) -> Floats:
        size = np.hypot(z - kink, width)
        return sharp.second_derivative(z) + half_jump * (width / size) ** 2 / size

    return replace(sharp, value=value, derivative=derivative, second_derivative=second_derivative)
