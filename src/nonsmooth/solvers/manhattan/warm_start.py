"""Getting close to the optimum of an L1 programme.

Nothing here needs to be exact. The simplex method finishes from wherever these steps end.
"""

from functools import partial

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.dense import Cholesky, weighted_gram
from nonsmooth.solvers.linear.interior import MAX_STEPS, Direction, predictor_corrector
from nonsmooth.solvers.manhattan.programme import L1Programme

_MAX_NEWTON_STEPS = 20
_MAX_BACKTRACKS = 8
_HESSIAN_RIDGE = 0.02
_SLOPE_REDUCTION = 0.3
_NORMAL_RIDGE = 1e-12
# In units of the median residual:
_CROSSOVER_GAP = 1e-4
_FAR_TARGET = 1e4
_UNBOUNDED = 1e3


def smoothed_newton(programme: L1Programme, final_count: int, budget: Budget) -> tuple[Floats, int]:
    """Newton's method on Huber's loss, whose quadratic zone shrinks to `final_count` rows.

    The Hessian comes from a sample of that zone, so a step costs little more than two products.
    Returns the point and the number of rows that the zone got down to.
    """
    columns, cost = programme.columns, programme.linear_part()
    n_rows, width = columns.shape
    point, residuals = np.zeros(width), -programme.y
    count = n_rows // 2
    for _ in range(_MAX_NEWTON_STEPS):
        sizes = np.abs(residuals)
        stride = max(count // 500, 1) | 1
        zone = np.partition(sizes[::stride], count // stride)[count // stride]
        if not zone > 0 or not budget.spend():
            break
        inside = np.flatnonzero(sizes <= zone)
        sample = columns[inside[:: max(len(inside) // (40 * width), 1)]]
        hessian = sample.T @ sample / len(sample) + _HESSIAN_RIDGE * np.eye(width)
        # g = Aᵀ clip(r, ±zone) + zone · cost, and H = Σ a_i a_iᵀ over the rows inside the zone.
        gradient = np.clip(residuals, -zone, zone, out=sizes) @ columns + zone * cost
        direction = -Cholesky(hessian).solve(gradient) / len(inside)
        rates, slope = columns @ direction, gradient @ direction
        step = 1.0
        for _ in range(_MAX_BACKTRACKS):
            moved = residuals + step * rates
            overshoot = np.clip(moved, -zone, zone, out=sizes) @ rates + zone * (cost @ direction)
            if overshoot <= -_SLOPE_REDUCTION * slope:
                break
            step *= slope / (slope - overshoot)  # The secant's root for the derivative.
        point, residuals = point + step * direction, moved
        if np.linalg.norm(direction) < zone:
            if count <= final_count:
                break
            count = max(count // 3, final_count)
    return point, count


def frisch_newton(programme: L1Programme, start: Floats, budget: Budget) -> Floats | None:
    """Interior-point steps on the dual, `Aᵀu + cost = 0` within limits. None if unbounded.

    This is the Frisch-Newton method of Portnoy and Koenker (1997). Each residual is split as
    `s⁺ − s⁻`, and its parts are complementary to `z⁺ = 1 + tilt − u` and `z⁻ = 2 − z⁺`.
    """
    columns, y = programme.columns, -programme.residuals(start)
    n_rows, width = columns.shape
    # When most targets are tied, their median is only the perturbation that parts them.
    unit = max(float(np.median(np.abs(y))), 0.1 * float(np.minimum(np.abs(y), 1).mean())) or 1.0
    # Moving a target further from the fit, on the same side, does not move the fit.
    y = np.clip(y / unit, -_FAR_TARGET, _FAR_TARGET)
    point = np.zeros(width)
    slack = np.concatenate([np.maximum(-y, 0.0), np.maximum(y, 0.0)]) + 0.5
    share = 0.5 / (np.abs(y) + 1)
    share = np.where(y < 0, share, 1 - share)
    dual = 2 * np.concatenate([share, 1 - share])
    cost = programme.linear_part()

    def newton(normal: Cholesky, weights: Floats, rhs: Floats) -> Direction:
        # With W = 1 / (s⁺/z⁺ + s⁻/z⁻) and e = rhs⁺/z⁺ − rhs⁻/z⁻:
        # AᵀW A Δc = Aᵀ(W e − u) − cost, and Δu = W (A Δc − e).
        scaled = rhs / dual
        excess = scaled[:n_rows] - scaled[n_rows:]
        move = normal.solve((weights * excess - (dual[n_rows:] - 1)) @ columns - cost)
        change = weights * (columns @ move - excess)
        d_dual = np.concatenate([-change, change])
        return move, scaled - slack / dual * d_dual, d_dual

    for _ in range(MAX_STEPS):
        if slack @ dual <= _CROSSOVER_GAP or not budget.spend():
            break
        ratios = slack / dual
        weights = 1 / (ratios[:n_rows] + ratios[n_rows:])
        matrix = weighted_gram(columns, weights, mixed_precision=True)
        matrix[np.diag_indices(width)] += _NORMAL_RIDGE * matrix.trace() / width
        try:
            normal = Cholesky(matrix)
        except np.linalg.LinAlgError:
            break
        point += predictor_corrector(slack, dual, partial(newton, normal, weights))
        if programme.cost.any() and not np.abs(point).max() < _UNBOUNDED:
            return None
    return start + unit * point
