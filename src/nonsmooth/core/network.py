"""The weights of a network with one output and at most one hidden layer."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation


@dataclass(frozen=True, eq=False)
class Network:
    """`σ(w·x + b)` when `outer` is None, else `Σ_k outer_k σ(w_k·x + b_k) + offset`."""

    activation: Activation
    weights: Floats
    """Units × features; one row when there is no hidden layer."""
    biases: Floats
    outer: Floats | None = None
    offset: float = 0.0

    def preactivations(self, X: Floats) -> Floats:
        """Rows × units."""
        return X @ self.weights.T + self.biases

    def output(self, z: Floats) -> Floats:
        """The predictions, from the preactivations `z`."""
        units = self.activation.value(z)
        return units[:, 0] if self.outer is None else units @ self.outer + self.offset

    def predict(self, X: Floats) -> Floats:
        return self.output(self.preactivations(X))

    @property
    def parameters(self) -> Floats:
        """One vector: `(w, b)`, or `(w_k, b_k, outer_k)` for each unit and then `offset`."""
        if self.outer is None:
            return np.append(self.weights, self.biases)
        return np.append(np.column_stack([self.weights, self.biases, self.outer]), self.offset)

    def with_parameters(self, parameters: Floats) -> Self:
        """As many units and the same activation, with a vector laid out like `parameters`."""
        if self.outer is None:
            return type(self)(self.activation, parameters[None, :-1], parameters[-1:])
        units = parameters[:-1].reshape(len(self.outer), -1)
        return type(self)(
            self.activation, units[:, :-2], units[:, -2], units[:, -1], float(parameters[-1])
        )

    def slopes(self, z: Floats) -> Floats:
        """Rows × units: the derivative of the prediction in each preactivation."""
        slopes = self.activation.derivative(z)
        return slopes if self.outer is None else slopes * self.outer

    def jacobian(self, X: Floats, z: Floats | None = None) -> Floats:
        """Rows × parameters: the gradient of each prediction.

        Given the preactivations `z`, `X` may hold the rows in any other linear coordinates;
        the gradients then refer to weights in those coordinates.
        """
        z = self.preactivations(X) if z is None else z
        slopes = self.slopes(z)
        if self.outer is None:
            return np.column_stack([slopes * X, slopes])
        (rows, units), width = z.shape, X.shape[1] + 2
        transposed = np.empty((units * width + 1, rows))
        blocks = transposed[:-1].reshape(units, width, rows)
        np.multiply(slopes.T[:, None], X.T, out=blocks[:, :-2])
        blocks[:, -2] = slopes.T
        blocks[:, -1] = self.activation.value(z).T
        transposed[-1] = 1.0
        return transposed.T
