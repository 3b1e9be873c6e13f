"""Least absolute deviations and quantiles: minimise the Manhattan loss of `w·x + b`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import IDENTITY
from nonsmooth.core.losses import MANHATTAN, ManhattanLoss
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.budget import DEFAULT_MAX_ITER, DEFAULT_TOL, Budget
from nonsmooth.solvers.linear.basis import Basis, build_basis, sample_basis
from nonsmooth.solvers.linear.bound import combine_rows, dual_value, negligible_error
from nonsmooth.solvers.linear.dense import median_element, scatter, smallest
from nonsmooth.solvers.linear.min_norm import (
    OptimalSet,
    Optimum,
    norm_multipliers,
    smallest_weights,
)
from nonsmooth.solvers.linear.result import (
    RELATIVE_GAP,
    check_tie_break,
    linear_network,
    loss_tolerance,
    rounding_allowance,
)
from nonsmooth.solvers.linear.weighting import weighted_basis
from nonsmooth.solvers.manhattan.programme import L1Programme
from nonsmooth.solvers.manhattan.screening import minimise
from nonsmooth.solvers.route import fit_exactly

_SAMPLED_ROWS_PER_COLUMN = 3000
_MAX_SIGN_REPAIRS = 4
_INSIDE_LIMITS = 1 - 1e-8
"""A smaller `|u_i − tilt|` counts as less than 1."""


@dataclass(frozen=True, eq=False)
class _Fit:
    network: Network
    residuals: Floats
    multipliers: Floats
    norm_multipliers: Floats
    confirmed: bool
    """Whether the tie-break was carried through."""
    basis: Basis
    """Orthogonal with the rows' weights."""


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
    range. `max_iter` counts Newton steps and pivots.
    """
    check_tie_break(tie_break, ("min_norm", "basic"))
    budget = Budget(max_iter, time_limit)
    tolerance = loss_tolerance(problem, tol, atol)
    fit = partial(_solve, tie_break=tie_break, tolerance=tolerance, budget=budget)
    return fit_exactly(problem, fit, tie_break == "min_norm", tolerance, budget)


def _solve(problem: Problem, tie_break: str, tolerance: float, budget: Budget) -> Solution:
    y = problem.y
    min_norm = tie_break == "min_norm"
    fit = _fit_near_rows(problem, min_norm, budget)
    fit = fit or _fit(problem, build_basis(problem, tie_break), min_norm, budget)
    assert fit is not None  # With no fixed signs, u = 0 is always feasible.

    loss = problem.loss(fit.residuals)
    weights, bias = fit.network.weights[0], float(fit.network.biases[0])
    lower, rounding = 0.0, fit.basis.rounding(weights, bias)
    total_weight = len(y) if problem.loss.weights is None else float(problem.loss.weights.sum())
    if fit.multipliers.any():
        checked = dual_value(
            problem,
            fit.basis,
            weights,
            bias,
            fit.multipliers,
            # Better predictions have ‖Δz‖₂ ≤ ‖Δz‖₁ ≤ 2 · loss / the gentler slope, with weights,
            # and ‖Δc‖ is the root mean square.
            distance=2 * loss / (1 - abs(_tilt(problem))) / np.sqrt(len(fit.basis.columns)),
            negligible=negligible_error(loss, tolerance),
            residuals=fit.residuals,
        )
        lower = min(max(checked.value - checked.error, 0.0), loss)
        rounding += checked.error / total_weight
    allowed = tolerance + RELATIVE_GAP * loss + total_weight * rounding_allowance(rounding, y)
    return Solution(
        fit.network,
        loss,
        lower,
        multipliers=fit.multipliers,
        status=budget.status(loss - lower <= allowed and fit.confirmed),
        n_iter=budget.used,
        rank=fit.basis.rank,
        n_dropped=fit.basis.n_dropped,
        trace=np.array([[0.0, max(problem.loss(-y), loss)], [lower, loss]]),
        norm_multipliers=fit.norm_multipliers,
    )


def _tilt(problem: Problem) -> float:
    assert isinstance(problem.loss, ManhattanLoss)
    return problem.loss.tilt


def _fit(
    problem: Problem, basis: Basis, min_norm: bool, budget: Budget, cost: Floats | None = None
) -> _Fit | None:
    """None if no multipliers can balance `cost`, the term of the rows whose signs are fixed."""
    loss, tilt = problem.loss, _tilt(problem)
    shift = median_element(problem.y) if problem.fit_intercept else 0.0
    y = problem.y - shift
    weighted = weighted_basis(basis, loss.weights)
    cost = np.zeros(basis.width) if cost is None else cost
    cost = cost if weighted is basis else cost @ weighted.factors[-1]
    programme = L1Programme(weighted.columns, loss.weighted(y), cost, tilt)
    coordinates, multipliers = minimise(weighted, programme, budget)
    if multipliers is None:
        return None
    coordinates = coordinates if weighted is basis else weighted.factors[-1] @ coordinates
    optimum = Optimum(coordinates, confirmed=not min_norm)
    if min_norm and not budget.exceeded:
        optimum = smallest_weights(basis, coordinates, _optimal_set(y, multipliers - tilt), budget)
    weights, bias = basis.model(problem.X, optimum.coordinates, shift + optimum.constant)
    network = linear_network(IDENTITY, weights, bias)
    norm_duals = norm_multipliers(basis, weights, optimum.active) if min_norm else np.zeros(0)
    residuals = problem.residuals(network)
    return _Fit(
        network, residuals, loss.weighted(multipliers), norm_duals, optimum.confirmed, weighted
    )


def _fit_near_rows(problem: Problem, min_norm: bool, budget: Budget) -> _Fit | None:
    """With very many rows, build a basis only for those near a sample's fit; fix the others' signs.

    None if the problem is too short for this, or if the fixed signs do not come out right.
    """
    n_rows, n_features = problem.X.shape
    width = n_features + 1
    if n_rows < _SAMPLED_ROWS_PER_COLUMN * width:
        return None
    # A fit to m rows misplaces a share of about √(width / m); this m makes the least work.
    size = int((2 * n_rows * np.sqrt(width)) ** (2 / 3))
    count = int(3 * n_rows * np.sqrt(width / size))
    part = problem.on_rows(np.sort(np.random.default_rng(0).integers(n_rows, size=size)))
    basis = sample_basis(part)
    if basis is None or (rough := _fit(part, basis, False, budget)) is None:
        return None
    rough = replace(rough, residuals=problem.residuals(rough.network), confirmed=False)
    near = np.zeros(n_rows, dtype=bool)
    near[smallest(np.abs(rough.residuals), count)] = True
    for _ in range(_MAX_SIGN_REPAIRS):
        rows = np.flatnonzero(near)
        part = problem.on_rows(rows)
        if budget.exceeded or (basis := sample_basis(part)) is None:
            break
        signs = np.sign(rough.residuals)
        signs[rows] = 0.0
        slopes = problem.loss.weighted(signs + _tilt(problem))
        slopes[rows] = 0.0
        cost = combine_rows(basis, problem.X, slopes)
        if (fit := _fit(part, basis, min_norm, budget, cost)) is None:
            break
        residuals = problem.residuals(fit.network)
        wrong = residuals * signs < 0
        if not wrong.any() and np.count_nonzero(signs) == n_rows - len(rows):
            slopes[rows] = fit.multipliers
            norm_duals = scatter(fit.norm_multipliers, rows, n_rows)
            return replace(
                fit, residuals=residuals, multipliers=slopes, norm_multipliers=norm_duals
            )
        if not 0 < np.count_nonzero(wrong) <= count:
            break
        near |= wrong
    return replace(rough, multipliers=np.zeros(n_rows)) if budget.exceeded else None


def _optimal_set(y: Floats, signs: Floats) -> OptimalSet:
    """At every optimum, a residual is zero where `|u_i − tilt| < 1`, and else has that sign."""
    pinned = np.abs(signs) < _INSIDE_LIMITS
    low = np.where(pinned | (signs > 0), y, -np.inf)
    high = np.where(pinned | (signs < 0), y, np.inf)
    return OptimalSet(low, high, pinned)
