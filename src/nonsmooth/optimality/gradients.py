"""A network's gradients, in coordinates where no choice of units or origin can hide one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.optimality.deviations import Deviations
from nonsmooth.solvers.linalg.basis import CentredBasis

PENALTY_SCALE = 1e4
"""A weight with penalty `d θ²/2` can gain at most `g²/2d` from a gradient `g`. A scale of
`√(this · d · objective)` lets a gradient pass only if that is below 1e-8 of the objective."""
_BLOCK_ENTRIES = 2**20


class StandardInputs:
    """Standardised columns. A penalty sees every direction of the weights, and bounds them all."""

    n_dropped = 0

    def __init__(self, problem: Problem, *, centre: bool) -> None:
        X = problem.X
        # The mean of a constant column may miss its value by a rounding.
        self.mean = np.clip(X.mean(axis=0), X.min(axis=0), X.max(axis=0)) * centre
        sizes = np.sqrt(np.square(X - self.mean).mean(axis=0))
        self.scale = np.where(sizes > 0, sizes, 1.0)
        self.columns, self.rank = (X - self.mean) / self.scale, X.shape[1]

    def to_inputs(self, weights: Floats, biases: Floats) -> tuple[Floats, Floats]:
        return weights / self.scale, biases - (weights / self.scale) @ self.mean


@dataclass(frozen=True, eq=False)
class Gradients:
    """The Jacobian over well-scaled inputs, never held for all rows at once."""

    network: Network
    """What is differentiated; it has the first layer's preactivations of `deviations`."""
    deviations: Deviations
    fixed_biases: tuple[int, ...]
    """The layers whose biases may not move."""
    inputs: CentredBasis | StandardInputs
    scaled: bool = True
    """Whether each nonzero column is brought to a root mean square of 1."""

    @classmethod
    def of(
        cls, network: Network, deviations: Deviations, fixed_biases: tuple[int, ...]
    ) -> "Gradients":
        kind = CentredBasis if deviations.decay_rates is None else StandardInputs
        inputs = kind(deviations.problem, centre=0 not in fixed_biases)
        return cls(network, deviations, fixed_biases, inputs)

    @property
    def width(self) -> int:
        return len(self._free)

    def at(self, rows: Ints, slopes: list[Floats] | None = None) -> Floats:
        return self._unscaled(rows, slopes) * self._factors

    def combination(self, multipliers: Floats) -> Floats:
        """`Σ u_i J_i`, plus the gradient of any penalty."""
        total = self._penalty[0].copy()
        if multipliers.any():
            total += self.network.gradient(
                self.inputs.columns, multipliers[:, None], self.deviations.z
            )
        return total * self._factors

    def to_parameters(self, vector: Floats) -> Floats:
        """A multiple of `vector`, as a change of the network's own parameters."""
        change = self.network.with_parameters(vector * (self._factors / self._factors.max()))
        first = np.column_stack(self.inputs.to_inputs(change.weights, change.biases))
        return np.concatenate([first.ravel(), *(each.table.ravel() for each in change.layers[1:])])

    def _unscaled(self, rows: Ints | slice, slopes: list[Floats] | None = None) -> Floats:
        columns, z = self.inputs.columns[rows], self.deviations.z[rows]
        return self.network.derivatives(columns, z, slopes=slopes).jacobian()

    @cached_property
    def _free(self) -> Floats:
        tables = [np.ones((len(self.network.biases), self.inputs.rank + 1))]
        tables += [np.ones(layer.table.shape) for layer in self.network.layers[1:]]
        for depth in self.fixed_biases:
            tables[depth][:, -1] = 0.0
        return np.concatenate([table.ravel() for table in tables])

    @cached_property
    def _penalty(self) -> tuple[Floats, Floats]:
        """Its gradient in these coordinates, and the least scale that it gives each of them."""
        deviations, network = self.deviations, self.network
        if deviations.decay_rates is None or not isinstance(self.inputs, StandardInputs):
            return np.zeros(self.width), np.zeros(self.width)
        units = np.ones(self.width)
        first = network.with_parameters(units)
        first.weights[:] = self.inputs.scale
        rates = network.with_parameters(deviations.decay_rates / units**2)
        # A unit that the penalty has switched off leaves its bias with a vanishing gradient too.
        for layer in rates.layers[:-1]:
            layer.biases[:] = layer.weights.max(axis=1)
        least = np.sqrt(PENALTY_SCALE * rates.parameters * deviations.objective)
        return deviations.decay_rates * network.parameters / units, least / deviations.unit_loss

    @cached_property
    def _factors(self) -> Floats:
        if not self.scaled:
            return self._free
        n_rows, tiny = len(self.deviations.z), np.finfo(float).tiny
        norms, size = [], max(1, _BLOCK_ENTRIES // self.width)
        for start in range(0, n_rows, size):
            rows = slice(start, start + size)
            block = self._unscaled(rows)
            if (weights := self.deviations.problem.loss.weights) is not None:
                block = block * self.deviations.criterion.row_scales(weights[rows])[:, None]
            # The squares of a saturated unit's slopes would underflow.
            peaks = np.abs(block).max(axis=0) + tiny
            norms.append(peaks * np.linalg.norm(block / peaks, axis=0))
        scales = np.maximum(np.hypot.reduce(norms, axis=0) / np.sqrt(n_rows), self._penalty[1])
        return self._free / np.where(scales > tiny, scales, 1.0)
