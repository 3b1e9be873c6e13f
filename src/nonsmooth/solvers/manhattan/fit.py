"""The least-absolute-deviation fit: minimise `Σ_i |w·x_i + b − y_i|`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.core.losses import (
    MANHATTAN,
)
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.budget import DEFAULT_MAX_ITER, DEFAULT_TOL, Budget
from nonsmooth.solvers.linear.basis import Basis, build_basis, sample_basis
from nonsmooth.solvers.linear.dense import EPS, median_element, scatter, smallest
from nonsmooth.solvers.linear.min_norm import constant_within, norm_multipliers, smallest_weights
from nonsmooth.solvers.linear.result import (
    check_tie_break,
    linear_network,
    rounding_allowance,
    target_range,
)
from nonsmooth.solvers.manhattan.screening import minimise

_SAMPLED_ROWS_PER_COLUMN = 3000


@dataclass(frozen=True, eq=False)
class _Fit:
    network: Network
    multipliers: Floats
    error: float
    """To be taken off the bound that the multipliers prove."""
    settled: bool
    """Whether the tie-break was carried through."""
    basis: Basis
    norm_multipliers: Floats


def fit_manhattan(X: Floats, y: Floats, *, rcond: float | None = None, **options: Any) -> Solution:
    """`solve`, from arrays."""
    return solve(Problem(X, y, MANHATTAN, rcond=rcond), **options)


def solve(
    problem: Problem,
    *,
    tie_break: str = "min_norm",
    tol: float = DEFAULT_TOL,
    atol: float | None = None,
    max_iter: int = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
) -> Solution:
    """Solve to an exact vertex.

    The fit has converged when its bounds are within `atol`, or else `tol` of the targets'
    spread. `max_iter` counts Newton steps and pivots.
    """
    X, y = problem.X, problem.y
    check_tie_break(tie_break, ("min_norm", "basic"))
    budget = Budget(max_iter, time_limit)
    tolerance = tol * target_range(y) if atol is None else atol
    min_norm = tie_break == "min_norm"
    fit = _fit_band(problem, min_norm, budget)
    if fit is None:
        basis = build_basis(problem, tie_break)
        fit = _fit_rows(X, y, basis, np.zeros(basis.rank + 1), min_norm, budget)

    residuals = fit.network.predict(X) - y
    loss = float(np.abs(residuals).sum())
    rounding = fit.basis.rounding(fit.network.weights[0], fit.network.biases[0])
    error = fit.error + np.sqrt(len(y)) * rounding + 16 * EPS * loss
    lower = float(np.clip(fit.multipliers @ residuals - error, 0.0, loss))
    closed = loss - lower <= tolerance + 1e-10 * loss + len(y) * rounding_allowance(rounding, y)
    return Solution(
        fit.network,
        loss,
        lower,
        multipliers=fit.multipliers,
        status=budget.status(closed and fit.settled),
        n_iter=budget.used,
        rank=fit.basis.rank,
        trace=np.array([[0.0, max(float(np.abs(y).sum()), loss)], [lower, loss]]),
        norm_multipliers=fit.norm_multipliers,
    )


def _fit_rows(
    X: Floats, y: Floats, basis: Basis, cost: Floats, min_norm: bool, budget: Budget
) -> _Fit:
    shift = median_element(y)
    centred = y - shift
    coordinates, multipliers, error = minimise(basis, centred, cost, budget)
    held, settled = np.zeros(0, dtype=np.intp), not min_norm
    if min_norm and not budget.exceeded and error < np.inf:
        coordinates, constant, held, settled = _smallest_optimum(
            basis, centred, coordinates, multipliers, budget
        )
        shift += constant
    weights, bias = basis.model(X, coordinates, shift)
    network = linear_network(ACTIVATIONS["identity"], weights, bias)
    norm_duals = norm_multipliers(basis, weights, held) if min_norm else np.zeros(0)
    return _Fit(network, multipliers, error, settled, basis, norm_duals)


def _fit_band(problem: Problem, min_norm: bool, budget: Budget) -> _Fit | None:
    """With very many rows, build a basis only for those near a sample's fit; fix the others' signs.

    None if the problem is too short for this, or if the fixed signs do not come out right.
    """
    X, y = problem.X, problem.y
    n_rows, n_features = X.shape
    width = n_features + 1
    if n_rows < _SAMPLED_ROWS_PER_COLUMN * width:
        return None
    # A fit to m rows misplaces a share of about √(width / m); this m makes the least work.
    size = int((2 * n_rows * np.sqrt(width)) ** (2 / 3))
    count = int(3 * n_rows * np.sqrt(width / size))
    rows = np.sort(np.random.default_rng(0).integers(n_rows, size=size))
    part = problem.on_rows(rows)
    if (basis := sample_basis(part)) is None:
        return None
    rough = _fit_rows(part.X, part.y, basis, np.zeros(width), False, budget)
    residuals = rough.network.predict(X) - y
    near = np.zeros(n_rows, dtype=bool)
    near[smallest(np.abs(residuals), count)] = True
    for _ in range(4):
        rows = np.flatnonzero(near)
        part = problem.on_rows(rows)
        if budget.exceeded or (basis := sample_basis(part)) is None:
            break
        signs = np.sign(residuals)
        signs[rows] = 0.0
        cost = basis.pull_back(signs @ X - signs.sum() * basis.mean) + signs.sum() * basis.level
        fit = _fit_rows(part.X, part.y, basis, cost, min_norm, budget)
        if fit.error == np.inf:
            break
        wrong = (fit.network.predict(X) - y) * signs < 0
        if not wrong.any() and np.count_nonzero(signs) == n_rows - len(rows):
            signs[rows] = fit.multipliers
            norm_duals = scatter(fit.norm_multipliers, rows, n_rows)
            return replace(fit, multipliers=signs, norm_multipliers=norm_duals)
        if not 0 < np.count_nonzero(wrong) <= count:
            break
        near |= wrong
    return replace(rough, multipliers=np.zeros(n_rows), settled=False) if budget.exceeded else None


def _smallest_optimum(
    basis: Basis, y: Floats, start: Floats, multipliers: Floats, budget: Budget
) -> tuple[Floats, float, Ints, bool]:
    """At every optimum, a residual is zero where `|u_i| < 1`, and else is signed like `u_i`."""
    pinned = np.abs(multipliers) < 1 - 1e-8
    low = np.where(pinned | (multipliers > 0), y, -np.inf)
    high = np.where(pinned | (multipliers < 0), y, np.inf)
    constant = constant_within(low, high)
    if constant is not None:
        return np.zeros_like(start), constant, np.zeros(0, dtype=np.intp), True
    coordinates, held, settled = smallest_weights(basis, start, low, high, pinned, budget)
    return coordinates, 0.0, held, settled
