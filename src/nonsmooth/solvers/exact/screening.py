"""An L1 programme of orthogonal columns, solved on the rows near its fit.

A row far from the fit keeps the sign of its residual, so its term is linear. All such terms join
the programme's linear part, and pivots work on the few others. If a fixed sign turns out wrong,
that row joins them. The idea is the preprocessing of S. Portnoy and R. Koenker, "The Gaussian hare
and the Laplacian tortoise", Statistical Science 12 (1997).

Here row `i` is term `i`, its two slopes are 2 apart, and `AᵀA = N I`.
"""

from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.interior_point import FAR, approach
from nonsmooth.solvers.exact.long_step import minimise_by_long_steps
from nonsmooth.solvers.exact.programme import Face, Programme
from nonsmooth.solvers.linalg.dense import Cholesky, jitter, median_element, norm, smallest

_SIMPLEX_WIDTH = 32
"""Columns up to which pivots need no interior-point steps before them."""
_LEAST_NEAR_ROWS = 150
"""The fewest rows that pivots work on. Fewer would not make them any quicker."""
_MAX_NEWTON_STEPS, _MAX_BACKTRACKS = 20, 8
_HESSIAN_RIDGE = 0.02
"""The multiple of `I`, the mean of `a_i a_iᵀ`, that is added in case a sample misses a
direction."""
_SLOPE_REDUCTION = 0.3
"""How steeply the objective may rise at the end of a Newton step, as a share of its first slope."""


def minimise_by_screening(programme: Programme, budget: Budget) -> Face | None:
    """Solve the programme, or return None if no multipliers can balance its linear part.

    This is iterative refinement: each round fits what the last one left of the targets.
    """
    matrix, low = programme.matrix, programme.terms.low
    point, residuals, linear = programme.origin(), -programme.terms.targets, programme.linear
    multipliers, error, vertex = np.zeros(len(low)) if linear is None else None, 0.0, None
    terms = _slopes(programme, residuals) * residuals
    for perturbation in tol.TARGET_PERTURBATIONS:
        sizes = np.abs(residuals)
        unit = median_element(sizes[sizes > tol.SUM_ROUNDING * median_element(sizes)])
        face = _screen(programme.with_targets(residuals / -unit), perturbation, budget)
        move = unit * face.point
        moved = residuals + matrix.times(move[:-1])
        moved_terms = _slopes(programme, moved) * moved
        rise = 0.0 if linear is None else linear @ move[:-1]
        if improved := moved_terms.sum() + rise <= terms.sum() * (1 + tol.SUM_ROUNDING):
            point, residuals, terms, vertex = point + move, moved, moved_terms, None
        if checked := _dual_feasible(programme, face.multipliers):
            proposed, imbalance = checked
            # The bound is u·r, less the imbalance times the way to a better point, whose
            # predictions are within twice this loss of ours.
            its_error = imbalance * 2 * np.abs(residuals).sum() / np.sqrt(len(low))
            held = -np.inf if multipliers is None else multipliers @ residuals - error
            if proposed @ residuals - its_error > held:
                multipliers, error, vertex = proposed, its_error, face.vertex if improved else None
        if budget.exceeded or multipliers is None:
            break
        # Term by term, so that a huge outlier does not hide the others' duality gap.
        if (terms - multipliers * residuals).sum() <= tol.GAP_PER_ROW * len(low) * unit:
            break
    if multipliers is None:
        return None
    pinned = np.abs(multipliers - (low[0] + 1)) < 1 - tol.PINNING_MULTIPLIER
    return Face(point, multipliers, pinned, vertex=vertex)


def _slopes(programme: Programme, residuals: Floats) -> Floats:
    slopes = np.copysign(1.0, residuals)
    slopes += programme.terms.low[0] + 1
    return slopes


def _imbalance(programme: Programme, multipliers: Floats) -> Floats:
    total = programme.matrix.transpose_times(multipliers)
    return total if programme.linear is None else total + programme.linear


def _dual_feasible(programme: Programme, multipliers: Floats) -> tuple[Floats, float] | None:
    """Project `u` onto `Aᵀu + linear = 0` and scale it into its limits; also its imbalance."""
    n_rows, low, high = len(multipliers), programme.terms.low[0], programme.terms.high[0]
    imbalance = _imbalance(programme, multipliers)
    if not norm(imbalance) <= tol.GAP_PER_ROW * n_rows:
        multipliers = multipliers - programme.matrix.times(imbalance) / n_rows
        imbalance = _imbalance(programme, multipliers)
    peak = max(multipliers.min() / low, multipliers.max() / high)
    if peak > 1 + 10 * tol.OPTIMAL_SLOPE and programme.linear is not None:
        return None  # Scaling would unbalance the fixed signs.
    inside = peak < 1 + tol.SUM_ROUNDING
    return multipliers.clip(low, high) if inside else multipliers / peak, norm(imbalance)


