"""A feed-forward network of dense layers: what every fit returns, a linear one included.

Layer by layer, the *preactivations* are `z = W a + b` and the next inputs are `a = σ(z)`. A model
without hidden layers is a network of one layer with one unit. `derivatives` has the calculus.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import ACTIVATIONS, IDENTITY, Activation
from nonsmooth.core.derivatives import Derivatives, ForwardPass, split_into_tables
from nonsmooth.errors import InputError

_SOFTPLUS_IS_LINEAR = 40.0
"""Past this input, softplus equals z in double precision. PyTorch's default of 20 suits single."""
_TORCH_MODULES: dict[str, tuple[str, dict[str, float]]] = {
    "relu": ("ReLU", {}),
    "sigmoid": ("Sigmoid", {}),
    "softplus": ("Softplus", {"threshold": _SOFTPLUS_IS_LINEAR}),
    "tanh": ("Tanh", {}),
}
"""Each activation's class in `torch.nn`, and its arguments."""


@dataclass(frozen=True, eq=False)
class Layer:
    """One layer, `σ(W x + b)`.

    Attributes
    ----------
    activation : Activation
    weights : ndarray of shape (n_units, n_inputs)
    biases : ndarray of shape (n_units,)

    Examples
    --------
    >>> from nonsmooth import UniformRegressor
    >>> (layer,) = UniformRegressor().fit([[0], [1]], [1, 3]).networks_[0].layers
    >>> layer.activation.name, layer.weights.round(6), layer.biases.round(6)
    ('identity', array([[2.]]), array([1.]))
    """

    activation: Activation
    weights: Floats
    biases: Floats

    @property
    def table(self) -> Floats:
        """The weights and biases as one matrix, with a row `(w, b)` for each unit."""
        return np.column_stack([self.weights, self.biases])

    def preactivations(self, inputs: Floats) -> Floats:
        """`W x + b` for each row `x` of `inputs`, as rows × units."""
        return inputs @ self.weights.T + self.biases


