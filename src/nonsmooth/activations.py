"""Monotone activation functions: value, derivatives and set-valued inverse."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.errors import InputError

Elementwise = Callable[[Floats], Floats]

LEAKY_SLOPE = 0.01


@dataclass(frozen=True)
class Activation:
    """A continuous monotone function of one variable, applied elementwise."""

    name: str
    value: Elementwise
    inverse: Elementwise
    """The inverse on the open interval `range`."""
    derivative: Elementwise
    second_derivative: Elementwise
    range: tuple[float, float] = (-np.inf, np.inf)
    kinks: tuple[float, ...] = ()
    strictly_monotone: bool = True
    class_targets: tuple[float, float] = (1.0, 2.0)
    """What a classifier fits for "not this class" and "this class"; inside `range`."""


def _identity(z: Floats) -> Floats:
    return z


def _leaky_relu(z: Floats) -> Floats:
    return np.where(z > 0, z, LEAKY_SLOPE * z)


def _leaky_relu_inverse(y: Floats) -> Floats:
    return np.where(y > 0, y, y / LEAKY_SLOPE)


def _leaky_relu_slope(z: Floats) -> Floats:
    return np.where(z > 0, 1.0, LEAKY_SLOPE)


def _relu(z: Floats) -> Floats:
    return np.maximum(z, 0.0)


def _relu_slope(z: Floats) -> Floats:
    return np.where(z > 0, 1.0, 0.0)


def _sigmoid(z: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-z))


def _logit(y: Floats) -> Floats:
    return np.log(y) - np.log1p(-y)


def _sigmoid_slope(z: Floats) -> Floats:
    # σ(1 − σ) would round to zero in the upper tail.
    return _sigmoid(z) * _sigmoid(-z)


def _sigmoid_curvature(z: Floats) -> Floats:
    return -_sigmoid_slope(z) * np.tanh(z / 2)


def _tanh_slope(z: Floats) -> Floats:
    return 4 * _sigmoid_slope(2 * z)


def _tanh_curvature(z: Floats) -> Floats:
    return -2 * _tanh_slope(z) * np.tanh(z)


def _softplus(z: Floats) -> Floats:
    return np.logaddexp(0.0, z)


def _softplus_inverse(y: Floats) -> Floats:
    return y + np.log(-np.expm1(-y))


ACTIVATIONS = {
    activation.name: activation
    for activation in (
        Activation("identity", _identity, _identity, np.ones_like, np.zeros_like),
        Activation(
            "leaky_relu",
            _leaky_relu,
            _leaky_relu_inverse,
            _leaky_relu_slope,
            np.zeros_like,
            kinks=(0.0,),
        ),
        Activation(
            "relu",
            _relu,
            _identity,
            _relu_slope,
            np.zeros_like,
            range=(0.0, np.inf),
            kinks=(0.0,),
            strictly_monotone=False,
        ),
        Activation(
            "sigmoid",
            _sigmoid,
            _logit,
            _sigmoid_slope,
            _sigmoid_curvature,
            range=(0.0, 1.0),
            class_targets=(0.25, 0.75),
        ),
        Activation(
            "tanh",
            np.tanh,
            np.arctanh,
            _tanh_slope,
            _tanh_curvature,
            range=(-1.0, 1.0),
            class_targets=(-0.5, 0.5),
        ),
        Activation(
            "softplus", _softplus, _softplus_inverse, _sigmoid, _sigmoid_slope, range=(0.0, np.inf)
        ),
    )
}


def get_activation(activation: str | Activation) -> Activation:
    if isinstance(activation, Activation):
        return activation
    if not isinstance(activation, str) or activation not in ACTIVATIONS:
        raise InputError(
            f"Unknown activation {activation!r}. Use one of {', '.join(ACTIVATIONS)}, "
            "or pass a nonsmooth.Activation."
        )
    return ACTIVATIONS[activation]
