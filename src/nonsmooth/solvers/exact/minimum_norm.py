"""The tie-break: among all optima, the one with the smallest `‖w‖₂`. The bias is free.

The multipliers of one optimum describe them all. They pin some rows, and the others keep to an
interval (`Optimum`). So this is a quadratic programme, whose own KKT conditions are checked.

Where the matrix is dense or narrow, the pinned rows are eliminated, which leaves few unknowns.
A wide sparse matrix keeps them as equations. `quadratic` has the methods for what remains.
"""

from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.backends import (
    NARROW_WIDTH,
    Backend,
    BasisBackend,
    DesignBackend,
    Optimum,
)
from nonsmooth.solvers.exact.interior_point import approach
from nonsmooth.solvers.exact.programme import Programme, Terms
from nonsmooth.solvers.exact.quadratic import SumOfSquares, by_least_distance, by_path, signed_rows
from nonsmooth.solvers.linalg.dense import (
    SAFE_CONDITION,
    Cholesky,
    jitter,
    median_element,
    norm,
    null_space,
)
from nonsmooth.solvers.linalg.matrix import Curvature, DenseMatrix

_ACTIVE_SET_WIDTH = 150
"""Unknowns up to which the active-set method is quicker than the path."""
_MAX_RESCALINGS = 4
_HEAVIEST = 1e4
"""The most `_heaviness` that is heeded. `NO_MOVE` over this is still a few hundred roundings."""
_LEAST_UNIT = 1e-6
"""The unit of a move where the predictions hardly vary, as a share of their size."""
_ACTIVE_WEIGHT = 1e3
"""A multiplier this many times its slack marks an active inequality."""
_MULTIPLIER_RIDGE, _PROJECTION_DAMPING = 1e-12, 1e-13
"""What is added to the diagonal of normal equations over rows that may be dependent."""
_MAX_PROBES, _SHRINKING = 30, 0.7
"""A random direction is projected again while that leaves less than this share of it."""


def minimum_norm(backend: Backend, optimum: Optimum, budget: Budget) -> Optimum:
    """Move to the optimum of the smallest weights. If confirmed, it has `norm_multipliers`."""
    if (constant := _optimal_constant(backend, optimum)) is not None:
        return replace(
            optimum,
            point=0 * optimum.point,
            constant=constant,
            earlier=(optimum.point, *optimum.earlier),
            norm_multipliers=np.zeros(backend.n_data),
        )
    matrix, point, duals = backend.matrix, optimum.point, None
    # All rows together fix the point only if the columns are independent, as those of a basis are.
    is_fixed = isinstance(backend, BasisBackend) and optimum.pinned.all()
    if is_fixed or (matrix.is_dense and optimum.is_unique):
        duals = _norm_multipliers(backend, optimum, point, optimum.pinned.nonzero()[0])
        return replace(optimum, norm_multipliers=duals)
    if matrix.is_dense or matrix.width <= NARROW_WIDTH:
        for _ in range(_MAX_RESCALINGS):
            start = point
            point, active = _by_elimination(backend, optimum, start, optimum.pinned, budget)
            # Tolerances follow the size of the start, so a much smaller answer is solved for again.
            if budget.exceeded or 10 * np.abs(point).max() >= np.abs(start).max():
                break
            point = _back_inside(backend, optimum, point)
        if active is not None and not budget.exceeded:
            duals = _norm_multipliers(backend, optimum, point, active)
    if duals is None and not matrix.is_dense:
        assert isinstance(backend, DesignBackend)
        point, duals = _with_equations(backend, optimum, budget)
    if duals is None and optimum.relaxed is not None and not budget.exceeded:
        # The optima can form a sliver that rounding blurs. A slightly higher level has room.
        return minimum_norm(backend, optimum.relaxed(), budget)
    return replace(
        optimum,
        point=point,
        constant=_to_middle_bias(backend, optimum, point),
        earlier=(optimum.point, *optimum.earlier),
        norm_multipliers=duals,
    )


