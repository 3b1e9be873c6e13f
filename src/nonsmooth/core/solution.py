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
    """One per row, signed like prediction − target."""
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

    @property
    def support(self) -> Ints:
        return np.flatnonzero(self.multipliers)
