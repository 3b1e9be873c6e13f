"""A fit in well-scaled coordinates: its starts, and the way back to the data's own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nonsmooth.activations import ACTIVATIONS, Activation
from nonsmooth.arrays import Floats
from nonsmooth.network import Network
from nonsmooth.optimality.basis import Basis
from nonsmooth.solvers.hidden.layer import Layer

SLOPES = (0.3, 3.0)
"""The range of a new unit's slope along one input of unit variance."""
RIDGE = 1e-4
FAR_TARGET = 1e4


@dataclass(frozen=True, eq=False)
class Problem:
    """Orthogonal inputs, and deviations in units of `spread`."""

    layer: Layer
    basis: Basis
    X: Floats
    units: int
    centre: float
    spread: float
    gain: float
    """What the layer's inputs were multiplied by."""

    @classmethod
    def scaled(
        cls, X: Floats, y: Floats, basis: Basis, activation: Activation, units: int, *, robust: bool
    ) -> Self:
        """With `robust`, the most extreme tenth of the targets has no say in the scale."""
        bulk = np.clip(y, *np.quantile(y, [0.05, 0.95], method="nearest")) if robust else y
        bulk = bulk if np.ptp(bulk) > 0 else y
        centre, spread = float(bulk.mean()), _spread(bulk)
        # How far an outlier is does not move a Manhattan fit, but would swamp the loss's digits.
        y = np.clip(y, centre - FAR_TARGET * spread, centre + FAR_TARGET * spread)
        gain = 1.0
        if not units:
            centre, gain = 0.0, _spread(_preimages(activation, bulk, spread))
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

    def start(self, rng: np.random.Generator, *, first: bool) -> Floats:
        return self._hidden_start(rng) if self.units else self._single_start(rng, first)

    def _hidden_start(self, rng: np.random.Generator) -> Floats:
        """Units centred on random rows, and outer weights by ridge regression."""
        columns, rows = self.basis.columns, len(self.X)
        # Random in the columns as given, so that weak directions start with weak weights.
        ranges = np.ptp(self.X, axis=0)
        mixtures = rng.normal(size=(self.units, len(ranges))) / np.where(ranges > 0, ranges, np.inf)
        directions = mixtures @ self.X.T
        directions = (directions - directions[:, :1]) @ columns
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + np.finfo(float).tiny
        slopes = np.exp(rng.uniform(*np.log(SLOPES), size=(self.units, 1)))
        # The other built-in units bend over twice the distance that tanh does.
        stretch = 1 if self.layer.activation is ACTIVATIONS["tanh"] else 2
        weights = stretch * slopes * directions
        centres = columns[rng.choice(rows, self.units, replace=self.units > rows)]
        inner = np.column_stack([weights, -np.sum(weights * centres, axis=1)])

        values = np.vstack([self.layer.activation.value(inner @ self.layer.inputs), np.ones(rows)])
        normal = values @ values.T + RIDGE * rows * np.eye(self.units + 1)
        outer = np.linalg.solve(normal, values @ np.clip(self.layer.targets, -10, 10))
        return np.append(np.column_stack([inner, outer[:-1]]), outer[-1])

    def _single_start(self, rng: np.random.Generator, first: bool) -> Floats:
        """Least squares on the targets' preimages: of all rows first, then of a random few."""
        inputs = self.layer.inputs
        z = _preimages(self.layer.activation, self.layer.targets * self.spread, self.spread)
        if first:
            inner = inputs @ (z / self.gain) / (len(z) * self.gain)
        else:
            most = min(2 * len(inputs), max(len(z) - 1, len(inputs)))
            rows = rng.choice(len(z), rng.integers(len(inputs), most + 1), replace=False)
            inner = np.linalg.lstsq(inputs[:, rows].T, z[rows])[0]
        return np.append(inner, [1 / self.spread, 0.0])

    def sampled(self, rng: np.random.Generator, size: int) -> Self:
        rows = rng.choice(len(self.X), size, replace=False)
        basis = replace(self.basis, columns=self.basis.columns[rows])
        return replace(self, layer=self.layer.restricted(rows), basis=basis, X=self.X[rows])


def _spread(values: Floats) -> float:
    """The standard deviation, safe from overflow; for a constant, its size or 1."""
    extent = float(np.ptp(values))
    return extent * float(np.std(values / extent)) if extent else abs(float(values[0])) or 1.0


def _preimages(activation: Activation, y: Floats, spread: float) -> Floats:
    low, high = activation.range
    margin = 1e-3 * min(spread, high - low)
    inside = np.clip(y, np.nextafter(low + margin, high), np.nextafter(high - margin, low))
    return activation.inverse(inside)
