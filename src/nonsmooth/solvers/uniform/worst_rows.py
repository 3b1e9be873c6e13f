"""A max-norm fit to very many rows, by fitting few of them.

An optimum rests on at most rank + 2 rows. So fit a sample, add the rows that deviate more than
its loss, and repeat until there are none. What proves a bound for some rows proves it for all,
and the smallest weights for some rows, if they suit all, are the smallest for all.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.basis import Basis, sample_basis
from nonsmooth.solvers.linear.dense import scatter, smallest
from nonsmooth.solvers.linear.result import rounding_allowance
from nonsmooth.solvers.uniform.bisection import ending_in, first_bracket

_ROWS_PER_COLUMN = 1000
_LEAST_ROWS = 20_000
_MAX_ROUNDS = 25
_SAME_LOSS = 1e-12


def fit_worst_rows(
    problem: Problem,
    fit_rows: Callable[[Problem, Basis], Solution],
    budget: Budget,
) -> Solution | None:
    """None if the problem is too short for this, or if a sample does not show its full rank."""
    y, (n_rows, n_features) = problem.y, problem.X.shape
    if n_rows < max(_ROWS_PER_COLUMN * n_features, _LEAST_ROWS):
        return None
    batch = max(12 * n_features + 100, n_rows // 300)
    sample = np.random.default_rng(0).integers(n_rows, size=2 * batch)
    rows = np.union1d(sample, [y.argmin(), y.argmax()])
    heaviest = 1.0 if problem.loss.weights is None else float(problem.loss.weights.max())
    bracket = first_bracket(problem)
    trace = [(bracket.lower, bracket.upper)]
    best: Solution | None = None
    for round_number in range(_MAX_ROUNDS):
        part = problem.on_rows(rows)
        if (basis := sample_basis(part)) is None:
            return None
        solution = fit_rows(part, basis)
        if solution.status == "stalled":
            return None
        deviations = solution.network.predict(problem.X)
        deviations -= y
        deviations = problem.loss.weighted(np.abs(deviations, out=deviations))
        loss = float(deviations.max())
        rounding = basis.rounding(solution.network.weights[0], solution.network.biases[0])
        done = loss <= solution.loss * (1 + _SAME_LOSS) + heaviest * min(
            rounding, rounding_allowance(rounding, y[rows])
        )
        if done or best is None or loss < best.loss:
            best = replace(solution, loss=loss)
        if solution.lower_bound >= bracket.lower:
            bracket.lower, proof = solution.lower_bound, scatter(solution.multipliers, rows, n_rows)
        bracket.upper = min(bracket.upper, loss)
        finished = done and solution.status == "converged"
        if finished or budget.exceeded or bracket.width <= (trace[-1][1] - trace[-1][0]) / 2:
            trace.append((bracket.lower, bracket.upper))
        if finished or budget.exceeded:
            lower = min(bracket.lower, best.loss)
            return replace(
                best,
                lower_bound=lower,
                multipliers=scatter(solution.multipliers, rows, n_rows) if finished else proof,
                status=budget.status(finished),
                n_iter=budget.used,
                trace=ending_in(np.array(trace), lower, best.loss),
                norm_multipliers=scatter(solution.norm_multipliers, rows, n_rows),
            )
        beyond = np.flatnonzero(deviations > solution.loss)
        added = beyond[smallest(-deviations[beyond], batch)]
        if round_number:  # On a grid the worst rows surround one peak; reach the others too.
            added = np.concatenate([added, beyond[:: len(beyond) // batch + 1]])
        rows = np.union1d(rows, added)
    return None
