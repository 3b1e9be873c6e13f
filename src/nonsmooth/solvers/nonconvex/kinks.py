"""Activations with their corners rounded, by `|z − kink| ≈ √((z − kink)² + μ²)`."""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.solvers.nonconvex.smoothing import dual_curvatures, stepped_duals

_SIDE = 1e-4
"""Far enough to each side of a kink for a derivative by finite differences."""


class Rounded:
    """One layer's activation during one descent.

    Like the loss's terms, each row's slope in each corner has a dual estimate, which remembers
    the rows that rest on a kink when `widths` shrinks.
    """

    def __init__(self, sharp: Activation, widths: Floats | float) -> None:
        self.sharp = sharp
        self.widths = widths
        """`μ`: one number, or a column with one for each unit."""
        kinks = np.array(sharp.kinks)
        jumps = sharp.derivative(kinks + _SIDE) - sharp.derivative(kinks - _SIDE)
        self._corners = list(zip(kinks.tolist(), (jumps / 2).tolist(), strict=True))
        self._duals: dict[float, Floats] = {}

    def quick_value(self, z: Floats) -> Floats:
        values = self.sharp.value(z)
        for kink, half_jump in self._corners:
            offsets, sizes = self._from(kink, z)
            sizes -= np.abs(offsets)
            values = values + half_jump * sizes
        return values

    def quick_derivatives(self, z: Floats, values: Floats) -> tuple[Floats, Floats]:
        slopes, bends, aside = np.zeros(z.shape), np.zeros(z.shape), z
        for kink, half_jump in self._corners:
            offsets, sizes = self._from(kink, z)
            sides, rounded = np.copysign(1.0, offsets), offsets / sizes
            slopes += half_jump * (rounded - sides)
            bends += half_jump * dual_curvatures(self._duals.get(kink, rounded), rounded, sizes)
            aside = np.where(np.abs(offsets) < _SIDE, kink + _SIDE * sides, aside)
        return slopes + self.sharp.derivative(aside), bends + self.sharp.second_derivative(z)

    def follow(self, before: Floats, after: Floats) -> None:
        """Update the dual estimates for a step of the preactivations."""
        for kink, _ in self._corners:
            offsets, sizes = self._from(kink, before)
            slopes = offsets / sizes
            duals = self._duals.get(kink, slopes)
            wanted = slopes + dual_curvatures(duals, slopes, sizes) * (after - before)
            self._duals[kink] = stepped_duals(duals, wanted)

    def _from(self, kink: float, z: Floats) -> tuple[Floats, Floats]:
        offsets = z - kink if kink else z
        sizes = offsets * offsets
        sizes += self.widths * self.widths
        return offsets, np.sqrt(sizes, out=sizes)
