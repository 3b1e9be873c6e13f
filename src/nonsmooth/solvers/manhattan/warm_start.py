"""Getting close to a least-absolute-deviation fit: minimise `‖A c − y‖₁ + cost·c`.

Nothing here needs to be exact. The simplex method finishes from wherever these steps end.
"""

from functools import partial

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.dense import Cholesky, weighted_gram
from nonsmooth.solvers.linear.interior import MAX_STEPS, Direction, predictor_corrector

_MAX_NEWTON_STEPS = 20


def smoothed_newton(
    columns: Floats, y: Floats, cost: Floats, final_count: int, budget: Budget
) -> tuple[Floats, int]:
    """Newton's method on Huber's loss, whose quadratic zone shrinks to `final_count` rows.

    The Hessian comes from a sample of that zone, so a step costs little more than two products.
    Returns the point and the number of rows that the zone got down to.
    """
    n_rows, width = columns.shape
    point, residuals = np.zeros(width), -y
    count = n_rows // 2
    for _ in range(_MAX_NEWTON_STEPS):
        sizes = np.abs(residuals)
        stride = max(count // 500, 1) | 1
        zone = np.partition(sizes[::stride], count // stride)[count // stride]
        if not zone > 0 or not budget.spend():
            break
        inside = np.flatnonzero(sizes <= zone)
        sample = columns[inside[:: max(len(inside) // (40 * width), 1)]]
        hessian = sample.T @ sample / len(sample) + 0.02 * np.eye(width)
        gradient = np.clip(residuals, -zone, zone, out=sizes) @ columns + zone * cost
        direction = -Cholesky(hessian).solve(gradient) / len(inside)
        rates, slope = columns @ direction, gradient @ direction
        step = 1.0
        for _ in range(8):
            moved = residuals + step * rates
            overshoot = np.clip(moved, -zone, zone, out=sizes) @ rates + zone * (cost @ direction)
            if overshoot <= -0.3 * slope:
                break
            step *= slope / (slope - overshoot)
        point, residuals = point + step * direction, moved
        if np.linalg.norm(direction) < zone:
            if count <= final_count:
                break
            count = max(count // 3, final_count)
    return point, count


def frisch_newton(columns: Floats, y: Floats, cost: Floats, budget: Budget) -> Floats | None:
    """Interior-point steps on the dual, `Aᵀu + cost = 0` with `|u| ≤ 1`. None if unbounded.

    Each residual is split as `s⁺ − s⁻`, and its parts are complementary to `1 − u` and `1 + u`.
    """
    n_rows, width = columns.shape
    # When most targets are tied, their median is only the perturbation that parts them.
    unit = max(float(np.median(np.abs(y))), 0.1 * float(np.minimum(np.abs(y), 1).mean())) or 1.0
    # Moving a target further from the fit, on the same side, does not move the fit.
    y = np.clip(y / unit, -1e4, 1e4)
    point = np.zeros(width)
    slack = np.concatenate([np.maximum(-y, 0.0), np.maximum(y, 0.0)]) + 0.5
    lean = 0.5 / (np.abs(y) + 1)
    lean = np.where(y < 0, lean, 1 - lean)
    dual = 2 * np.concatenate([lean, 1 - lean])

    def newton(normal: Cholesky, weights: Floats, rhs: Floats) -> Direction:
        scaled = rhs / dual
        excess = scaled[:n_rows] - scaled[n_rows:]
        move = normal.solve((weights * excess - (dual[n_rows:] - 1)) @ columns - cost)
        change = weights * (columns @ move - excess)
        d_dual = np.concatenate([-change, change])
        return move, scaled - slack / dual * d_dual, d_dual

    for _ in range(MAX_STEPS):
        if slack @ dual <= 1e-4 or not budget.spend():
            break
        ratios = slack / dual
        weights = 1 / (ratios[:n_rows] + ratios[n_rows:])
        matrix = weighted_gram(columns, weights)
        matrix[np.diag_indices(width)] += 1e-12 * matrix.trace() / width
        try:
            normal = Cholesky(matrix)
        except np.linalg.LinAlgError:
            break
        point += predictor_corrector(slack, dual, partial(newton, normal, weights))
        if cost.any() and not np.abs(point).max() < 1e3:
            return None
    return unit * point
