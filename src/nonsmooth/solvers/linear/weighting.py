"""Row weights. In a basis that is orthogonal with them, a weighted problem is a plain one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.linear.basis import Basis
from nonsmooth.solvers.linear.dense import inverse_cholesky, multiply_in_place, scatter

_NEGLIGIBLE_WEIGHT = 1e-14
"""A share of the largest weight. The rounding of that row's error outweighs such a row."""
_SAME_LOSS = 1e-12
_ONE_PASS_RATIO = 1e3
"""Up to this ratio of weights, one Cholesky QR is orthogonal to nine digits."""


def weighted_basis(basis: Basis, weights: Floats | None) -> Basis:
    """Orthogonal `columns @ c = weights ∘ (X w + b)`. Its last factor takes `c` to `basis`."""
    if weights is None:
        return basis
    largest = weights.max()
    shares = (weights / largest)[:, None]
    columns, change = basis.columns * shares, np.eye(basis.width)
    if shares.min() * _ONE_PASS_RATIO < 1:
        change = np.linalg.inv(np.linalg.qr(columns, mode="r"))
        columns = basis.columns @ change
        columns *= shares
    whitener = inverse_cholesky(columns.T @ columns / len(columns)).T
    change = change @ whitener / largest
    return replace(
        basis,
        columns=multiply_in_place(columns, whitener),
        factors=(*basis.factors, change),
        level=basis.level @ change,
    )


def fit_weighty_rows(
    problem: Problem, fit: Callable[[Problem], Solution], tolerance: float
) -> Solution:
    """`fit` without the rows of no weight. A bound for the other rows holds for all."""
    weights = problem.loss.weights
    if weights is None or weights.min() > _NEGLIGIBLE_WEIGHT * weights.max():
        return fit(problem)
    rows = np.flatnonzero(weights > _NEGLIGIBLE_WEIGHT * weights.max())
    solution = fit(problem.on_rows(rows))
    loss = problem.loss_of(solution.network)
    mattered = (
        solution.status == "converged" and loss > solution.loss * (1 + _SAME_LOSS) + tolerance
    )
    return replace(
        solution,
        loss=loss,
        lower_bound=min(solution.lower_bound, loss),
        status="stalled" if mattered else solution.status,
        multipliers=scatter(solution.multipliers, rows, len(weights)),
        norm_multipliers=scatter(solution.norm_multipliers, rows, len(weights)),
    )