def _optimal_constant(backend: Backend, optimum: Optimum) -> float | None:
    """If zero weights are optimal, the middle one of their predictions."""
    n_data, low, high = backend.n_data, optimum.low, optimum.high
    bottom, top = float(low[:n_data].max()), float(high[:n_data].min())
    if not backend.problem.fit_intercept:
        bottom, top = max(bottom, 0.0), min(top, 0.0)
    if bottom > top:
        return None
    constant = (bottom + top) / 2 if np.isfinite(top - bottom) else min(max(0.0, bottom), top)
    if backend.limits is not None:
        values = backend.limits.on_intercept * constant / backend.norms
        if np.any((values < low[n_data:]) | (values > high[n_data:])):
            return None
    return constant


def _to_middle_bias(backend: Backend, optimum: Optimum, point: Floats) -> float:
    """Where limits fix the weights and several biases tie, the way to the middle one."""
    n_data, limits = backend.n_data, backend.limits
    if limits is None or limits.on_intercept.any() or optimum.pinned[:n_data].any():
        return 0.0
    z = backend.matrix.times(point)[:n_data]
    way = float((optimum.high[:n_data] - z).min() - (z - optimum.low[:n_data]).min()) / 2
    return way if backend.problem.fit_intercept and np.isfinite(way) else 0.0


def _by_elimination(
    backend: Backend, optimum: Optimum, start: Floats, pinned: Bools, budget: Budget
) -> tuple[Floats, Ints | None]:
    """Move to `start + unit · F x`, where the columns of `F` leave the pinned rows alone.

    Returns the point, and if it is confirmed, the rows that keep its weights from being smaller.
    """
    matrix, weights = backend.matrix, backend.to_weights(start)
    rows, coordinates = matrix.eliminated(pinned.nonzero()[0])
    block = matrix.dense_rows(rows)[:, coordinates]
    # Without an intercept, a row of zeros can decide the loss. What is left of it holds nothing.
    block = block[np.abs(block).max(axis=1, initial=0.0) > tol.NO_MOVE / _HEAVIEST]
    least_move = tol.NO_MOVE / _heaviness(backend.problem)
    directions = null_space(block, least_move) if block.size else np.eye(block.shape[1])
    if not directions.size or not weights.any():
        return start, pinned.nonzero()[0]
    free = np.zeros((matrix.width, directions.shape[1]))
    free[coordinates] = directions

    # With T F = U S Vᵀ and F V in place of F, ‖w‖² = ‖Uᵀw₀ + unit · S x‖² + a constant.
    left, singular, right = np.linalg.svd(backend.to_weights(free), full_matrices=False)
    if len(singular) < free.shape[1]:  # The bias is free too, and costs nothing.
        right = np.vstack([right, null_space(right).T])
    free = free @ right.T
    predictions = matrix.times(start)
    unit = max(float(np.ptp(predictions)) / 4, _LEAST_UNIT * float(np.abs(predictions).max()))
    offsets, slopes = np.zeros((2, free.shape[1]))
    offsets[: len(singular)] = weights @ left / norm(weights)
    slopes[: len(singular)] = singular * unit / norm(weights)
    objective = SumOfSquares(offsets, slopes)

    moves = DenseMatrix(matrix.times(free))
    above, below = (optimum.high - predictions) / unit, (predictions - optimum.low) / unit
    still = pinned | (moves.leverages < least_move**2)
    holding = np.flatnonzero(pinned | (still & (np.minimum(above, below) < tol.ON_EDGE)))
    if slopes.max() <= tol.NO_MOVE * tol.LEAST_SLOPE:
        return start, holding  # Only the bias can move.
    # The start is an optimum, so what it lacks in room is rounding.
    room = np.where(np.tile(still, 2), np.inf, np.maximum(np.append(above, below), 0.0))
    programme = Programme(moves, Terms.band(room, 0 * room, np.inf), size=1.0)

    def judged(point: Floats, active: Ints) -> tuple[Floats, Ints | None]:
        terms = objective.terms(point)
        inside = programme.residuals(np.append(point, 0.0)).max() <= tol.INSIDE_OPTIMA
        if not (inside and norm(terms) <= norm(offsets) + tol.NO_MOVE):
            return start, None
        least = norm(terms) < tol.NO_MOVE
        least = least or objective.is_stationary(point, signed_rows(programme, active))
        rows = np.union1d(holding, programme.terms.rows[active])
        return start + unit * (free @ point), rows if least else None

    result: tuple[Floats, Ints | None] = start, None
    if is_narrow := len(slopes) <= _ACTIVE_SET_WIDTH or room.min() == np.inf:
        result = judged(*by_least_distance(programme, objective, budget))
    if result[1] is not None or budget.exceeded or room.min() == np.inf:
        return result
    if len(equalities := _implicit_equalities(programme, budget)):
        pinned = pinned.copy()
        pinned[equalities] = True
        return _by_elimination(backend, optimum, start, pinned, budget)
    result = judged(*_along_path(programme, objective, budget))
    if result[1] is None and not is_narrow:
        result = judged(*by_least_distance(programme, objective, budget))
    return result