class Network:
    """A fitted model's weights, for the inputs as given.

    The constructor builds `σ(w·x + b)`, or with `outer`, `Σ_k outer_k σ(w_k·x + b_k) + offset`.
    `Network.of_layers` builds any other.

    Parameters
    ----------
    activation : Activation
        `σ`, of the first layer.
    weights : ndarray of shape (n_units, n_features)
    biases : ndarray of shape (n_units,)
    outer : ndarray of shape (n_units,), optional
        The weights of a linear output, which make the first layer a hidden one.
    offset : float, default=0
        That output's bias.

    Attributes
    ----------
    layers : tuple of Layer
        Each has `activation`, `weights` (units × inputs) and `biases`.

    Examples
    --------
    Two ReLU units make the absolute value.

    >>> import numpy as np
    >>> from nonsmooth import Network
    >>> from nonsmooth.core.activations import ACTIVATIONS
    >>> network = Network(ACTIVATIONS["relu"], np.array([[1.0], [-1.0]]), np.zeros(2), np.ones(2))
    >>> network
    Network(1 → 2 → 1, relu)
    >>> network.predict(np.array([[-3.0], [2.0]]))
    array([3., 2.])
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
        """Build a network of any depth.

        Parameters
        ----------
        layers : iterable of Layer
            From the inputs to the output.

        Returns
        -------
        Network
        """
        network = cls.__new__(cls)
        network.layers = tuple(layers)
        return network

    @classmethod
    def of_tables(cls, activations: Iterable[Activation], tables: Iterable[Floats]) -> Self:
        """The network of each layer's activation and table, which has a row `(w, b)` a unit."""
        pairs = zip(activations, tables, strict=True)
        return cls.of_layers(Layer(each, table[:, :-1], table[:, -1]) for each, table in pairs)

    def __repr__(self) -> str:
        sizes = [self.weights.shape[1], *(len(layer.biases) for layer in self.layers)]
        return f"Network({' → '.join(map(str, sizes))}, {self.activation.name})"

    @property
    def hidden_units(self) -> tuple[int, ...]:
        """The number of units in each hidden layer."""
        return tuple(len(layer.biases) for layer in self.layers[:-1])

    @property
    def activation(self) -> Activation:
        """The first layer's activation."""
        return self.layers[0].activation

    @property
    def activations(self) -> tuple[Activation, ...]:
        """Each layer's activation."""
        return tuple(layer.activation for layer in self.layers)

    @property
    def weights(self) -> Floats:
        """The first layer's weights, units × inputs."""
        return self.layers[0].weights

    @property
    def biases(self) -> Floats:
        """The first layer's biases."""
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
        """A network of the same layers, with other `parameters`.

        The vector's length decides how many inputs the first layer takes.
        """
        later = [(len(layer.biases), layer.weights.shape[1] + 1) for layer in self.layers[1:]]
        first = len(parameters) - sum(units * width for units, width in later)
        shapes = [(len(self.biases), first // len(self.biases)), *later]
        return self.of_tables(self.activations, split_into_tables(parameters, shapes))

    def preactivations(self, X: Floats) -> Floats:
        """The first layer's `W x + b` for each row of `X`, as rows × units."""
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
        """The last layer's values for each row of `X`, as rows × units."""
        return self.forward(self.preactivations(X))[1][-1]

    def predict(self, X: Floats) -> Floats:
        """The first output.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self.outputs(X)[:, 0]

    def to_torch(self) -> Any:
        """The same function as a PyTorch module. Only this method needs PyTorch.

        Returns
        -------
        torch.nn.Sequential
            In double precision. It takes the same raw inputs, and returns rows × outputs.
        """
        return _to_sequential(self.layers)

    def derivatives(
        self,
        X: Floats,
        z: Floats | None = None,
        seed: Floats | float = 1.0,
        slopes: Sequence[Floats] | None = None,
    ) -> Derivatives:
        """Back-propagate `f_i = Σ_o seed_io output_io`, a weighted sum of each row `i`'s outputs.

        `slopes`, rows × units for each layer, replace `σ′(z)`: a row on a kink has a choice.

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
        """The prediction's derivative in the first layer's preactivations `z`, as rows × units."""
        # Given z, no inputs are needed, so a matrix without columns stands for them.
        return self.derivatives(z[:, :0], z).deltas[0].T

    def jacobian(self, X: Floats, z: Floats | None = None) -> Floats:
        """The gradient of each prediction, as rows × parameters. `z` is as in `derivatives`."""
        return self.derivatives(X, z).jacobian()

    def gradient(self, X: Floats, weights: Floats, z: Floats | None = None) -> Floats:
        """The gradient of `Σ_io weights_io outputs(X)_io`, in the order of `parameters`.

        A caller that has the first layer's preactivations may pass them as `z`.
        """
        # The first layer's weights are done apart, as δ X: to append a 1 to wide rows would cost
        # more than all the rest.
        z = self.preactivations(X) if z is None else z
        derivatives = self.derivatives(X[:, :0], z, weights)
        biases, later = np.split(derivatives.gradient(), [len(self.biases)])
        return np.append(np.column_stack([derivatives.deltas[0] @ X, biases]), later)


def _to_sequential(layers: Iterable[Layer]) -> Any:
    # PyTorch is optional, and slow to import.
    try:
        import torch
    except ImportError as error:
        raise ImportError("to_torch needs PyTorch: pip install 'nonsmooth[torch]'.") from error

    modules: list[Any] = []
    for layer in layers:
        # Initialising it would draw from the caller's random numbers.
        linear = torch.nn.utils.skip_init(torch.nn.Linear, *layer.weights.shape[::-1]).double()
        state = {"weight": layer.weights, "bias": layer.biases}
        linear.load_state_dict({name: torch.tensor(each.copy()) for name, each in state.items()})
        modules.append(linear)
        if not layer.activation.is_identity:
            name, options = _torch_module(layer.activation)
            modules.append(getattr(torch.nn, name)(**options))
    return torch.nn.Sequential(*modules)


def _torch_module(activation: Activation) -> tuple[str, dict[str, float]]:
    if activation.slope is not None:
        return "LeakyReLU", {"negative_slope": activation.slope}
    for name, module in _TORCH_MODULES.items():
        if ACTIVATIONS[name].value is activation.value:
            return module
    raise InputError(
        f"PyTorch has no module for the activation {activation.name!r}. "
        "Build the Sequential yourself, from the network's `layers`."
    )
