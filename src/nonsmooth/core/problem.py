"""What a solver minimises, and what the optimality check judges weights against."""

from dataclasses import dataclass, replace
from typing import Self

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import IDENTITY, Activation
from nonsmooth.core.losses import Loss
from nonsmooth.core.network import Network
from nonsmooth.core.precision import EXACT, Precision


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise `loss(f(X) − y)` over the weights of a network `f` with one output."""

    X: Floats
    y: Floats
    loss: Loss
    activation: Activation = IDENTITY
    """Of the hidden units, or of the output if there are none."""
    rcond: float | None = None
    """Directions of the centred, scaled columns that are weaker than this are left out.

    None leaves out only those that `precision` shows to be rounding noise.
    """
    precision: Precision = EXACT
    fit_intercept: bool = True
    """Whether the output's bias is free."""
    weight_decay: float = 0.0
    """The strength of a penalty on the weights of a network with hidden layers."""

    def on_rows(self, rows: Ints) -> Self:
        return replace(self, X=self.X[rows], y=self.y[rows])

    def residuals(self, network: Network) -> Floats:
        return network.predict(self.X) - self.y

    def loss_of(self, network: Network) -> float:
        return self.loss(self.residuals(network))
