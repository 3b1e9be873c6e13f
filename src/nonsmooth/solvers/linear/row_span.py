"""A sparse matrix with fewer rows than columns, in an orthonormal basis of its rows' span.

The smallest weights for any predictions lie in that span, and have the same norm in both bases.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.matrices import column_moments
from nonsmooth.core.precision import EXACT
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.linear.dense import EPS
from nonsmooth.solvers.linear.result import RELATIVE_GAP, linear_network

MAX_ROWS = 10_000
"""A square matrix of this size takes 800 MB."""
_ORTHOGONAL = 1e-10
"""The largest cosine between a column and multipliers that prove a bound."""
_ROUNDING = 16 * EPS / _ORTHOGONAL


def row_span(X: Any, *, centre: bool) -> tuple[Floats, Callable[[Floats], Floats]]:
    """The rows' coordinates `Z = U S`, and the map `v → Xᵀ U S⁻¹ v`, from `X Xᵀ = U S² Uᵀ`."""
    products = (X @ X.T).toarray()
    rounding = 16 * len(products) * EPS * products.diagonal().max()
    if centre:
        products -= products.mean(axis=0)
        products -= products.mean(axis=1)[:, None]
    squares, left = np.linalg.eigh(products)
    kept = squares > rounding
    left, sizes = left[:, kept], np.sqrt(squares[kept])
    if centre:
        left -= left.mean(axis=0)
    return left * sizes, lambda weights: left @ (weights / sizes) @ X


def is_wide(problem: Problem) -> bool:
    n_rows, width = problem.X.shape
    limited = problem.alpha or problem.bounds or problem.constraints
    plain = problem.is_sparse and not limited and problem.rcond is None
    return plain and n_rows <= min(width, MAX_ROWS)


def fit_in_row_span(
    problem: Problem, fit: Callable[[Problem], Solution], tolerance: float
) -> Solution | None:
    """None unless the loss and its bound hold for `X` itself: `X Xᵀ` loses its weak directions."""
    X = problem.X
    means, deviations = column_moments(X)
    unit = float(np.hypot(means, deviations).max()) or 1.0
    Z, to_inputs = row_span(X / unit, centre=problem.fit_intercept)
    if not Z.size:
        return None
    found = fit(replace(problem, X=Z, precision=EXACT))
    weights = to_inputs(found.network.weights[0]) / unit
    bias = found.network.biases[0] - (means @ weights if problem.fit_intercept else 0.0)
    network = linear_network(problem.activation, weights, float(bias))
    loss, u = problem.loss_of(network), found.multipliers
    # A constant column repeats the intercept; its product with u is only rounding.
    sizes = (
        deviations + _ROUNDING * np.abs(means)
        if problem.fit_intercept
        else np.hypot(means, deviations)
    )
    proven = len(u) and (np.abs(u @ X) <= _ORTHOGONAL * sizes * np.sqrt(len(u) * (u @ u))).all()
    lower = min(found.lower_bound, loss) if proven else 0.0
    if found.status == "converged" and loss - lower > tolerance + RELATIVE_GAP * loss:
        return None
    return replace(
        found,
        network=network,
        loss=loss,
        lower_bound=lower,
        norm_multipliers=found.norm_multipliers / unit**2,
    )
