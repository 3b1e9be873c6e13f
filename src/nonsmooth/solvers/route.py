"""Which of the two exact methods fits a linear problem: pivots on a dense basis, or `general`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.errors import InfeasibleError, SolverError
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.row_span import fit_in_row_span, is_wide
from nonsmooth.solvers.linear.weighting import fit_weighty_rows

_DENSE_IS_SMALL = 4
"""Up to this many cells for each entry, a dense array is no larger than the sparse copies."""
_FEW_CELLS = 2000
_MANY_INDICATORS = 64
_INDICATOR_SHARE = 0.1
_SAMPLED_ROWS = 32
_SLOW_WHEN_DENSE = 2e7
_CLEAR_RCOND = 1e-5
_QUICK_WHEN_DENSE = 2e9
"""Rows × columns²."""


def fit_exactly(
    problem: Problem,
    by_pivots: Callable[[Problem], Solution],
    min_norm: bool,
    tolerance: float,
    budget: Budget,
) -> Solution:
    def by_path(problem: Problem) -> Solution:
        # Imported here, as most fits need neither it nor scipy.sparse.
        from nonsmooth.solvers.general.fit import solve

        return solve(problem, min_norm, tolerance, budget)

    def sparse_or_else_dense(problem: Problem, dense: Callable[[Problem], Solution]) -> Solution:
        """Only dense columns are made orthogonal, which nearly dependent ones need."""
        from nonsmooth.solvers.general.fit import better

        X: Any = problem.X
        solution = by_path(problem)
        if solution.status != "stalled" or X.shape[0] * X.shape[1] ** 2 > _QUICK_WHEN_DENSE:
            return solution
        with suppress(InfeasibleError, SolverError):
            return better(solution, dense(replace(problem, X=X.toarray())))
        return solution

    def fit(problem: Problem) -> Solution:
        X = problem.X
        limited = problem.alpha or problem.bounds or problem.constraints
        if problem.is_sparse:
            if X.shape[0] * X.shape[1] > _DENSE_IS_SMALL * X.size + _FEW_CELLS:
                if min_norm and is_wide(problem):
                    return fit_in_row_span(problem, by_pivots, tolerance) or by_path(problem)
                return sparse_or_else_dense(problem, by_path if limited else by_pivots)
            problem = replace(problem, X=X.toarray())  # type: ignore[attr-defined]
        elif (limited or min_norm) and (thin := _one_hot_as_sparse(problem)) is not None:
            if limited:
                return by_path(thin)
            # Only the dense basis tells weak directions from the rounding of the data.
            solution = by_path(replace(thin, rcond=_CLEAR_RCOND))
            if solution.status != "stalled" and not solution.n_dropped:
                return solution
        if limited or not (problem.fit_intercept or problem.X.any()):
            return by_path(problem)
        return by_pivots(problem)

    return fit_weighty_rows(problem, fit, tolerance)


def _one_hot_as_sparse(problem: Problem) -> Problem | None:
    """The same problem, if its many columns are nearly all zeros and ones."""
    X, (n_rows, n_features) = problem.X, problem.X.shape
    if not _MANY_INDICATORS <= n_features < n_rows or problem.rcond is not None:
        return None
    if n_rows * n_features**2 < _SLOW_WHEN_DENSE:
        return None
    sample = X[:: n_rows // _SAMPLED_ROWS]
    indicators = ((sample == 0) | (sample == 1)).all(axis=0)
    share = np.count_nonzero(sample) / sample.size
    if share > _INDICATOR_SHARE or indicators.mean() < 1 - _INDICATOR_SHARE:
        return None
    from scipy import sparse

    rows, columns = np.divmod(np.flatnonzero(X != 0), n_features)
    starts = rows.searchsorted(np.arange(n_rows + 1))
    return replace(problem, X=sparse.csr_array((X[rows, columns], columns, starts), shape=X.shape))
