"""A fit in well-scaled coordinates, and the way back to the data's own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import IDENTITY, Activation
from nonsmooth.core.decay import bulk, standard_deviation
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.linear.centred_basis import CentredBasis
from nonsmooth.solvers.nonconvex.residuals import Residuals

FAR_TARGET = 1e4
"""In standard deviations. How much farther an outlier lies does not move a Manhattan fit, but
would swamp the loss's digits."""
RANGE_MARGIN = 1e-3


@dataclass(frozen=True, eq=False)
class ScaledProblem:
    """Orthogonal inputs, and residuals in units of the targets' standard deviation."""

    residuals: Residuals
    activations: tuple[Activation, ...]
    basis: CentredBasis
    X: Floats
    centre: float
    scale: float
    """Of the targets."""
    gain: float
    """What the inputs were multiplied by."""

    @classmethod
    def of(
        cls, problem: Problem, basis: CentredBasis, hidden_units: tuple[int, ...], *, robust: bool
    ) -> Self:
        """With `robust`, the most extreme tenth of the targets has no say in the scale."""
        y, activation = problem.y, problem.activation
        typical = bulk(y) if robust else y
        centre, scale = float(typical.mean()), standard_deviation(typical)
        y = np.clip(y, centre - FAR_TARGET * scale, centre + FAR_TARGET * scale)
        weights, gain = np.ones(len(y)), 1.0
        if hidden_units:
            activations, y = (*[activation] * len(hidden_units), IDENTITY), (y - centre) / scale
        else:
            # An output's activation fixes the targets' units, so the residuals are scaled instead.
            activations, weights = (activation,), weights / scale
            gain = standard_deviation(preimages(activation, typical, scale))
        inputs = gain * np.vstack([basis.columns.T, np.ones(len(y))])
        shapes = layer_shapes(basis.rank, hidden_units)
        residuals = Residuals(activations, shapes, np.ascontiguousarray(inputs), y, weights)
        return cls(residuals, activations, basis, problem.X, centre, scale, gain)

    def network(self, parameters: Floats) -> Network:
        tables = self.residuals.tables(parameters.copy())
        first = self.gain * tables[0]
        tables[0] = np.column_stack(self.basis.to_inputs(first[:, :-1], first[:, -1]))
        if len(tables) > 1:
            tables[-1] *= self.scale
            tables[-1][0, -1] += self.centre
        return Network.of_tables(self.activations, tables)

    def sampled(self, rng: np.random.Generator, size: int) -> Self:
        rows = rng.choice(len(self.X), size, replace=False)
        return replace(self, residuals=self.residuals.on_rows(rows), X=self.X[rows])


def layer_shapes(n_inputs: int, hidden_units: tuple[int, ...]) -> tuple[tuple[int, int], ...]:
    sizes = zip((*hidden_units, 1), (n_inputs, *hidden_units), strict=True)
    return tuple((units, inputs + 1) for units, inputs in sizes)


def preimages(activation: Activation, y: Floats, scale: float) -> Floats:
    """`σ⁻¹(y)`, with targets at the edge of the range moved a little inside."""
    low, high = activation.range
    margin = RANGE_MARGIN * min(scale, high - low)
    inside = np.clip(y, np.nextafter(low + margin, high), np.nextafter(high - margin, low))
    return activation.inverse(inside)
