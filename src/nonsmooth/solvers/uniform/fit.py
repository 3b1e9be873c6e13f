"""The max-norm fit with no hidden layer: minimise `max_i |σ(w·x_i + b) − y_i|`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import Activation
from nonsmooth.core.losses import UNIFORM
from nonsmooth.core.network import Network
from nonsmooth.core.precision import EXACT
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.budget import DEFAULT_MAX_ITER, DEFAULT_TOL, Budget
from nonsmooth.solvers.linear.basis import Basis, build_basis
from nonsmooth.solvers.linear.bound import dual_value, negligible_error
from nonsmooth.solvers.linear.dense import norm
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
from nonsmooth.solvers.route import fit_exactly
from nonsmooth.solvers.uniform.bisection import bisect, descend, ending_in
from nonsmooth.solvers.uniform.levels import LevelSearch
from nonsmooth.solvers.uniform.worst_rows import fit_worst_rows

TIE_BREAKS = ("min_norm", "basic", "solver")
_FINAL_NEWTON_STEPS = 4
"""Within the tolerance, a few more steps land on the vertex, where the KKT conditions hold."""
_ZERO_MULTIPLIER = 1e-9
# Shares of the largest prediction:
_ZERO_GAP = 1e-9
_ZERO_WIDTH = 1e-7


def fit_uniform(
    X: Floats, y: Floats, activation: Activation, *, rcond: float | None = None, **options: Any
) -> Solution:
    """`solve`, from arrays."""
    return solve(Problem(X, y, UNIFORM, activation, rcond), **options)


def solve(
    problem: Problem,
    *,
    tie_break: str = "min_norm",
    tol: float = DEFAULT_TOL,
    atol: float | None = None,
    max_iter: int = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
) -> Solution:
    """Bisect on the loss until its bounds are within `atol`, or else `tol` of the targets' range.

    `max_iter` counts pivots and interior-point steps; with `tie_break="solver"`, LPs.
    """
    check_tie_break(tie_break, TIE_BREAKS)
    budget = Budget(max_iter, time_limit)
    tolerance = loss_tolerance(problem, tol, atol)
    if tie_break == "solver":
        # Imported here, as scipy.optimize is slow to import.
        from nonsmooth.solvers.uniform.literal import attainable_accuracy, fit_literally

        # The literal procedure may use every direction, so its bound must cover them all.
        exact = replace(problem, rcond=None, precision=EXACT)
        proof = solve(exact, atol=tolerance, time_limit=time_limit)
        if atol is None and tol == DEFAULT_TOL:
            tolerance = min(tolerance, attainable_accuracy(proof.loss))
        return fit_literally(problem, proof, tolerance, budget)

    fit = partial(_solve, tie_break=tie_break, tolerance=tolerance, budget=budget)
    # Activations overflow harmlessly, and infinite edges meet in sums.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        return fit_exactly(problem, fit, tie_break == "min_norm", tolerance, budget)


def _solve(problem: Problem, tie_break: str, tolerance: float, budget: Budget) -> Solution:
    fit = partial(_fit, min_norm=tie_break == "min_norm", tolerance=tolerance, budget=budget)
    return fit_worst_rows(problem, fit, budget) or fit(problem, build_basis(problem, tie_break))


def _fit(
    problem: Problem, basis: Basis, *, min_norm: bool, tolerance: float, budget: Budget
) -> Solution:
    y, activation = problem.y, problem.activation
    search = LevelSearch(problem, basis, tolerance, budget)
    trace = bisect(search.bracket, search.test, tolerance, budget, search.newton_step)
    if not search.linear:
        descend(search.bracket, search.test, tolerance, budget)
    for _ in range(_FINAL_NEWTON_STEPS):
        search.newton_step()
    if budget.exceeded and activation.is_identity:
        # The residuals of least squares are multipliers too, if poor ones.
        weighted, wanted = search.weighted, problem.loss.weighted(search.y)
        search.prove(np.arange(len(y)), weighted.columns @ weighted.project(wanted) - wanted)

    optimum = Optimum(search.coordinates, active=search.rows, confirmed=not min_norm)
    if min_norm and not budget.exceeded:
        optimum = _smallest_optimum(search)
    network = _network(problem, search, optimum)
    loss, lower, rounding = _bounds(problem, search, network, tolerance)
    allowed = tolerance + search.heaviest * rounding_allowance(rounding, y)
    closed = loss - lower <= allowed + (0.0 if search.weights is None else RELATIVE_GAP * loss)
    if not closed:
        # Huge weights can lose more to rounding than they gained on an earlier point.
        for point in (search.coordinates, *search.earlier):
            other = _network(problem, search, Optimum(point))
            if (other_loss := problem.loss_of(other)) < loss:
                loss, network, lower = other_loss, other, min(lower, other_loss)

    norm_duals, multipliers = np.zeros(0), search.row_multipliers
    if min_norm:
        sign = activation.orientation
        norm_duals = norm_multipliers(basis, sign * network.weights[0], optimum.active)
        norm_duals = sign * _with_kkt_signs(norm_duals, search.rows, multipliers)
    return Solution(
        network,
        loss,
        lower,
        multipliers=np.bincount(search.rows, multipliers, len(y)).astype(float, copy=False),
        status=budget.status(closed and optimum.confirmed),
        n_iter=budget.used,
        rank=basis.rank,
        n_dropped=basis.n_dropped,
        trace=ending_in(trace, lower, loss),
        norm_multipliers=norm_duals,
    )


def _network(problem: Problem, search: LevelSearch, optimum: Optimum) -> Network:
    shift, sign = search.shift + optimum.constant, problem.activation.orientation
    weights, bias = search.basis.model(problem.X, optimum.coordinates, shift)
    return linear_network(problem.activation, sign * weights, sign * bias)


def _bounds(
    problem: Problem, search: LevelSearch, network: Network, tolerance: float
) -> tuple[float, float, float]:
    """The loss and the lower bound on the data as given, and the rounding in their gap."""
    activation, basis, sign = problem.activation, search.weighted, problem.activation.orientation
    weights, bias = sign * network.weights[0], sign * float(network.biases[0])
    preactivations = network.preactivations(problem.X)[:, 0]
    loss = problem.loss(activation.value(preactivations) - problem.y)
    slope = 1.0
    if not activation.is_identity:
        slope = float(np.abs(activation.derivative(preactivations)).max())
    rounding = slope * basis.rounding(weights, bias)
    if not len(search.rows) or (len(search.rows) == 1 and search.bracket.lower <= search.floor):
        # No proof, or only that of a target outside the range.
        return loss, min(search.floor, loss), rounding

    support = problem.on_rows(search.rows)
    dual = partial(
        dual_value,
        basis=basis,
        weights=weights,
        bias=bias,
        multipliers=search.row_multipliers,
        negligible=negligible_error(loss, tolerance),
    )
    if activation.is_identity:
        # Better predictions are within the loss of the targets, as ours are.
        checked = dual(support, distance=2 * loss)
        lower = checked.value - checked.error
    else:
        # The search took Σ u_i z_i for zero. A deficit lowers its bound by slope × deficit.
        low, high = search.edges(loss)
        widths = np.fmin(problem.loss.weighted(high - low), 2 * search.size)
        distance = norm(widths) / np.sqrt(len(widths))
        checked = dual(replace(support, y=np.zeros(len(support.y))), distance=distance)
        deficit = max(checked.error - checked.value, 0.0)
        lower = search.bracket.lower - slope * deficit - search.resolution
    rounding += slope * checked.error / search.heaviest
    return loss, min(max(lower, search.floor), loss), rounding


def _smallest_optimum(search: LevelSearch) -> Optimum:
    start, predictions = search.coordinates, search.predictions
    on_floor = search.loss <= search.floor + search.margin and search.next_level > search.floor
    level = max(search.loss, search.next_level) if on_floor else search.loss
    low, high = search.edges(level + search.resolution)
    size = float(np.abs(predictions).max())
    pinned = np.zeros(len(low), dtype=bool)
    if level <= search.margin:
        pinned = high - low <= _ZERO_WIDTH * size
    # Complementary slackness: where the proof leaves no gap, its rows are on their edges at
    # every optimum.
    rows, multipliers = search.rows, search.multipliers
    edges = np.where(multipliers > 0, high[rows], low[rows])
    gap = search.row_multipliers @ (edges - predictions[rows])
    if len(rows) > 1 and gap <= _ZERO_GAP * search.heaviest * size:
        pinned[rows[np.abs(multipliers) > _ZERO_MULTIPLIER]] = True
    if len(rows) == len(start) + 1 and pinned[rows].all() and low.max() > high.min():
        return Optimum(start, active=rows)  # The only optimum, and not a constant.
    return smallest_weights(search.basis, start, OptimalSet(low, high, pinned), search.budget)


def _with_kkt_signs(norm_duals: Floats, rows: Ints, multipliers: Floats) -> Floats:
    """`ν − α u` solves the same equations as `ν`; take the least `α` with all `ν_i u_i ≤ 0`."""
    usable = np.abs(multipliers) > _ZERO_MULTIPLIER
    if len(rows) > 1 and np.isfinite(norm_duals[rows]).all():
        norm_duals[rows] -= (norm_duals[rows[usable]] / multipliers[usable]).max() * multipliers
    return norm_duals
