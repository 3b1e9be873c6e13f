"""What every solver returns."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.network import Network

Status = Literal["converged", "stalled", "max_iter", "time_limit", "untrained"]


@dataclass(frozen=True, eq=False)
class Solution:
    """The fit of one output."""

    network: Network
    loss: float
    """Recomputed from `network` on the data as given."""
    lower_bound: float = 0.0
    """Proven: no weights (within the retained rank) have a smaller loss."""
    multipliers: Floats = field(default_factory=lambda: np.zeros(0))
    """`u`, one per row, signed like prediction − target.

    Uniform loss: `Σ |u_i| / w_i = 1`. Manhattan loss: each lies within `loss.slopes`.
    """
    status: Status = "converged"
    n_iter: int = 0
    rank: int | None = None
    """Retained rank of the centred inputs, where the solver decides one."""
    trace: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """The bisection's lower and upper bound, at the start and after each step."""
    norm_multipliers: Floats = field(default_factory=lambda: np.zeros(0))
    """With `min_norm`: `ν`, one per row, with `w = Σ ν_i x_i` and `Σ ν_i = 0`."""
    settings: dict[str, float] = field(default_factory=dict)
    """What the solver chose for itself from the training rows."""
    n_dropped: int = 0
    """Weak directions of the inputs that were left out, not counting exact dependencies."""
    bound_multipliers: Floats = field(default_factory=lambda: np.zeros(0))
    """With bounds: `μ`, one per weight; positive at an upper limit and negative at a lower one."""
    constraint_multipliers: Floats = field(default_factory=lambda: np.zeros(0))
    """With constraints: `λ`, one per row of their matrix `C`, signed likewise.

    `Σ u_i (x_i, 1) + (μ, 0) + Cᵀλ` is zero, or with `alpha` a subgradient of minus the penalty.
    """

    @property
    def support(self) -> Ints:
        return np.flatnonzero(self.multipliers)