def _screen(programme: Programme, perturbation: float, budget: Budget) -> Face:
    """One round, for targets of median size 1. It ends once no fixed sign turns out wrong."""
    matrix, n_rows, width = programme.matrix, programme.n_terms, programme.matrix.width
    # Tied rows must fall on both sides, and keep the side that the pivots give them.
    shifts = perturbation * (2 * jitter(n_rows) - 3)
    targets, point = programme.terms.targets + shifts, np.zeros(width)
    count = max(5 * width, n_rows // 100, _LEAST_NEAR_ROWS)
    if n_rows > 2 * count:
        point, reached = _smoothed_newton(programme, targets, count // 2, budget)
        count = max(count, 2 * reached)
    else:
        count = n_rows
    residuals = matrix.times(point) - targets
    distances = np.abs(residuals)
    if count < n_rows:  # A row of high leverage moves more.
        distances /= np.sqrt(matrix.leverages)
    near, far_from_optimum = np.zeros(n_rows, dtype=bool), width > _SIMPLEX_WIDTH
    while not budget.exceeded:
        near[smallest(distances, count)] = True
        rows, slopes = near.nonzero()[0], _slopes(programme, residuals)
        slopes[rows] = 0.0
        part = programme
        if len(rows) < n_rows:
            part = replace(programme.on_terms(rows)[0], linear=_imbalance(programme, slopes))
        start = _interior_start(part, point, budget) if far_from_optimum else point
        if budget.exceeded and start is not None:
            point = start
            break
        found = None if start is None else minimise_by_long_steps(part, start, shifts[rows], budget)
        if found is not None:
            face, perturbed = found
            wrong = (matrix.times(perturbed) - targets) * slopes < 0
            if budget.exceeded or not wrong.any():
                slopes[rows] = face.multipliers
                return replace(face, multipliers=slopes)
            if np.count_nonzero(wrong) <= count // 4:
                near |= wrong
                point = perturbed
                far_from_optimum &= bool(np.count_nonzero(wrong) > width // 8)
                continue
        if count >= n_rows:
            break
        count, far_from_optimum = 3 * count, width > _SIMPLEX_WIDTH
    return Face(np.append(point, 0.0), _slopes(programme, matrix.times(point) - targets), ~near)


def _interior_start(programme: Programme, start: Floats, budget: Budget) -> Floats | None:
    """A point from which few pivots are left. None if the programme is unbounded."""
    targets = programme.terms.targets - programme.matrix.times(start)
    sizes = np.abs(targets)
    # When most targets are tied, their median is no more than rounding.
    unit = max(median_element(sizes), 0.1 * float(np.minimum(sizes, 1).mean())) or 1.0
    # Moving a target further from the fit, on the same side, does not move the fit.
    moved = programme.with_targets(np.clip(targets / unit, -10 * FAR, 10 * FAR))
    move = approach(moved, budget, tol.CROSSOVER_SUM_GAP, accuracy="rough")[0][:-1]
    return start + unit * move if programme.linear is None or np.abs(move).max() < FAR else None


def _smoothed_newton(
    programme: Programme, targets: Floats, final_count: int, budget: Budget
) -> tuple[Floats, int]:
    """Newton's method on Huber's loss, whose quadratic zone shrinks to `final_count` rows.

    The Hessian comes from a sample of that zone, so a step costs little more than two products.
    Returns the point and the number of rows that the zone got down to.
    """
    matrix, width = programme.matrix, programme.matrix.width
    # Each term is |r| plus its mean slope times r.
    is_tilted = programme.terms.low[0] != -1 or programme.linear is not None
    linear = _imbalance(programme, programme.terms.low + 1) if is_tilted else np.zeros(width)
    point, residuals, count = np.zeros(width), -targets, len(targets) // 2
    for _ in range(_MAX_NEWTON_STEPS):
        sizes = np.abs(residuals)
        stride = max(count // 500, 1) | 1
        zone = np.partition(sizes[::stride], count // stride)[count // stride]
        if not zone > 0 or not budget.spend():
            break
        inside = np.flatnonzero(sizes <= zone)
        sample = matrix.dense_rows(inside[:: max(len(inside) // (40 * width), 1)])
        hessian = sample.T @ sample / len(sample) + _HESSIAN_RIDGE * np.eye(width)
        # g = Aᵀ clip(r, ±zone) + zone · linear, and H = Σ a_i a_iᵀ over the rows inside the zone.
        gradient = matrix.transpose_times(residuals.clip(-zone, zone, out=sizes)) + zone * linear
        direction = -Cholesky(hessian).solve(gradient) / len(inside)
        rates, slope = matrix.times(direction), gradient @ direction
        step = 1.0
        for _ in range(_MAX_BACKTRACKS):
            moved = residuals + step * rates
            overshoot = moved.clip(-zone, zone, out=sizes) @ rates + zone * (linear @ direction)
            if overshoot <= -_SLOPE_REDUCTION * slope:
                break
            step *= slope / (slope - overshoot)  # The secant's root for the derivative.
        point, residuals = point + step * direction, moved
        if norm(direction) < zone:
            if count <= final_count:
                break
            count = max(count // 3, final_count)
    return point, count
