"""A minimiser of `‖A c − y‖₁ + cost·c` for orthonormal `A`, with its multipliers.

`cost` stands for rows that were set aside with a fixed sign.
"""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.basis import Basis
from nonsmooth.solvers.linear.dense import EPS, jitter, median_element, smallest
from nonsmooth.solvers.linear.vertex import FREE
from nonsmooth.solvers.manhattan.simplex import descend
from nonsmooth.solvers.manhattan.warm_start import frisch_newton, smoothed_newton

_SIMPLEX_WIDTH = 32


def minimise(basis: Basis, y: Floats, cost: Floats, budget: Budget) -> tuple[Floats, Floats, float]:
    """The best coordinates, checked multipliers, and the error that rounding leaves in their bound.

    Without multipliers that pass the check, the error is infinite.
    """
    columns = basis.columns
    point = basis.project(y)
    gaps = y - columns @ point
    multipliers, error = np.zeros(len(y)), np.inf if cost.any() else 0.0
    if basis.interpolates or np.abs(gaps).max() <= 16 * EPS * np.abs(y).max():
        return point, multipliers, error
    if np.abs(y).sum() < np.abs(gaps).sum():  # Outliers have dragged least squares away.
        point, gaps = np.zeros_like(point), y

    # A further round measures the perturbation against the much smaller residuals of the last.
    for perturbation in (1e-11, 1e-9, 1e-7):
        sizes = np.abs(gaps)
        unit = median_element(sizes[sizes > 1e-13 * median_element(sizes)])
        move, proposed = _screen(columns, gaps / unit, cost, perturbation, budget)
        moved = gaps - columns @ (unit * move)
        if np.abs(moved).sum() + unit * (cost @ move) <= sizes.sum() * (1 + 1e-13):
            point, gaps = point + unit * move, moved
        proposed, its_error = _check(basis, proposed, cost, gaps)
        if proposed @ gaps + its_error < multipliers @ gaps + error:
            multipliers, error = proposed, its_error
        # Term by term, so that a huge outlier does not hide the others' gap.
        gap = np.sum(np.abs(gaps) + multipliers * gaps)
        if budget.exceeded or error == np.inf or gap <= 1e-12 * len(y) * unit:
            break
    return point, multipliers, error


def _check(basis: Basis, multipliers: Floats, cost: Floats, gaps: Floats) -> tuple[Floats, float]:
    """With `Aᵀu + cost = 0` and `|u| ≤ 1`, no loss is below `Σ u_i r_i`, which is a constant."""
    n_rows = len(gaps)
    defect = multipliers @ basis.columns + cost
    if not np.linalg.norm(defect) <= 1e-12 * n_rows:
        multipliers = multipliers - basis.columns @ defect / n_rows
        defect = multipliers @ basis.columns + cost
    peak = np.abs(multipliers).max()
    if peak > 1 + 1e-9 and cost.any():
        return multipliers, np.inf
    multipliers = multipliers.clip(-1, 1) if peak < 1 + 1e-13 else multipliers / peak
    # A better model's predictions are within twice this loss of ours.
    return multipliers, float(np.linalg.norm(defect) * 2 * np.abs(gaps).sum() / np.sqrt(n_rows))


def _screen(
    columns: Floats, y: Floats, cost: Floats, perturbation: float, budget: Budget
) -> tuple[Floats, Floats]:
    """Portnoy and Koenker's screening: solve on the rows near the fit, and fix the others' signs.

    The answer is optimal for all rows once none of the fixed signs turns out wrong.
    """
    n_rows, width = columns.shape
    exact, y = y, y + perturbation * (2 * jitter(n_rows) - 3)
    point = np.zeros(width)
    count = max(5 * width, n_rows // 100, 150)
    if n_rows > 2 * count:
        point, reached = smoothed_newton(columns, y, cost, count // 2, budget)
        count = max(count, 2 * reached)
    else:
        count = n_rows
    residuals = columns @ point - y
    closeness = np.abs(residuals)
    if count < n_rows:  # A row of high leverage moves more.
        closeness /= np.sqrt(np.einsum("ij,ij->i", columns, columns))
    near = np.zeros(n_rows, dtype=bool)
    far_from_optimum = width > _SIMPLEX_WIDTH
    while True:
        near[smallest(closeness, count)] = True
        rows = np.flatnonzero(near)
        multipliers = np.sign(residuals)
        if budget.exceeded:
            return point, multipliers
        multipliers[rows] = 0.0
        fixed, part = multipliers @ columns + cost, columns[rows]
        start: Floats | None = point
        if far_from_optimum:
            move = frisch_newton(part, y[rows] - part @ point, fixed, budget)
            start = None if move is None else point + move
        if budget.exceeded and start is not None:
            return start, np.sign(columns @ start - y)
        found = None if start is None else descend(part, y[rows], fixed, start, budget)
        if found is not None:
            vertex, multipliers[rows] = found
            candidate = vertex.point()
            wrong = ((columns @ candidate - y) * multipliers < 0) & ~near
            if budget.exceeded or not wrong.any():
                real = vertex.members != FREE
                vertex.values[real] = exact[rows[vertex.members[real]]]
                return vertex.point(), multipliers
            if np.count_nonzero(wrong) <= count // 4:
                near |= wrong
                point = candidate
                far_from_optimum &= np.count_nonzero(wrong) > width // 8
                continue
        if count >= n_rows:
            return point, np.sign(residuals)
        count, far_from_optimum = 3 * count, width > _SIMPLEX_WIDTH
