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
    """The inputs, rows × features. It may be a `csr_array` if the solver takes sparse input."""
    y: Floats
    loss: Loss
    activation: Activation = IDENTITY
    """The activation of the hidden units, or of the output if there are none."""
    rcond: float | None = None
    """Directions of the centred, scaled columns are left out if their relative size is below this.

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
    """A lower and an upper limit on each coefficient of a network without hidden layers."""
    constraints: Constraints | None = None
    """Linear constraints on the coefficients and the intercept of such a network."""
    stopping_gap: float = 0.0
    """The loss less the lower bound at which an exact solver converged. The check allows it."""

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @property
    def l1_penalty(self) -> float:
        """The factor on `‖coef‖₁`."""
        weights = self.loss.weights
        return 2 * self.alpha * (len(self.y) if weights is None else float(weights.sum()))

    def on_rows(self, rows: Ints) -> Self:
        """The same problem on a subset of the rows."""
        return replace(self, X=self.X[rows], y=self.y[rows], loss=self.loss.on_rows(rows))

    def residuals(self, network: Network) -> Floats:
        return network.predict(self.X) - self.y

    def loss_of(self, network: Network) -> float:
        """The network's loss, with the penalty of `alpha` but not that of `weight_decay`."""
        return self.loss(self.residuals(network)) + self.penalty_of(network)

    def penalty_of(self, network: Network) -> float:
        """The penalty of `alpha` on the network's weights."""
        return self.l1_penalty * float(np.abs(network.weights).sum()) if self.alpha else 0.0
