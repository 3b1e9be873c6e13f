"""What to fit, and the defaults of each kind of model."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from nonsmooth.core.activations import Activation, get_activation
from nonsmooth.core.losses import (
    MANHATTAN,
    SQUARED,
    UNIFORM,
)

CLASSIFIER_RCOND = 1e-7
"""Drops directions that hold only a text file's rounding noise (see docs/method.md)."""

NONSMOOTH_KINDS = ("uniform", "manhattan")
LOSS_OF_KIND = {
    "uniform": UNIFORM,
    "manhattan": MANHATTAN,
    "regularized_uniform": UNIFORM,
    "least_squares": SQUARED,
    "mse": SQUARED,
}

# The solvers that heed each setting that not all of them do.
_HEEDED_BY = {
    "activation": (*NONSMOOTH_KINDS, "hidden", "early_stopping"),
    "hidden_units": (*NONSMOOTH_KINDS, "hidden", "early_stopping"),
    "n_starts": ("hidden",),
    "tie_break": NONSMOOTH_KINDS,
    "time_limit": (*NONSMOOTH_KINDS, "hidden"),
}


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the kind of model or to its solver."""

    kind: str = "uniform"
    """uniform, manhattan, regularized_uniform, least_squares or mse."""
    activation: str | Activation | None = None
    hidden_units: int = 0
    tie_break: str = "min_norm"
    n_starts: int | None = None
    seed: int | None = 0
    tol: float | None = None
    """Relative to the spread of the targets."""
    atol: float | None = None
    """Replaces `tol` in the bisection and the exact L1 fit."""
    rcond: float | None = None
    max_iter: int | None = None
    time_limit: float | None = None
    """Seconds for all outputs together."""
    progress: bool = False
    regularization: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments of `fit_regularized`."""

    def chosen_activation(self, *, classifier: bool) -> Activation:
        if self.activation is not None:
            return get_activation(self.activation)
        if self.hidden_units:
            return get_activation("tanh")
        defaults = {"uniform": "leaky_relu", "mse": "sigmoid"} if classifier else {}
        return get_activation(defaults.get(self.kind, "identity"))

    def solver(self, activation: Activation) -> str:
        """The name of the solver that fits this model."""
        if self.kind not in NONSMOOTH_KINDS:
            return {"mse": "early_stopping"}.get(self.kind, self.kind)
        quasiconvex = self.kind == "uniform" or activation.name == "identity"
        exact = quasiconvex and not self.hidden_units
        return self.kind if exact else "hidden"

    def without_effect(self, names: Iterable[str]) -> list[str]:
        """Those of the named settings that a classifier's solver would pass over."""
        solver = self.solver(self.chosen_activation(classifier=True))
        return [name for name in names if solver not in _HEEDED_BY.get(name, (solver,))]

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named settings that are not None."""
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}
