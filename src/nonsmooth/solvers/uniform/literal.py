"""The paper's own test of a level: `linprog` on the full feasibility problem."""

import numpy as np
from scipy.optimize import linprog

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.uniform.bisection import Bracket

_FEASIBLE, _LIMIT, _INFEASIBLE = 0, 1, 2


class LiteralSearch:
    """Keeps the last feasible point. The lower bound rests on HiGHS's word alone."""

    def __init__(
        self, X: Floats, y: Floats, activation: Activation, bracket: Bracket, budget: Budget
    ) -> None:
        self.y, self.activation, self.bracket, self.budget = y, activation, bracket, budget
        design = np.column_stack([np.ones(len(X)), X])
        # Dense, as linprog keeps more copies of a sparse matrix, and each adds to the peak.
        self.rows = np.vstack([design, -design])
        self.parameters = np.zeros(X.shape[1] + 1)
        """The bias, then the weights."""

    def test(self, level: float) -> None:
        if not self.budget.spend():
            return
        low, high = self.activation.preimage(self.y - level, self.y + level)
        bounds = np.concatenate([high, -low])
        if bounds.min() == -np.inf:
            self.bracket.lower = level
            return
        finite = np.isfinite(bounds)
        result = linprog(
            np.zeros_like(self.parameters),
            A_ub=self.rows if finite.all() else self.rows[finite],
            b_ub=bounds[finite],
            bounds=(None, None),
            options={"time_limit": self.budget.seconds_left()},
        )
        if result.status == _FEASIBLE:
            self.parameters, self.bracket.upper = result.x, level
        elif result.status == _INFEASIBLE:
            self.bracket.lower = level
        elif result.status == _LIMIT:
            self.budget.exceeded = "time_limit"
