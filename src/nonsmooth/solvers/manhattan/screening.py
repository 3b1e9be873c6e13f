"""Solving an L1 programme on the rows near its fit, with the signs of the others fixed.

The idea is the preprocessing of S. Portnoy and R. Koenker, "The Gaussian hare and the Laplacian
tortoise", Statistical Science 12 (1997).
"""

from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.basis import Basis
from nonsmooth.solvers.linear.dense import EPS, jitter, median_element, smallest
from nonsmooth.solvers.linear.vertex import FREE
from nonsmooth.solvers.manhattan.programme import L1Programme
from nonsmooth.solvers.manhattan.simplex import descend
from nonsmooth.solvers.manhattan.warm_start import frisch_newton, smoothed_newton

_SIMPLEX_WIDTH = 32
_LEAST_NEAR_ROWS = 150
_PERTURBATIONS = (1e-11, 1e-9, 1e-7)
"""Shares of the median residual, which is far smaller in each round than in the last."""
_EXACT_FIT = 16 * EPS
_ROUNDING = 1e-13
_GAP_PER_ROW = 1e-12
_IMBALANCE_PER_ROW = 1e-12
_MULTIPLIER_EXCESS = 1e-9


def minimise(basis: Basis, whole: L1Programme, budget: Budget) -> tuple[Floats, Floats | None]:
    """The best coordinates for all rows of `basis`, and multipliers if any pass the check."""
    columns, y, cost = whole.columns, whole.y, whole.cost
    point = basis.project(y)
    remainder = y - columns @ point
    multipliers, error = None if cost.any() else np.zeros(len(y)), 0.0
    if basis.interpolates or np.abs(remainder).max() <= _EXACT_FIT * np.abs(y).max():
        return point, multipliers
    if np.abs(y).sum() < np.abs(remainder).sum():  # Outliers have dragged least squares away.
        point, remainder = np.zeros_like(point), y

    # Iterative refinement: each round fits what the last one left of the targets.
    for perturbation in _PERTURBATIONS:
        sizes = np.abs(remainder)
        unit = median_element(sizes[sizes > _ROUNDING * median_element(sizes)])
        programme = replace(whole, y=remainder / unit)
        move, proposed = _screen(programme, perturbation, budget)
        moved = remainder - columns @ (unit * move)
        if whole.value(-moved) + unit * (cost @ move) <= whole.value(-remainder) * (1 + _ROUNDING):
            point, remainder = point + unit * move, moved
        if checked := _dual_feasible(programme, proposed):
            proposed, imbalance = checked
            # The bound is −u·remainder, less the imbalance times the way to a better point,
            # whose predictions are within twice this loss of ours.
            its_error = imbalance * 2 * np.abs(remainder).sum() / np.sqrt(len(y))
            held = np.inf if multipliers is None else multipliers @ remainder + error
            if proposed @ remainder + its_error < held:
                multipliers, error = proposed, its_error
        if budget.exceeded or multipliers is None:
            break
        # Term by term, so that a huge outlier does not hide the others' duality gap.
        gaps = np.abs(remainder) + (multipliers - whole.tilt) * remainder
        if gaps.sum() <= _GAP_PER_ROW * len(y) * unit:
            break
    return point, multipliers


def _dual_feasible(programme: L1Programme, multipliers: Floats) -> tuple[Floats, float] | None:
    """Project `u` onto `Aᵀu + cost = 0` and scale it into its limits; also its imbalance's norm."""
    n_rows = len(multipliers)
    imbalance = programme.imbalance(multipliers)
    if not np.linalg.norm(imbalance) <= _IMBALANCE_PER_ROW * n_rows:
        multipliers = multipliers - programme.columns @ imbalance / n_rows  # AᵀA = N I
        imbalance = programme.imbalance(multipliers)
    low, high = programme.tilt - 1, programme.tilt + 1
    peak = max(multipliers.min() / low, multipliers.max() / high)
    if peak > 1 + _MULTIPLIER_EXCESS and programme.cost.any():
        return None  # Scaling would unbalance the fixed signs.
    multipliers = multipliers.clip(low, high) if peak < 1 + _ROUNDING else multipliers / peak
    return multipliers, float(np.linalg.norm(imbalance))


def _screen(exact: L1Programme, perturbation: float, budget: Budget) -> tuple[Floats, Floats]:
    """A point and multipliers, optimal for all rows once no fixed sign turns out wrong."""
    columns = exact.columns
    n_rows, width = columns.shape
    programme = replace(exact, y=exact.y + perturbation * (2 * jitter(n_rows) - 3))
    point = np.zeros(width)
    count = max(5 * width, n_rows // 100, _LEAST_NEAR_ROWS)
    if n_rows > 2 * count:
        point, reached = smoothed_newton(programme, count // 2, budget)
        count = max(count, 2 * reached)
    else:
        count = n_rows
    residuals = programme.residuals(point)
    distances = np.abs(residuals)
    if count < n_rows:  # A row of high leverage moves more.
        distances /= np.sqrt(np.einsum("ij,ij->i", columns, columns))
    near = np.zeros(n_rows, dtype=bool)
    far_from_optimum = width > _SIMPLEX_WIDTH
    while True:
        near[smallest(distances, count)] = True
        rows = np.flatnonzero(near)
        multipliers = programme.slopes(residuals)
        if budget.exceeded:
            return point, multipliers
        multipliers[rows] = 0.0
        part = programme.keeping(rows, multipliers)
        start = frisch_newton(part, point, budget) if far_from_optimum else point
        if budget.exceeded and start is not None:
            return start, programme.slopes(programme.residuals(start))
        found = None if start is None else descend(part, start, budget)
        if found is not None:
            vertex, multipliers[rows] = found
            candidate = vertex.point()
            wrong = (programme.residuals(candidate) * multipliers < 0) & ~near
            if budget.exceeded or not wrong.any():
                real = vertex.members != FREE
                vertex.values[real] = exact.y[rows[vertex.members[real]]]
                return vertex.point(), multipliers
            if np.count_nonzero(wrong) <= count // 4:
                near |= wrong
                point = candidate
                far_from_optimum &= np.count_nonzero(wrong) > width // 8
                continue
        if count >= n_rows:
            return point, programme.slopes(residuals)
        count, far_from_optimum = 3 * count, width > _SIMPLEX_WIDTH