def _back_inside(backend: Backend, optimum: Optimum, point: Floats) -> Floats:
    """Undo what the rounding of a long move has added to the rows on their edges."""
    predictions = backend.matrix.times(point)
    missed = predictions.clip(optimum.low, optimum.high) - predictions
    rows = np.flatnonzero(optimum.pinned | (missed != 0))
    if not missed.any() or np.abs(missed).max() > tol.ON_EDGE * np.abs(optimum.point).max():
        return point
    block = backend.matrix.dense_rows(rows)
    return np.asarray(point + np.linalg.lstsq(block, missed[rows], rcond=1 / SAFE_CONDITION)[0])


def _heaviness(problem: Problem) -> float:
    """By how much a heavy row magnifies a move, as far as rounding lets that be heeded."""
    if (weights := problem.loss.weights) is None:
        return 1.0
    return min(float(weights.max()) / median_element(weights), _HEAVIEST)


def _implicit_equalities(programme: Programme, budget: Budget) -> Ints:
    """Rows at an edge that no feasible move takes off it. They leave a path no interior.

    Minimise `t` subject to `G x ≤ t` over the edges at which rows lie. If no `t < 0` is possible,
    the inequalities with positive multipliers are equalities at every feasible point.
    """
    on_edge = programme.terms.targets[:-1] < tol.ON_EDGE
    if np.count_nonzero(on_edge) < 2:
        return np.zeros(0, dtype=np.intp)
    terms = Terms.band(np.where(on_edge, 0.0, np.inf), np.ones(len(on_edge)), 1.0)
    cone = Programme(programme.matrix, terms, has_level=True)
    point, weights = approach(cone, budget, tol.CONE_GAP, accuracy="refined")
    if point[-1] < -tol.NO_MOVE or budget.exceeded:
        return np.zeros(0, dtype=np.intp)
    return terms.rows[np.flatnonzero(weights[:-1] > _ACTIVE_WEIGHT)]


def _along_path(
    programme: Programme, objective: SumOfSquares, budget: Budget
) -> tuple[Floats, Ints]:
    """The end of the path, put on the edges that it nears; and those terms."""
    offsets, slopes, bounds = objective.offsets, objective.slopes, programme.terms.targets
    quadratic = replace(
        programme.with_targets(bounds + tol.INSIDE_OPTIMA / 8),
        linear=offsets * slopes,
        curvature=Curvature(slopes),
        constant=float(offsets @ offsets),
    )
    point = by_path(quadratic, 0 * slopes, budget)[0]
    slack = -programme.residuals(np.append(point, 0.0))
    largest = norm(objective.terms(point)) * (1 + tol.CONFIRMED_NORM_GAP) + tol.INSIDE_OPTIMA / 10
    for nearness in tol.ACTIVE_SLACKS:
        active = np.flatnonzero(slack < nearness)
        exact = objective.least_on_edges(signed_rows(programme, active), bounds[active], point)
        inside = programme.residuals(np.append(exact, 0.0)).max() <= tol.INSIDE_OPTIMA
        if inside and norm(objective.terms(exact)) <= largest:
            return exact, active
    return point, np.flatnonzero(slack < tol.ACTIVE_SLACKS[0])


