"""A feed-forward network of dense layers, and its derivatives by back-propagation."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import IDENTITY, Activation


@dataclass(frozen=True, eq=False)
class Layer:
    """`σ(W x + b)`."""

    activation: Activation
    weights: Floats
    """Units × inputs."""
    biases: Floats

    def preactivations(self, inputs: Floats) -> Floats:
        """Rows × units."""
        return inputs @ self.weights.T + self.biases


class Network:
    """`σ(w·x + b)`, or with `outer`, `Σ_k outer_k σ(w_k·x + b_k) + offset`.

    `Network.of_layers` builds any other.
    """

    layers: tuple[Layer, ...]

    def __init__(
        self,
        activation: Activation,
        weights: Floats,
        biases: Floats,
        outer: Floats | None = None,
        offset: float | Floats = 0.0,
    ) -> None:
        self.layers = (Layer(activation, weights, biases),)
        if outer is not None:
            self.layers += (Layer(IDENTITY, np.reshape(outer, (1, -1)), np.ravel(offset)),)

    @classmethod
    def of_layers(cls, layers: Iterable[Layer]) -> Self:
        network = cls.__new__(cls)
        network.layers = tuple(layers)
        return network

    def __repr__(self) -> str:
        sizes = [self.weights.shape[1], *(len(layer.biases) for layer in self.layers)]
        return f"Network({' → '.join(map(str, sizes))}, {self.activation.name})"

    @property
    def hidden_units(self) -> tuple[int, ...]:
        return tuple(len(layer.biases) for layer in self.layers[:-1])

    @property
    def activation(self) -> Activation:
        """Of the first layer, as are `weights` and `biases`."""
        return self.layers[0].activation

    @property
    def weights(self) -> Floats:
        return self.layers[0].weights

    @property
    def biases(self) -> Floats:
        return self.layers[0].biases

    @property
    def outer(self) -> Floats | None:
        """The output's weights on the last hidden layer, if there is one."""
        return self.layers[-1].weights[0] if self.hidden_units else None

    @property
    def offset(self) -> float:
        """The output's bias after a hidden layer."""
        return float(self.layers[-1].biases[0]) if self.hidden_units else 0.0

    @property
    def parameters(self) -> Floats:
        """One vector: `(w, b)` of each unit, layer by layer."""
        tables = (np.column_stack([layer.weights, layer.biases]) for layer in self.layers)
        return np.concatenate([table.ravel() for table in tables])

    def with_parameters(self, parameters: Floats) -> Self:
        """The same units, from a vector laid out like `parameters`; its length sets the inputs."""
        layers, end = [], len(parameters)
        for layer in self.layers[:0:-1]:
            size = layer.weights.size + layer.biases.size
            layers.append(_with_parameters(layer, parameters[end - size : end]))
            end -= size
        return self.of_layers([_with_parameters(self.layers[0], parameters[:end]), *layers[::-1]])

    def preactivations(self, X: Floats) -> Floats:
        """Rows × units of the first layer."""
        return self.layers[0].preactivations(X)

    def forward(self, z: Floats) -> tuple[list[Floats], list[Floats]]:
        """Every layer's preactivations and values, from the first one's preactivations `z`."""
        preactivations, values = [z], [self.activation.value(z)]
        for layer in self.layers[1:]:
            preactivations.append(layer.preactivations(values[-1]))
            values.append(layer.activation.value(preactivations[-1]))
        return preactivations, values

    def backward(self, preactivations: list[Floats], weights: Floats | float = 1.0) -> list[Floats]:
        """For each layer, rows × units: the derivative of `weights · outputs` in its `z`."""
        deltas = [weights * self.layers[-1].activation.derivative(preactivations[-1])]
        for depth in range(len(self.layers) - 1, 0, -1):
            # δ_(l−1) = (δ_l W_l) ∘ σ′(z_(l−1))
            slopes = self.layers[depth - 1].activation.derivative(preactivations[depth - 1])
            deltas.append(deltas[-1] @ self.layers[depth].weights * slopes)
        return deltas[::-1]

    def output(self, z: Floats) -> Floats:
        """The predictions, from the first layer's preactivations `z`."""
        return self.forward(z)[1][-1][:, 0]

    def predict(self, X: Floats) -> Floats:
        return self.output(self.preactivations(X))

    def slopes(self, z: Floats) -> Floats:
        """Rows × units: the derivative of the prediction in each of the first layer's `z`."""
        return self.backward(self.forward(z)[0])[0]

    def jacobian(self, X: Floats, z: Floats | None = None) -> Floats:
        """Rows × parameters: the gradient of each prediction.

        Given the preactivations `z`, `X` may hold the rows in any other linear coordinates;
        the gradients then refer to weights in those coordinates.
        """
        preactivations, values = self.forward(self.preactivations(X) if z is None else z)
        blocks = []
        for deltas, inputs in zip(self.backward(preactivations), [X, *values[:-1]], strict=True):
            padded = np.column_stack([inputs, np.ones(len(X))])
            block = deltas[:, :, None] * padded[:, None, :]
            blocks.append(block.reshape(len(X), deltas.shape[1] * padded.shape[1]))
        return np.hstack(blocks)


def _with_parameters(layer: Layer, parameters: Floats) -> Layer:
    table = parameters.reshape(len(layer.biases), -1)
    return Layer(layer.activation, table[:, :-1], table[:, -1])
