"""A network's gradients, in coordinates where no choice of units or origin can hide one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.network import Network

if TYPE_CHECKING:
    from nonsmooth.solvers.linear.centred_basis import CentredBasis

_BLOCK = 2**20


@dataclass(frozen=True, eq=False)
class Gradients:
    """The Jacobian over an orthogonal basis of the inputs, never held for all rows at once."""

    network: Network
    z: Floats
    basis: "CentredBasis"
    scaled: bool = True
    """Whether each nonzero column is brought to a root mean square of 1."""

    @property
    def width(self) -> int:
        per_unit = self.basis.rank + 1
        outer = self.network.outer
        return per_unit if outer is None else len(outer) * (per_unit + 1) + 1

    def at(self, rows: Ints) -> Floats:
        return self._unscaled(rows) / self._scales

    def combination(self, multipliers: Floats) -> Floats:
        """`Σ u_i J_i`."""
        parts = [multipliers[rows] @ self._unscaled(rows) for rows in self._blocks()]
        total: Floats = np.sum(parts, axis=0)
        return total / self._scales

    def to_parameters(self, vector: Floats) -> Floats:
        """A multiple of `vector`, as a change of the network's own parameters."""
        change = self.network.with_parameters(vector * (self._scales.min() / self._scales))
        weights, biases = self.basis.to_inputs(change.weights, change.biases)
        return Network(change.activation, weights, biases, change.outer, change.offset).parameters

    def _unscaled(self, rows: Ints | slice) -> Floats:
        return self.network.jacobian(self.basis.columns[rows], self.z[rows])

    def _blocks(self) -> Iterator[slice]:
        size = max(1, _BLOCK // self.width)
        return (slice(start, start + size) for start in range(0, len(self.z), size))

    @cached_property
    def _scales(self) -> Floats:
        if not self.scaled:
            return np.ones(self.width)
        norms = []
        for rows in self._blocks():
            block = self._unscaled(rows)
            # The squares of a saturated unit's slopes would underflow.
            peaks = np.abs(block).max(axis=0) + np.finfo(float).tiny
            norms.append(peaks * np.linalg.norm(block / peaks, axis=0))
        scales = np.hypot.reduce(norms, axis=0) / np.sqrt(len(self.z))
        return np.where(scales > 0, scales, 1.0)
