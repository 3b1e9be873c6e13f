"""A layer's deviations and their derivatives, laid out for many fast evaluations.

Parameters follow `Network.parameters`. Rows of data run along the last axis.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import ACTIVATIONS, Activation
from nonsmooth.solvers.nonconvex.smoothing import Rounded

_BLOCK = 2**18


class Forward(NamedTuple):
    parameters: Floats
    z: Floats
    units: Floats
    deviations: Floats


@dataclass(frozen=True, eq=False)
class Layer:
    activation: Activation
    inputs: Floats
    """Features × rows; the last feature is the constant that the biases multiply."""
    targets: Floats
    hidden: bool
    """If not, there is one unit, and its outer weight and the offset stay as they are."""
    rounded: Rounded | None = None
    """Stands in for an activation with kinks."""

    def forward(self, parameters: Floats) -> Forward:
        table = self.table(parameters)
        z = table[:, :-1] @ self.inputs
        units = (self.rounded or self.activation).value(z)
        return Forward(parameters, z, units, table[:, -1] @ units + (parameters[-1] - self.targets))

    def table(self, parameters: Floats) -> Floats:
        """A view with a row `(w, b, outer)` for each unit."""
        return parameters[:-1].reshape(-1, len(self.inputs) + 1)

    def restricted(self, rows: Ints) -> Self:
        return replace(self, inputs=self.inputs[:, rows], targets=self.targets[rows])

    @cached_property
    def row_products(self) -> Floats:
        return self.inputs.T @ self.inputs


class Tangent:
    """The Jacobian `J` and the second derivatives at one point, with `J` left implicit."""

    def __init__(self, layer: Layer, point: Forward) -> None:
        self.layer = layer
        self.parameters = point.parameters
        self._outer = layer.table(point.parameters)[:, -1:]
        self._first, self._second = _derivatives(layer.rounded or layer.activation, point)
        self._slopes = self._outer * self._first
        self._free = float(layer.hidden)
        self._units = point.units if layer.hidden else np.zeros_like(point.units)

    def push(self, step: Floats) -> Floats:
        """`J step`."""
        table = self.layer.table(step)
        inner: Floats = ((table[:, :-1].T @ self._slopes) * self.layer.inputs).sum(axis=0)
        return inner + table[:, -1] @ self._units + float(step[-1]) * self._free

    def pull(self, weights: Floats) -> Floats:
        """`Jᵀ weights`."""
        total = np.empty(len(self.parameters))
        table = self.layer.table(total)
        table[:, :-1] = self._slopes @ (self.layer.inputs * weights).T
        table[:, -1] = self._units @ weights
        total[-1] = self._free * weights.sum()
        return total

    def gram(self, weights: Floats) -> Floats:
        """`Jᵀ diag(weights) J`."""
        size, inputs, roots = len(self.parameters), self.layer.inputs, np.sqrt(weights)
        total = np.zeros((size, size))
        for rows in self._row_blocks():
            root = roots[rows]
            block = np.empty((size, len(root)))
            table = block[:-1].reshape(len(self._outer), -1, len(root))
            np.multiply(self._slopes[:, None, rows], inputs[:, rows] * root, out=table[:, :-1])
            np.multiply(self._units[:, rows], root, out=table[:, -1])
            block[-1] = self._free * root
            total += block @ block.T
        return total

    def kernel(self, reach: Floats) -> Floats:
        """`J diag(reach) Jᵀ`, for a `reach` that is the same on all of a unit's `w` and `b`."""
        roots = np.sqrt(self.layer.table(reach))
        inner, outer = self._slopes * roots[:, :1], self._units * roots[:, -1:]
        total: Floats = inner.T @ inner
        total *= self.layer.row_products
        total += outer.T @ outer
        total += self._free * reach[-1]
        return total

    def curvature(self, multipliers: Floats) -> Floats:
        """`Σ multipliers_i ∇² deviation_i`, which has one block for each unit."""
        inputs = self.layer.inputs
        units, width = len(self._outer), len(inputs) + 1
        total = np.zeros((len(self.parameters),) * 2)
        blocks = np.einsum("kikj->kij", total[:-1, :-1].reshape(units, width, units, width))
        weighted = inputs * multipliers
        bends = self._outer * self._second
        for rows in self._row_blocks():
            blocks[:, :-1, :-1] += (bends[:, None, rows] * weighted[:, rows]) @ inputs[:, rows].T
        blocks[:, -1, :-1] = blocks[:, :-1, -1] = self._free * (self._first @ weighted.T)
        return total

    def _row_blocks(self) -> list[slice]:
        size = len(self.parameters)
        stride = max(_BLOCK // size, size)
        return [slice(start, start + stride) for start in range(0, len(self.layer.targets), stride)]


def _derivatives(activation: Activation | Rounded, point: Forward) -> tuple[Floats, Floats]:
    # From the values these take a tenth of the time; only the far tails lose digits.
    units = point.units
    if activation is ACTIVATIONS["tanh"]:
        slopes = 1 - units * units
        return slopes, -2 * units * slopes
    if activation is ACTIVATIONS["sigmoid"]:
        slopes = units * (1 - units)
        return slopes, (1 - 2 * units) * slopes
    if activation is ACTIVATIONS["softplus"]:
        slopes = -np.expm1(-units)
        return slopes, (1 - slopes) * slopes
    return activation.derivative(point.z), activation.second_derivative(point.z)
