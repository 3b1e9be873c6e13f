"""The exact fit of either loss with sparse inputs, bounds, constraints or a penalty."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.limits import Limits
from nonsmooth.core.losses import ManhattanLoss
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.errors import InfeasibleError, SolverError
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.general.design import LIMIT_WEIGHT, Design
from nonsmooth.solvers.general.feasibility import (
    meets_constraints,
    meets_limits,
    refuse_if_infeasible,
)
from nonsmooth.solvers.general.losses import Optima, manhattan_optima, uniform_optima
from nonsmooth.solvers.general.min_norm import smallest_weights
from nonsmooth.solvers.linear.dense import EPS, median_element
from nonsmooth.solvers.linear.result import (
    RELATIVE_GAP,
    linear_network,
    loss_tolerance,
    rounding_allowance,
    target_centre,
)

_ON_LIMIT = 1e-11
"""A share of the largest coordinate."""
_BOUND_MARGIN = 1e-7
"""A share of the loss. Without an orthogonal basis, the bound needs a wider margin."""
_SLIGHT_RISE = 5e-9
"""A share of the loss, or of the targets' range, that the tie-break may cost."""
_SAME_LOSS = 1e-12
_REACHES = (1.0, 1e4, 1e7)
"""Limits may leave only weights far from the data's. Then the path starts again, further out."""
_LIGHT_LIMIT_WEIGHT = 1e-8


def solve(problem: Problem, min_norm: bool, tolerance: float, budget: Budget) -> Solution:
    """All rows must have positive weights."""
    if not problem.activation.increasing:
        return _solve_mirrored(problem, min_norm, tolerance, budget)
    first = _solve(problem, LIMIT_WEIGHT, min_norm, tolerance, budget)
    if first.status == "stalled" and (problem.alpha or problem.bounds or problem.constraints):
        # A limit that is not reached can keep a weak direction of the data from being whitened.
        with suppress(InfeasibleError, SolverError):
            second = _solve(problem, _LIGHT_LIMIT_WEIGHT, min_norm, tolerance, budget)
            if meets_constraints(problem, second.network.parameters):
                return better(first, second)
    return first


def better(stalled: Solution, second: Solution) -> Solution:
    """The second attempt if its loss is lower, or if it has converged on the same."""
    slack = RELATIVE_GAP * stalled.loss * (second.status == "converged")
    return second if second.loss <= stalled.loss + slack else stalled


def _solve(
    problem: Problem, limit_weight: float, min_norm: bool, tolerance: float, budget: Budget
) -> Solution:
    # Infinite edges meet in sums, and a path overflows if the limits cannot be met.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        summed = isinstance(problem.loss, ManhattanLoss)
        centre = median_element(problem.y) if summed else target_centre(problem)
        shift = centre if problem.fit_intercept and problem.activation.is_identity else 0.0
        design = Design(problem, shift, limit_weight)
        optima, parameters = _feasible_optimum(design, tolerance, budget)
        loss = problem.loss_of(_network(problem, parameters))
        lower, rounding = (
            optima.lower_bound(parameters, loss),
            _rounding(optima.clipped, parameters),
        )
        if loss <= rounding and problem.activation.strictly_monotone:
            optima.optimal_set.pinned[: design.n_data] = True
        norm_duals = None
        if min_norm and not budget.exceeded:
            parameters, norm_duals = _smallest(design, optima, parameters, rounding, budget)
            loss = problem.loss_of(_network(problem, parameters))
        margin = _BOUND_MARGIN * optima.clipped.loss_of(_network(problem, parameters))
        closed = loss - lower <= tolerance + rounding + margin + RELATIVE_GAP * loss
        proving = lower > 0 or not closed  # A bound of zero needs no multipliers.
        lower, held = float(min(max(lower, 0.0), loss)), design.held
        limits = optima.multipliers.limits * proving
        rank = design.matrix.rank(np.append(np.ones(design.n_data), np.zeros(len(limits))))
    bound_multipliers = np.zeros(len(parameters) - 1)
    bound_multipliers[held] = limits[: len(held)]
    return Solution(
        _network(problem, parameters),
        loss,
        lower,
        multipliers=optima.multipliers.data * proving,
        status=budget.status(closed and (norm_duals is not None or not min_norm)),
        n_iter=budget.used,
        rank=None if rank is None else rank - problem.fit_intercept,
        n_dropped=design.n_dropped,
        trace=np.array(
            [[0.0, max(problem.loss_of(_network(problem, 0 * parameters)), loss)], [lower, loss]]
        ),
        norm_multipliers=np.zeros(0) if norm_duals is None else norm_duals[: design.n_data],
        bound_multipliers=np.zeros(0) if problem.bounds is None else bound_multipliers,
        constraint_multipliers=limits[len(held) :],
    )


