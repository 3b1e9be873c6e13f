"""A fit in well-scaled coordinates, and the way back to the data's own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.core.network import Network
from nonsmooth.solvers.linear.centred_basis import CentredBasis
from nonsmooth.solvers.nonconvex.layer import Layer

FAR_TARGET = 1e4


@dataclass(frozen=True, eq=False)
class ScaledProblem:
    """Orthogonal inputs, and deviations in units of `spread`."""

    layer: Layer
    basis: CentredBasis
    X: Floats
    units: int
    centre: float
    spread: float
    gain: float
    """What the layer's inputs were multiplied by."""

    @classmethod
    def scaled(
        cls,
        X: Floats,
        y: Floats,
        basis: CentredBasis,
        activation: Activation,
        units: int,
        *,
        robust: bool,
    ) -> Self:
        """With `robust`, the most extreme tenth of the targets has no say in the scale."""
        bulk = np.clip(y, *np.quantile(y, [0.05, 0.95], method="nearest")) if robust else y
        bulk = bulk if np.ptp(bulk) > 0 else y
        centre, spread = float(bulk.mean()), _spread(bulk)
        # How far an outlier is does not move a Manhattan fit, but would swamp the loss's digits.
        y = np.clip(y, centre - FAR_TARGET * spread, centre + FAR_TARGET * spread)
        gain = 1.0
        if not units:
            centre, gain = 0.0, _spread(preimages(activation, bulk, spread))
        inputs = gain * np.vstack([basis.columns.T, np.ones(len(y))])
        layer = Layer(activation, inputs, (y - centre) / spread, hidden=units > 0)
        return cls(layer, basis, X, units, centre, spread, gain)

    def network(self, parameters: Floats) -> Network:
        table = self.layer.table(parameters)
        inner = self.gain * table[:, :-1]
        weights, biases = self.basis.to_inputs(inner[:, :-1], inner[:, -1])
        if not self.units:
            return Network(self.layer.activation, weights, biases)
        offset = self.centre + self.spread * float(parameters[-1])
        return Network(self.layer.activation, weights, biases, self.spread * table[:, -1], offset)

    def sampled(self, rng: np.random.Generator, size: int) -> Self:
        rows = rng.choice(len(self.X), size, replace=False)
        return replace(self, layer=self.layer.restricted(rows), X=self.X[rows])


def _spread(values: Floats) -> float:
    """The standard deviation, safe from overflow; for a constant, its size or 1."""
    extent = float(np.ptp(values))
    return extent * float(np.std(values / extent)) if extent else abs(float(values[0])) or 1.0


def preimages(activation: Activation, y: Floats, spread: float) -> Floats:
    """`σ⁻¹(y)`, with targets at the edge of the range moved a little inside."""
    low, high = activation.range
    margin = 1e-3 * min(spread, high - low)
    inside = np.clip(y, np.nextafter(low + margin, high), np.nextafter(high - margin, low))
    return activation.inverse(inside)
