"""What every solver returns."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.network import Network

Status = Literal["converged", "stalled", "max_iter", "time_limit", "untrained"]


@dataclass(frozen=True, eq=False)
class Solution:
    """The fit of one output, as a solver returns it.

    Attributes
    ----------
    network : Network
        The weights.
    loss : float
        Recomputed from `network` on the data as given.
    lower_bound : float
        Proven: no weights (within the retained rank) have a smaller loss.
    multipliers : ndarray of shape (n_samples,)
        The rows' Lagrange multipliers `u`, signed like prediction − target. Under the uniform
        loss, `Σ |u_i| / w_i = 1` for the rows' weights `w_i`. Under the Manhattan loss each lies
        between the two slopes of its row's loss.
    status : {'converged', 'stalled', 'max_iter', 'time_limit', 'untrained'}
        Why the solver stopped.
    n_iter : int
        The number of iterations.
    rank : int or None
        The retained rank of the centred inputs, where the solver decides one.
    trace : ndarray of shape (n_steps + 1, 2)
        The lower and the upper bound on the loss, at the start and after each step.
    norm_multipliers : ndarray of shape (n_samples,)
        With the tie-break `min_norm`, the `ν` that show the weights to be the smallest optimal
        ones: those equal `Σ ν_i x_i`, and `Σ ν_i = 0`.
    settings : dict of str to float
        What the solver chose for itself from the training rows.
    n_dropped : int
        Weak directions of the inputs that were left out, not counting exact dependencies.
    bound_multipliers : ndarray of shape (n_features,)
        With bounds: `μ`, positive at an upper limit and negative at a lower one.
    constraint_multipliers : ndarray of shape (n_constraints,)
        With constraints: `λ`, one for each row of their matrix `C`, signed likewise.
        `Σ u_i (x_i, 1) + (μ, 0) + Cᵀλ` is zero, or with `alpha` a subgradient of minus the penalty.

    Examples
    --------
    >>> from nonsmooth import UniformRegressor
    >>> (solution,) = UniformRegressor().fit([[0], [1], [2]], [0, 1, 0]).model_.solutions
    >>> round(solution.loss, 6), solution.status, solution.support.tolist()
    (0.5, 'converged', [0, 1, 2])
    """

    network: Network
    loss: float
    lower_bound: float = 0.0
    multipliers: Floats = field(default_factory=lambda: np.zeros(0))
    status: Status = "converged"
    n_iter: int = 0
    rank: int | None = None
    trace: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    norm_multipliers: Floats = field(default_factory=lambda: np.zeros(0))
    settings: dict[str, float] = field(default_factory=dict)
    n_dropped: int = 0
    bound_multipliers: Floats = field(default_factory=lambda: np.zeros(0))
    constraint_multipliers: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def support(self) -> Ints:
        """The rows whose multiplier is not zero."""
        return np.flatnonzero(self.multipliers)