def _norm_multipliers(backend: Backend, optimum: Optimum, point: Floats, active: Ints) -> Floats:
    """`ν`, zero outside the `active` rows, with `w = Σ ν_i x_i` and `Σ ν_i = 0`.

    In the coordinates this reads `Aᵀν = Tᵀw`, of which the least solution is taken.
    """
    matrix, duals = backend.matrix, np.zeros(backend.matrix.n_rows)
    gradient = backend.pull_back(backend.to_weights(point))
    rows, coordinates = matrix.eliminated(active)
    if backend.interpolates and len(active) == len(duals):
        duals = matrix.times(gradient) / len(duals)
    elif len(rows) and len(gradient := gradient[coordinates]):
        block = matrix.dense_rows(rows)[:, coordinates]
        normal = Cholesky(block.T @ block + np.finfo(float).tiny, ridge=_MULTIPLIER_RIDGE)
        first = block @ normal.solve(gradient)
        duals[rows] = first + block @ normal.solve(gradient - first @ block)
    # Under the max-norm, `ν − α u` solves the same equations. The KKT conditions want the least
    # `α` with all `ν_i u_i ≤ 0`.
    u = optimum.multipliers
    if backend.problem.loss.name == "uniform" and optimum.claimed > optimum.floor:
        usable = np.flatnonzero(optimum.pinned & (u != 0))
        if len(usable) and np.isfinite(ratios := duals[usable] / u[usable]).all():
            duals -= ratios.max() * u
    return duals[: backend.n_data]


def _with_equations(
    backend: DesignBackend, optimum: Optimum, budget: Budget
) -> tuple[Floats, Floats | None]:
    """The point by a path on the sparse matrix, and `ν` if it is confirmed."""
    matrix, curvature, start = backend.matrix, backend.design.squared_norm(), optimum.point
    size = float(np.abs(start).max(initial=0.0))
    is_pinned = optimum.pinned | (optimum.high - optimum.low <= tol.NARROW_ROW * size)
    pinned = np.flatnonzero(is_pinned)
    fixed, predictions = matrix.on_rows(pinned), matrix.times(start)
    solve = fixed.factorise(np.ones(len(pinned)), damping=_PROJECTION_DAMPING)

    def projected(point: Floats, values: Floats | float) -> Floats:
        for _ in range(3):
            point = point - solve(fixed.transpose_times(fixed.times(point) - values))
        return point

    # A direction that the pinned rows leave free. The rows that it does not move play no part.
    probe, length = np.sin(1e3 * jitter(matrix.width)), np.inf
    for _ in range(_MAX_PROBES):  # The ridge leaves some of a weakly held direction each time.
        probe = projected(probe, 0.0)
        before, length = length, np.abs(probe).max(initial=0.0)
        if not tol.NO_MOVE < length < _SHRINKING * before:
            break
    duals, gradient = np.zeros(matrix.n_rows), curvature.times(start)
    if length <= tol.NO_MOVE or not start @ gradient:
        duals[pinned] = fixed.times(solve(gradient))
        return start, duals[: backend.n_data]
    is_moved = np.abs(matrix.times(probe)) > tol.UNMOVED_SPARSE_ROW
    # Pinned rows come last, as their equations do, so that the terms are runs of rows.
    rows = np.append(np.flatnonzero(is_moved & ~is_pinned), pinned)
    now = predictions[rows]
    low = np.where(is_pinned[rows], now, np.minimum(optimum.low[rows], now))
    high = np.where(is_pinned[rows], now, np.maximum(optimum.high[rows], now))
    # A path needs an inequality. The first term has no row, and always holds.
    terms = Terms.band(np.zeros(0), np.zeros(0), size)._replace(rates=np.zeros(1))
    terms = terms.joined(Terms.limits(0, low, high))
    programme = Programme(matrix.on_rows(rows), terms, curvature=curvature, size=size)
    point, multipliers = by_path(programme, start, budget)
    if multipliers is None:
        return start, None
    duals[rows] = -multipliers

    def violation(candidate: Floats) -> float:
        return programme.violation(programme.residuals(np.append(candidate, 0.0)))

    # Nearly dependent pinned rows can magnify the last correction.
    return min(point, projected(point, predictions[pinned]), key=violation), duals[: backend.n_data]
