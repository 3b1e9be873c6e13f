"""Networks from weights, and from models that were trained elsewhere."""

from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import IDENTITY, Activation, get_activation
from nonsmooth.core.limits import Limits
from nonsmooth.core.losses import UNIFORM, Loss, ManhattanLoss
from nonsmooth.core.matrices import finite
from nonsmooth.core.network import Layer, Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.weights import WEIGHT_NAMES, checked_weights
from nonsmooth.errors import InputError
from nonsmooth.optimality import pytorch

_SAME_PREDICTIONS = 1e-7
"""Of the predictions' range: what another formula for the same function may change. PyTorch's
Softplus, for one, is linear from 20 on, and so is off by up to 2e-9."""
_ROUNDING_MARGIN = 10
"""The factor on an estimated rounding error, up to which two predictions are the same."""
_PENALTIES = ("alpha", "alpha_", "C")


@dataclass(frozen=True, eq=False)
class ForeignModel:
    networks: list[Network]
    loss: Loss = UNIFORM
    fit_intercept: bool = True
    alpha: float = 0.0
    positive: bool = False
    unbiased: tuple[int, ...] = ()
    """The hidden layers that have no biases."""
    notes: tuple[str, ...] = ()
    estimator: Any = None
    """Its predictions must be those of the networks."""

    def problems(
        self, X: ArrayLike, y: ArrayLike, weights: Any = None
    ) -> list[tuple[Network, Problem]]:
        """One for each output."""
        inputs, targets = _inputs(X), _table("y", y)
        if inputs.shape[0] != len(targets):
            raise InputError(
                f"X has {inputs.shape[0]} rows and y has {len(targets)}. Give one per row."
            )
        networks = [_checked(network, inputs.shape[1]) for network in self.networks]
        if len(networks) != targets.shape[1]:
            raise InputError(
                f"The model has {len(networks)} output(s) and y has {targets.shape[1]} column(s). "
                "Give one column per output."
            )
        if self.estimator is not None:
            _refuse_other_formulas(self.estimator, networks, X, inputs)
        losses = [self.loss] * len(networks)
        if weights is not None:
            table = checked_weights(weights, WEIGHT_NAMES[self.loss.name], *targets.shape)
            losses = [replace(self.loss, weights=row) for row in table]
        bounds = Limits.of((0, None), inputs.shape[1]) if self.positive else None
        posed = partial(Problem, fit_intercept=self.fit_intercept, alpha=self.alpha, bounds=bounds)
        return [
            (each, posed(inputs, y, loss, each.activation))
            for each, y, loss in zip(networks, targets.T, losses, strict=True)
        ]


def read_model(model: Any, activation: str | Activation | None, loss: Loss | None) -> ForeignModel:
    """`loss` is the one that the user asked for, if any."""
    if isinstance(model, Network):
        return ForeignModel([model])
    if isinstance(model, tuple | list):
        if model and all(isinstance(part, Network) for part in model):
            return ForeignModel(list(model))
        if len(model) == 2:
            return _linear(model[0], model[1], get_activation(activation or IDENTITY))
        if len(model) == 4:
            if activation is None:
                raise InputError("Name the hidden units' `activation`, such as 'tanh'.")
            weights, biases, outer, offset = model
            outer, offset = _numbers("outer", outer), _numbers("offset", offset)
            network = Network(get_activation(activation), weights, biases, outer, offset)
            return ForeignModel([network])
    if pytorch.is_module(model):
        layers, unbiased = pytorch.read_layers(model)
        hidden = tuple(depth for depth in unbiased if depth < len(layers) - 1)
        return replace(
            _of_layers(layers), fit_intercept=hidden == unbiased, unbiased=hidden, estimator=model
        )
    if hasattr(model, "classes_"):
        raise InputError(f"{type(model).__name__} is a classifier. Pass a regressor, or weights.")
    if hasattr(model, "coefs_"):
        return _as_trained(model, _perceptron(model), loss)
    if hasattr(model, "coef_") and hasattr(model, "intercept_"):
        return _as_trained(model, _linear(model.coef_, model.intercept_, IDENTITY), loss)
    raise InputError(
        f"Cannot read weights from this {type(model).__name__}. Pass a fitted linear regressor or "
        "MLPRegressor, a PyTorch Sequential, a Network, (coef, intercept) or "
        "(weights, biases, outer, offset). Of a pipeline, pass the last step and the transformed X."
    )


def _as_trained(estimator: Any, read: ForeignModel, loss: Loss | None) -> ForeignModel:
    """Heed the settings that make a scikit-learn estimator another model, or note them."""
    name = type(estimator).__name__
    settings = ((key, getattr(estimator, key, None)) for key in _PENALTIES)
    penalties = [f"{key}={value:g}" for key, value in settings if isinstance(value, Real) and value]
    quantile = getattr(estimator, "quantile", None)
    if quantile is not None and loss is not UNIFORM:
        read = replace(
            read, loss=ManhattanLoss(None, float(quantile)), alpha=float(estimator.alpha)
        )
        penalties = []
    notes = [f"{name}'s penalty, {each}, is not part of this objective." for each in penalties]
    return replace(
        read,
        positive=bool(getattr(estimator, "positive", False)),
        fit_intercept=bool(getattr(estimator, "fit_intercept", True)),
        notes=(*read.notes, *notes),
        estimator=estimator if hasattr(estimator, "predict") else None,
    )