def _feasible_optimum(design: Design, tolerance: float, budget: Budget) -> tuple[Optima, Floats]:
    summed, found = isinstance(design.problem.loss, ManhattanLoss), []
    for reach in _REACHES if len(design.low) else _REACHES[:1]:
        optima = (manhattan_optima if summed else uniform_optima)(design, reach, tolerance, budget)
        parameters = _parameters(design, optima.clipped, optima.point)
        if meets_limits(design, parameters, optima.point):
            found.append((optima, parameters))
            if optima.arrived or budget.exceeded:
                return optima, parameters
        elif reach == _REACHES[0]:
            refuse_if_infeasible(design)
    if not found:
        raise SolverError(
            "The solver found no weights that meet the constraints, and no proof that there are "
            "none. Loosen constraints that nearly contradict each other, or rescale them."
        )
    return min(found, key=lambda each: design.problem.loss_of(_network(design.problem, each[1])))


def _network(problem: Problem, parameters: Floats) -> Network:
    return linear_network(problem.activation, parameters[:-1], float(parameters[-1]))


def _rounding(problem: Problem, parameters: Floats) -> float:
    """How much of the loss may be put down to the rounding of the predictions."""
    sizes = abs(problem.X) @ np.abs(parameters[:-1]) + abs(parameters[-1])
    error = rounding_allowance(4 * EPS * float(sizes.max()), problem.y)
    return max(problem.loss(np.full(len(sizes), side)) for side in (error, -error))


def _parameters(design: Design, problem: Problem, point: Floats) -> Floats:
    """`(w, b)`, with weights exactly on the bounds, or the penalty's zero, that they are at."""
    parameters, held = design.parameters(point), design.held
    if not len(held):
        return parameters
    weights, (low, high) = parameters[held], (side[: len(held)] for side in design.limits)
    near = _ON_LIMIT * np.abs(point).max(initial=0.0) * design.norms[: len(held)]
    snapped = weights
    for edge in (np.zeros(len(held)), low, high) if problem.alpha else (low, high):
        snapped = np.where(np.abs(snapped - edge) <= near, edge, snapped)

    def holding(values: Floats) -> Floats:
        moved = parameters.copy()
        moved[held] = values.clip(low, high)
        if problem.fit_intercept:  # Columns with a large offset would magnify the change.
            moved[-1] -= (problem.X @ (moved - parameters)[:-1]).mean()
        return moved

    exact, plain = holding(snapped), holding(weights)
    losses = [problem.loss_of(_network(problem, each)) for each in (exact, plain)]
    harmless = losses[0] <= losses[1] * (1 + RELATIVE_GAP) + _ON_LIMIT * np.ptp(problem.y)
    return exact if harmless and meets_limits(design, exact, point) else plain


def _smallest(
    design: Design, optima: Optima, first: Floats, rounding: float, budget: Budget
) -> tuple[Floats, Floats | None]:
    """The parameters of least norm and their multipliers, or else `first` and None."""
    problem, optimal = optima.clipped, optima.optimal_set
    loss = problem.loss_of(_network(problem, first))
    bottom, top = optimal.low[: design.n_data].max(), optimal.high[: design.n_data].min()
    middle = (bottom + top) / 2 if np.isfinite(top - bottom) else np.clip(0.0, bottom, top)
    constant = np.zeros(problem.X.shape[1] + 1)
    constant[-1] = middle + design.shift if problem.fit_intercept and np.isfinite(middle) else 0.0
    as_good = problem.loss_of(_network(problem, constant)) <= loss * (1 + _SAME_LOSS)
    if as_good and meets_limits(design, constant, 0 * optima.point):
        return constant, np.zeros(design.matrix.n_rows)
    point, duals = smallest_weights(design, optima.point, optimal, budget)
    smaller = _parameters(design, problem, point)
    allowed = loss * (1 + _SLIGHT_RISE) + rounding + loss_tolerance(problem, _SLIGHT_RISE, None)
    kept = problem.loss_of(_network(problem, smaller)) <= allowed
    return (smaller, duals) if kept and meets_limits(design, smaller, point) else (first, None)


def _solve_mirrored(problem: Problem, min_norm: bool, tolerance: float, budget: Budget) -> Solution:
    """A falling activation is a rising one of the negated parameters."""
    bounds, constraints = problem.bounds, problem.constraints
    mirrored = replace(
        problem,
        activation=problem.activation.rising(),
        bounds=bounds and Limits(-bounds.high, -bounds.low),
        constraints=constraints and replace(constraints, matrix=-constraints.matrix),
    )
    solution = solve(mirrored, min_norm, tolerance, budget)
    return replace(
        solution,
        network=_network(problem, -solution.network.parameters),
        norm_multipliers=-solution.norm_multipliers,
        bound_multipliers=-solution.bound_multipliers,
    )
