"""The paper's own test of a level: `linprog` on the full feasibility problem."""

import numpy as np
from scipy.optimize import linprog

from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.level_search import Bracket, bisect
from nonsmooth.solvers.linalg.basis import linear_network

_FEASIBLE, _LIMIT, _INFEASIBLE = 0, 1, 2
_FEASIBILITY_SHARE = 1e-6
"""HiGHS meets its constraints only nearly, so the loss may pass the level by this share."""
_FEASIBILITY = 1e-7
"""HiGHS's primal feasibility tolerance, which is absolute."""


def attainable_accuracy(loss: float) -> float:
    """Under a steep trend, a share of the targets' range can be far more than the whole loss."""
    return max(_FEASIBILITY, _FEASIBILITY_SHARE * loss)


def fit_literally(problem: Problem, proof: Solution, tolerance: float, budget: Budget) -> Solution:
    """The weights of plain bisection, judged by the checked lower bound of `proof`.

    On badly scaled columns HiGHS calls feasible levels infeasible, so its verdicts prove nothing.
    """
    budget.used = 0
    search = LiteralSearch(problem, budget)
    trace = bisect(search.bracket, search.test, tolerance, budget)
    network = linear_network(problem.activation, search.parameters[1:], search.parameters[0])
    loss = problem.loss_of(network)
    lower = min(proof.lower_bound, loss)
    trace[:, 0] = np.minimum(trace[:, 0], lower)
    rounding = min(4 * _FEASIBILITY, tol.LARGEST_ROUNDING * tol.target_range(problem.y))
    rounding += tol.TARGET_STORAGE * float(np.abs(problem.y).max())
    slack = max(tolerance, _FEASIBILITY_SHARE * loss, rounding)
    closed = loss - lower <= tolerance + slack
    return Solution(
        network,
        loss,
        lower,
        multipliers=proof.multipliers,
        status=budget.status(closed and not budget.exceeded),
        n_iter=max(budget.used, 1),
        n_dropped=proof.n_dropped,
        trace=trace,
    )


class LiteralSearch:
    """Keeps the last feasible point. Its bracket rests on HiGHS's word alone."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        X, self.y, self.activation = problem.X, problem.y, problem.activation
        self.bracket, self.budget = Bracket.first(problem), budget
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
