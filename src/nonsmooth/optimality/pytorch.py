"""Layers from a PyTorch `Sequential`. Whoever has one has imported PyTorch, so we never do."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import ACTIVATIONS, IDENTITY, Activation, leaky_relu
from nonsmooth.core.network import Layer
from nonsmooth.errors import InputError

_PLAIN = {"Tanh": "tanh", "Sigmoid": "sigmoid", "ReLU": "relu"}
_NO_EFFECT = ("Identity", "Dropout", "Flatten")
"""The layers that change nothing in rows of numbers, when predicting."""
_ENTRIES_AT_ONCE = 2**22
"""The entries of `X` that a module is run on at once: 32 MB, even if they were sparse."""


def is_module(model: Any) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def to_array(values: Any) -> Any:
    """A tensor as an array, and anything else as it is."""
    if "torch" not in sys.modules or not isinstance(values, sys.modules["torch"].Tensor):
        return values
    tensor = values.detach().cpu()
    return (tensor if tensor.is_complex() else tensor.double()).numpy()


def read_layers(model: Any) -> tuple[list[Layer], tuple[int, ...]]:
    """The layers, and the numbers of those without biases."""
    layers: list[Layer] = []
    unbiased, seen = [], set()
    for module in _leaves(model):
        if _is(module, "Linear"):
            if id(module.weight) in seen:
                raise InputError("Two layers share their weights, which the check does not cover.")
            seen.add(id(module.weight))
            weights = to_array(module.weight)
            if module.bias is None:
                unbiased.append(len(layers))
            biases = np.zeros(len(weights)) if module.bias is None else to_array(module.bias)
            layers.append(Layer(IDENTITY, weights, biases))
        elif not _is(module, *_NO_EFFECT):
            activation = _activation(module)
            if not layers or not layers[-1].activation.is_identity:
                raise InputError(f"{module} does not follow a Linear layer. Put one before it.")
            layers[-1] = replace(layers[-1], activation=activation)
    if not layers:
        raise InputError("This Sequential has no Linear layer, so there is nothing to check.")
    return layers, tuple(unbiased)


def run(model: Any, X: Floats) -> tuple[Floats, float]:
    """What the module predicts, rows × outputs, and the machine epsilon that it works with.

    Hooks and pruning change the outputs but not the layers, so only running it shows them.
    """
    torch = sys.modules["torch"]
    weight = next(model.parameters())
    modes = [(module, module.training) for module in model.modules()]
    size, batches = max(_ENTRIES_AT_ONCE // X.shape[1], 1), []
    try:
        model.eval()
        for start in range(0, X.shape[0], size):
            rows: Any = X[start : start + size]
            rows = rows.copy() if isinstance(rows, np.ndarray) else rows.toarray()
            with torch.no_grad():
                outputs = model(torch.from_numpy(rows).to(weight))
            batches.append(np.reshape(to_array(outputs), (len(rows), -1)))
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"This {type(model).__name__} fails on the rows of X: {error}") from error
    finally:
        for module, training in modes:
            module.training = training
    return np.vstack(batches), torch.finfo(weight.dtype).eps


def _is(module: Any, *names: str) -> bool:
    """Not a subclass, which may compute anything."""
    return any(type(module) is getattr(sys.modules["torch"].nn, name) for name in names)


def _leaves(module: Any) -> Iterator[Any]:
    if _is(module, "Sequential"):
        for child in module:
            yield from _leaves(child)
    else:
        yield module


def _activation(module: Any) -> Activation:
    if _is(module, *_PLAIN):
        return ACTIVATIONS[_PLAIN[type(module).__name__]]
    if _is(module, "Softplus") and module.beta == 1:
        return ACTIVATIONS["softplus"]
    if _is(module, "LeakyReLU") and (slope := module.negative_slope) >= 0:
        return leaky_relu(float(slope)) if slope else ACTIVATIONS["relu"]
    raise InputError(
        f"Cannot read {type(module).__name__}({module.extra_repr()}). Pass a Sequential of Linear, "
        f"{', '.join(_PLAIN)}, LeakyReLU and Softplus(beta=1), or a Network of your own activation."
    )
