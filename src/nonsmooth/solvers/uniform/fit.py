"""The max-norm fit with no hidden layer: minimise `max_i |σ(w·x_i + b) − y_i|`."""

from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import Activation
from nonsmooth.core.losses import (
    UNIFORM,
)
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.budget import DEFAULT_MAX_ITER, DEFAULT_TOL, Budget
from nonsmooth.solvers.linear.basis import Basis, build_basis
from nonsmooth.solvers.linear.min_norm import constant_within, norm_multipliers, smallest_weights
from nonsmooth.solvers.linear.result import (
    check_tie_break,
    linear_network,
    rounding_allowance,
    target_range,
)
from nonsmooth.solvers.uniform.bisection import bisect, ending_in, first_bracket
from nonsmooth.solvers.uniform.levels import LevelSearch
from nonsmooth.solvers.uniform.worst_rows import fit_worst_rows

TIE_BREAKS = ("min_norm", "basic", "solver")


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
    """Bisect on the loss until its bounds are within `atol`, or else `tol` of the targets' spread.

    `max_iter` counts pivots and interior-point steps; with `tie_break="solver"`, LPs.
    """
    X, y, activation = problem.X, problem.y, problem.activation
    check_tie_break(tie_break, TIE_BREAKS)
    budget = Budget(max_iter, time_limit)
    tolerance = tol * target_range(y) if atol is None else atol
    if tie_break == "solver":
        return _fit_literally(X, y, activation, tolerance, budget)

    def fit_rows(X: Floats, y: Floats, basis: Basis) -> Solution:
        return _fit_on_basis(X, y, activation, basis, tie_break == "min_norm", tolerance, budget)

    # Activations overflow harmlessly, and infinite edges meet in sums.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        solution = fit_worst_rows(problem, fit_rows, budget)
        return solution or fit_rows(X, y, build_basis(problem, tie_break))


def _fit_on_basis(
    X: Floats,
    y: Floats,
    activation: Activation,
    basis: Basis,
    min_norm: bool,
    tolerance: float,
    budget: Budget,
) -> Solution:
    bracket = first_bracket(y, activation)
    shift = float(y.min() / 2 + y.max() / 2) if activation.is_identity else 0.0
    search = LevelSearch(basis, y - shift, activation.rising(), bracket, tolerance, budget)
    trace = bisect(bracket, search.test, tolerance, budget, search.newton_step)
    # Within the tolerance, a few more leaps land on the vertex, where the KKT conditions hold.
    for _ in range(4):
        search.newton_step()
    if budget.exceeded and activation.is_identity:
        # The residuals of least squares are multipliers too, if poor ones.
        search.prove(np.arange(len(y)), basis.columns @ basis.project(search.y) - search.y)

    coordinates, constant, held, settled = search.coordinates, 0.0, search.rows, not min_norm
    if min_norm and not budget.exceeded:
        coordinates, constant, held, settled = _smallest_optimum(search)
    loss, rounding, network = _realise(X, y, activation, basis, coordinates, shift + constant)
    lower = min(max(bracket.lower - rounding, search.floor), loss)
    closed = loss - lower <= tolerance + rounding_allowance(rounding, y)
    if not closed:
        # Huge weights can lose more to rounding than they gained on an earlier point.
        for point in (search.coordinates, *search.earlier):
            other_loss, _, other = _realise(X, y, activation, basis, point, shift)
            if other_loss < loss:
                loss, network, lower = other_loss, other, min(lower, other_loss)

    norm_duals = np.zeros(0)
    if min_norm:
        sign = 1.0 if activation.increasing else -1.0
        norm_duals = norm_multipliers(basis, sign * network.weights[0], held)
        norm_duals = sign * _oppose(norm_duals, search.rows, search.multipliers)
    return Solution(
        network,
        loss,
        lower,
        multipliers=np.bincount(search.rows, search.multipliers, len(y)).astype(float, copy=False),
        status=budget.status(closed and settled),
        n_iter=budget.used,
        rank=basis.rank,
        trace=ending_in(trace, lower, loss),
        norm_multipliers=norm_duals,
    )


def _realise(
    X: Floats, y: Floats, activation: Activation, basis: Basis, coordinates: Floats, shift: float
) -> tuple[float, float, Network]:
    """A point's loss on the data as given, the rounding in that loss, and its weights."""
    weights, bias = basis.model(X, coordinates, shift)
    sign = 1.0 if activation.increasing else -1.0
    network = linear_network(activation, sign * weights, sign * bias)
    preactivations = network.preactivations(X)[:, 0]
    rounding = basis.rounding(weights, bias)
    if not activation.is_identity:
        rounding *= float(np.abs(activation.derivative(preactivations)).max())
    return float(np.abs(activation.value(preactivations) - y).max()), rounding, network


def _smallest_optimum(search: LevelSearch) -> tuple[Floats, float, Ints, bool]:
    """Coordinates, a constant to add to them, the rows that hold them, and whether it worked."""
    basis, start = search.basis, search.coordinates
    on_floor = search.loss <= search.floor + search.margin and search.next_level > search.floor
    level = max(search.loss, search.next_level) if on_floor else search.loss
    low, high = search.edges(level + search.resolution)
    predictions = search.predictions
    size = float(np.abs(predictions).max())
    constant = constant_within(low, high)
    if constant is not None:
        return np.zeros_like(start), constant, np.zeros(0, dtype=np.intp), True

    pinned = high - low <= 1e-7 * size if level <= search.margin else np.zeros(len(low), bool)
    # Where the proof leaves no gap, every optimum has its rows on their edges.
    rows, multipliers = search.rows, search.multipliers
    gap = multipliers @ (np.where(multipliers > 0, high[rows], low[rows]) - predictions[rows])
    if len(rows) > 1 and gap <= 1e-9 * size:
        pinned[rows[np.abs(multipliers) > 1e-9]] = True
    if len(rows) == len(start) + 1 and pinned[rows].all():
        return start, 0.0, rows, True
    coordinates, held, settled = smallest_weights(basis, start, low, high, pinned, search.budget)
    return coordinates, 0.0, held, settled


def _oppose(norm_duals: Floats, rows: Ints, multipliers: Floats) -> Floats:
    """Add the least multiple of the certificate that makes each of its rows cost to its target."""
    usable = np.abs(multipliers) > 1e-9
    if len(rows) > 1 and np.isfinite(norm_duals[rows]).all():
        norm_duals[rows] -= (norm_duals[rows[usable]] / multipliers[usable]).max() * multipliers
    return norm_duals


def _fit_literally(
    X: Floats, y: Floats, activation: Activation, tolerance: float, budget: Budget
) -> Solution:
    from nonsmooth.solvers.uniform.literal import LiteralSearch  # scipy.optimize is slow to import.

    budget.used = 0
    bracket = first_bracket(y, activation)
    search = LiteralSearch(X, y, activation, bracket, budget)
    trace = bisect(bracket, search.test, tolerance, budget)
    network = linear_network(activation, search.parameters[1:], search.parameters[0])
    loss = float(np.abs(network.predict(X) - y).max())
    # HiGHS meets each constraint to within 1e-7.
    closed = bracket.width <= tolerance and loss <= bracket.upper + max(tolerance, 1e-6 * loss)
    return Solution(
        network,
        loss,
        min(bracket.lower, loss),
        multipliers=np.zeros(len(y)),
        status=budget.status(closed),
        n_iter=max(budget.used, 1),
        trace=trace,
    )
