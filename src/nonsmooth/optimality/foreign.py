"""Networks from weights and scikit-learn models that were trained elsewhere."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation, get_activation
from nonsmooth.core.network import Network
from nonsmooth.errors import InputError


def read_problem(
    model: Any, X: ArrayLike, y: ArrayLike, activation: str | Activation | None
) -> tuple[list[Network], Floats, Floats]:
    """One network per output, the inputs, and the targets as rows × outputs."""
    inputs, targets = _table("X", X), _table("y", y)
    if len(inputs) != len(targets):
        raise InputError(f"X has {len(inputs)} rows and y has {len(targets)}. Give one per row.")
    networks = [_checked(network, inputs.shape[1]) for network in _networks(model, activation)]
    if len(networks) != targets.shape[1]:
        raise InputError(
            f"The model has {len(networks)} output(s) and y has {targets.shape[1]} column(s). "
            "Give one column per output."
        )
    if hasattr(model, "fit"):
        _refuse_other_formulas(model, networks, X if np.ndim(X) == 2 else inputs)
    return networks, inputs, targets


def _networks(model: Any, activation: str | Activation | None) -> list[Network]:
    if isinstance(model, Network):
        return [model]
    if isinstance(model, tuple | list):
        if model and all(isinstance(part, Network) for part in model):
            return list(model)
        if len(model) == 2:
            return _linear(model[0], model[1], get_activation(activation or "identity"))
        if len(model) == 4:
            if activation is None:
                raise InputError("Name the hidden units' `activation`, such as 'tanh'.")
            weights, biases, outer, offset = model
            outer, offset = _numbers("outer", outer), _numbers("offset", offset)
            return [Network(get_activation(activation), weights, biases, outer, offset)]
    if hasattr(model, "classes_"):
        raise InputError(f"{type(model).__name__} is a classifier. Pass a regressor, or weights.")
    if hasattr(model, "coefs_"):
        return _perceptron(model)
    if hasattr(model, "coef_") and hasattr(model, "intercept_"):
        return _linear(model.coef_, model.intercept_, get_activation("identity"))
    raise InputError(
        f"Cannot read weights from this {type(model).__name__}. Pass a fitted linear regressor or "
        "MLPRegressor, a Network, (coef, intercept) or (weights, biases, outer, offset). "
        "Of a pipeline, pass the last step and the transformed X."
    )


def _linear(coef: ArrayLike, intercept: ArrayLike, activation: Activation) -> list[Network]:
    rows = np.atleast_2d(_numbers("coef", coef))
    biases = _numbers("intercept", intercept).ravel()
    if len(biases) not in (1, len(rows)):
        raise InputError(f"coef has {len(rows)} row(s), so give as many intercepts, or one.")
    return [
        Network(activation, row[None], bias[None])
        for row, bias in zip(rows, np.broadcast_to(biases, len(rows)), strict=True)
    ]


def _perceptron(model: Any) -> list[Network]:
    if len(model.coefs_) != 2:
        raise InputError(
            f"This {type(model).__name__} has {len(model.coefs_) - 1} hidden layers. "
            "Only one can be checked: use hidden_layer_sizes=(n,)."
        )
    activation = get_activation("sigmoid" if model.activation == "logistic" else model.activation)
    (inner, outers), (biases, offsets) = model.coefs_, model.intercepts_
    return [
        Network(activation, inner.T, biases, outer, offset)
        for outer, offset in zip(outers.T, offsets, strict=True)
    ]


def _checked(network: Network, features: int) -> Network:
    biases = _numbers("biases", network.biases).ravel()
    weights = _numbers("weights", network.weights)
    outer = None if len(network.layers) == 1 else _numbers("outer", network.layers[-1].weights[0])
    offset = _numbers("offset", network.layers[-1].biases if outer is not None else 0.0)
    units = 1 if outer is None else len(outer)
    if weights.ndim < 2 and weights.size == units * features and 1 in (units, features):
        weights = weights.reshape(units, features)
    if weights.shape != (units, features) or len(biases) != units or offset.size != 1:
        raise InputError(
            f"With {units} unit(s) and {features} column(s) in X, give weights of shape "
            f"{(units, features)}, {units} bias(es) and one offset, not {weights.shape}, "
            f"{len(biases)} and {offset.size}."
        )
    return Network(get_activation(network.activation), weights, biases, outer, offset.item())


def _refuse_other_formulas(model: Any, networks: list[Network], X: ArrayLike) -> None:
    """A Poisson model, say, has the same attributes but passes them through a link."""
    theirs = _table("predict(X)", model.predict(X))
    ours = np.column_stack([network.predict(_table("X", X)) for network in networks])
    if np.abs(theirs - ours).max() > 1e-3 * np.abs(theirs).max():
        raise InputError(
            f"This {type(model).__name__} does not predict by its weights alone. "
            "Pass the weights, and its link as `activation`."
        )


def _table(name: str, values: ArrayLike) -> Floats:
    table = _numbers(name, values)
    if table.ndim not in (1, 2) or not table.size:
        raise InputError(f"{name} has shape {table.shape}. Give rows × columns, or one column.")
    return table.reshape(len(table), -1)


def _numbers(name: str, values: ArrayLike) -> Floats:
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