def _linear(coef: ArrayLike, intercept: ArrayLike, activation: Activation) -> ForeignModel:
    rows = np.atleast_2d(_numbers("coef", coef))
    biases = _numbers("intercept", intercept).ravel()
    if len(biases) not in (1, len(rows)):
        raise InputError(f"coef has {len(rows)} row(s), so give as many intercepts, or one.")
    return _of_layers([Layer(activation, rows, np.broadcast_to(biases, len(rows)))])


def _perceptron(model: Any) -> ForeignModel:
    activation = get_activation("sigmoid" if model.activation == "logistic" else model.activation)
    activations = [activation] * (len(model.coefs_) - 1) + [IDENTITY]
    layers = zip(activations, model.coefs_, model.intercepts_, strict=True)
    return _of_layers([Layer(each, weights.T, biases) for each, weights, biases in layers])


def _of_layers(layers: list[Layer]) -> ForeignModel:
    """One network for each unit of the last layer."""
    *hidden, last = layers
    networks = [
        Network.of_layers(
            [*hidden, Layer(last.activation, last.weights[[unit]], last.biases[[unit]])]
        )
        for unit in range(len(last.weights))
    ]
    shared = "The outputs share hidden layers, but each is judged as if it had its own."
    return ForeignModel(networks, notes=(shared,) if hidden and len(networks) > 1 else ())


def _checked(network: Network, inputs: int) -> Network:
    """The given weights as arrays of doubles, in shapes that fit together."""
    layers = []
    for depth, layer in enumerate(network.layers):
        weights, biases = _numbers("weights", layer.weights), _numbers("biases", layer.biases)
        after = network.layers[depth + 1 : depth + 2]
        units = np.shape(after[0].weights)[-1] if after else 1
        if weights.ndim < 2 and weights.size == units * inputs and 1 in (units, inputs):
            weights = weights.reshape(units, inputs)
        if weights.shape != (units, inputs) or biases.size != units:
            raise InputError(
                f"Layer {depth} has {units} unit(s) and {inputs} input(s), so give it weights of "
                f"shape {(units, inputs)} and {units} bias(es), not {weights.shape} and "
                f"{biases.size}."
            )
        layers.append(Layer(get_activation(layer.activation), weights, biases.ravel()))
        inputs = units
    return Network.of_layers(layers)


def _refuse_other_formulas(
    model: Any, networks: list[Network], X: ArrayLike, inputs: Floats
) -> None:
    """Run the model, which may do more than its weights tell.

    A Poisson model has a linear one's attributes but passes them through a link, and a PyTorch
    module may have hooks. `X` is as the user gave it, and `inputs` the same as doubles.
    """
    if pytorch.is_module(model):
        theirs, epsilon = pytorch.run(model, inputs)
        remedy = "Remove its hooks and its pruning, and leave Softplus its default threshold."
    else:
        predicted = np.asarray(model.predict(X if np.ndim(X) == 2 else inputs))
        theirs = _table("predict(X)", predicted)
        epsilon = float(np.finfo(np.float32 if predicted.dtype == np.float32 else float).eps)
        remedy = "Pass the weights, and its link as `activation`."
    if theirs.shape[1] != len(networks) or not all(
        _predicts(network, inputs, column, epsilon)
        for network, column in zip(networks, theirs.T, strict=True)
    ):
        raise InputError(
            f"This {type(model).__name__} does not predict by its weights alone. {remedy}"
        )


def _predicts(network: Network, X: Floats, predictions: Floats, epsilon: float) -> bool:
    """Whether these are the network's predictions, if computed with this machine epsilon.

    A unit's sum `W h + b` is rounded by about `ε (|W| |h| + |b|)`. It also inherits its inputs'
    errors, which are independent and so add in squares. No activation here enlarges them much.
    """
    values, errors = X, None
    for layer in network.layers:
        sizes = abs(values) @ np.abs(layer.weights).T + np.abs(layer.biases)
        inherited = 0.0 if errors is None else np.sqrt(errors**2 @ layer.weights.T**2)
        values = layer.activation.value(layer.preactivations(values))
        errors = np.hypot(inherited, epsilon * (sizes + np.abs(values)))
    assert errors is not None
    allowed = _ROUNDING_MARGIN * errors + _SAME_PREDICTIONS * np.ptp(values)
    return bool((np.abs(predictions[:, None] - values) <= allowed).all())


def _inputs(X: Any) -> Floats:
    if hasattr(X, "tocsr") and X.ndim == 2 and all(X.shape) and X.dtype.kind != "c":
        return finite(X, "X")
    return _table("X", X)


def _table(name: str, values: ArrayLike) -> Floats:
    table = _numbers(name, values)
    if table.ndim not in (1, 2) or not table.size:
        raise InputError(f"{name} has shape {table.shape}. Give rows × columns, or one column.")
    return table.reshape(len(table), -1)


def _numbers(name: str, values: ArrayLike) -> Floats:
    values = pytorch.to_array(values)
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex")
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a dense array of real numbers: {error}") from error
    if not np.isfinite(numbers).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(numbers)))[0].tolist()
        raise InputError(f"{name}{place} is NaN or infinite. Remove or replace it.")
    return numbers
