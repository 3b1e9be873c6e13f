"""A feed-forward network of dense layers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import IDENTITY, Activation
from nonsmooth.core.derivatives import Derivatives, ForwardPass, split_into_tables
from nonsmooth.core.pytorch import to_sequential


@dataclass(frozen=True, eq=False)
class Layer:
    """`σ(W x + b)`."""

    activation: Activation
    weights: Floats
    """Units × inputs."""
    biases: Floats

    @property
    def table(self) -> Floats:
        """A row `(w, b)` for each unit."""
        return np.column_stack([self.weights, self.biases])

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

    @classmethod
    def of_tables(cls, activations: Iterable[Activation], tables: Iterable[Floats]) -> Self:
        pairs = zip(activations, tables, strict=True)
        return cls.of_layers(Layer(each, table[:, :-1], table[:, -1]) for each, table in pairs)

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
    def activations(self) -> tuple[Activation, ...]:
        return tuple(layer.activation for layer in self.layers)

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
        return np.concatenate([layer.table.ravel() for layer in self.layers])

    def with_parameters(self, parameters: Floats) -> Self:
        """The same units, from a vector laid out like `parameters`; its length sets the inputs."""
        later = [(len(layer.biases), layer.weights.shape[1] + 1) for layer in self.layers[1:]]
        first = len(parameters) - sum(units * width for units, width in later)
        shapes = [(len(self.biases), first // len(self.biases)), *later]
        return self.of_tables(self.activations, split_into_tables(parameters, shapes))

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

    def output(self, z: Floats) -> Floats:
        """The predictions, from the first layer's preactivations `z`."""
        return self.forward(z)[1][-1][:, 0]

    def outputs(self, X: Floats) -> Floats:
        """Rows × units of the last layer."""
        return self.forward(self.preactivations(X))[1][-1]

    def predict(self, X: Floats) -> Floats:
        return self.outputs(X)[:, 0]

    def to_torch(self) -> Any:
        """A `torch.nn.Sequential` in double precision, which takes the same raw inputs."""
        return to_sequential(self.layers)

    def derivatives(
        self,
        X: Floats,
        z: Floats | None = None,
        seed: Floats | float = 1.0,
        slopes: Sequence[Floats] | None = None,
    ) -> Derivatives:
        """Of `Σ_o seed_io output_io` at each row `i`. `slopes`, rows × units, replace `σ′(z)`.

        Given the first layer's preactivations `z`, `X` may hold the rows in any other linear
        coordinates; the derivatives then refer to weights in those coordinates.
        """
        tables = [layer.table for layer in self.layers]
        inputs = np.vstack([X.T, np.ones(len(X))])
        functions = [activation.value for activation in self.activations]
        forward = ForwardPass(functions, tables, inputs, None if z is None else z.T)
        if slopes is None:
            layers = zip(self.activations, forward.z, strict=True)
            slopes = [activation.derivative(at.T) for activation, at in layers]
        return Derivatives(forward, [layer.T for layer in slopes], np.transpose(seed))

    def slopes(self, z: Floats) -> Floats:
        """Rows × units: the derivative of the prediction in each of the first layer's `z`."""
        return self.derivatives(z[:, :0], z).deltas[0].T

    def jacobian(self, X: Floats, z: Floats | None = None) -> Floats:
        """Rows × parameters: the gradient of each prediction. `z` is as in `derivatives`."""
        return self.derivatives(X, z).jacobian()

    def gradient(self, X: Floats, weights: Floats, z: Floats | None = None) -> Floats:
        """Of `Σ weights ∘ outputs(X)`, laid out like `parameters`; `z` saves a product."""
        # Without the first layer's inputs, since padding wide rows would cost more than the rest.
        z = self.preactivations(X) if z is None else z
        derivatives = self.derivatives(X[:, :0], z, weights)
        biases, later = np.split(derivatives.gradient(), [len(self.biases)])
        return np.append(np.column_stack([derivatives.deltas[0] @ X, biases]), later)
