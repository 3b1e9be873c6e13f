"""A network as a PyTorch module. PyTorch is optional, and is imported only here."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from nonsmooth.core.activations import ACTIVATIONS, Activation
from nonsmooth.errors import InputError

if TYPE_CHECKING:
    from nonsmooth.core.network import Layer

_SOFTPLUS_IS_LINEAR = 40.0
"""From here on, in double precision. PyTorch's default of 20 suits single precision."""
_MODULES: dict[str, tuple[str, dict[str, float]]] = {
    "relu": ("ReLU", {}),
    "sigmoid": ("Sigmoid", {}),
    "softplus": ("Softplus", {"threshold": _SOFTPLUS_IS_LINEAR}),
    "tanh": ("Tanh", {}),
}


def to_sequential(layers: Iterable["Layer"]) -> Any:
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
            name, options = _module(layer.activation)
            modules.append(getattr(torch.nn, name)(**options))
    return torch.nn.Sequential(*modules)


def _module(activation: Activation) -> tuple[str, dict[str, float]]:
    if activation.slope is not None:
        return "LeakyReLU", {"negative_slope": activation.slope}
    for name, module in _MODULES.items():
        if ACTIVATIONS[name].value is activation.value:
            return module
    raise InputError(
        f"PyTorch has no module for the activation {activation.name!r}. "
        "Build the Sequential yourself, from the network's `layers`."
    )
