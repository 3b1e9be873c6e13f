"""What a solver minimises, and what the optimality check judges weights against."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import IDENTITY, Activation
from nonsmooth.core.limits import Constraints, Limits
from nonsmooth.core.losses import Loss
from nonsmooth.core.network import Network
from nonsmooth.core.precision import EXACT, Precision


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise `loss(f(X) − y) + penalty` over the weights of a network `f` with one output."""

    X: Floats
    """The inputs: an array, or a `csr_array` of doubles for the solvers that take `sparse`
    input.
    """
    y: Floats
    loss: Loss
    activation: Activation = IDENTITY
    """The activation of the hidden units, or of the output if there are none."""
    rcond: float | None = None
    """Directions of the centred, scaled columns that are weaker than this are left out.

    None leaves out only those that `precision` shows to be rounding noise.
    """
    precision: Precision = EXACT
    fit_intercept: bool = True
    """Whether the output's bias is free."""
    weight_decay: float = 0.0
    """The strength of a penalty on the weights of a network with hidden layers."""
    alpha: float = 0.0
    """The strength of the Manhattan loss's penalty `2 alpha (Σ_i w_i) ‖coef‖₁`."""
    bounds: Limits | None = None
    """The limits on each weight of a network without hidden layers."""
    constraints: Constraints | None = None
    stopping_gap: float = 0.0
    """For the check: how far above its lower bound an exact solver converged."""

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @property
    def l1_penalty(self) -> float:
        """The factor on `‖coef‖₁`."""
        weights = self.loss.weights
        return 2 * self.alpha * (len(self.y) if weights is None else float(weights.sum()))

    def on_rows(self, rows: Ints) -> Self:
        return replace(self, X=self.X[rows], y=self.y[rows], loss=self.loss.on_rows(rows))

    def residuals(self, network: Network) -> Floats:
        return network.predict(self.X) - self.y

    def loss_of(self, network: Network) -> float:
        """The loss with the penalty of `alpha`, but not that of `weight_decay`."""
        loss = self.loss(self.residuals(network))
        return loss + self.l1_penalty * float(np.abs(network.weights).sum()) if self.alpha else loss
