"""The least-absolute-deviation fit: minimise `Σ_i |w·x_i + b − y_i|`."""

import numpy as np

from nonsmooth.activations import ACTIVATIONS
from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.basis import Basis, build_basis
from nonsmooth.solvers.budget import DEFAULT_MAX_ITER, DEFAULT_TOL, Budget
from nonsmooth.solvers.dense import EPS, jitter, smallest
from nonsmooth.solvers.l1_approach import frisch_newton, smoothed_newton
from nonsmooth.solvers.l1_simplex import descend
from nonsmooth.solvers.min_norm import constant_within, norm_multipliers, smallest_weights
from nonsmooth.solvers.result import forgivable, linear_network, target_spread
from nonsmooth.solvers.solution import Solution
from nonsmooth.solvers.vertex import FREE

_SIMPLEX_WIDTH = 32


def fit_manhattan(
    X: Floats,
    y: Floats,
    *,
    tie_break: str = "min_norm",
    tol: float = DEFAULT_TOL,
    atol: float | None = None,
    rcond: float | None = None,
    max_iter: int = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
) -> Solution:
    """Solve to an exact vertex.

    The fit has converged when its bounds are within `atol`, or else `tol` of the targets'
    spread. `max_iter` counts Newton steps and pivots.
    """
    budget = Budget(max_iter, time_limit)
    tolerance = tol * target_spread(y) if atol is None else atol
    basis = build_basis(X, tie_break, rcond)
    shift = _middle(y)
    centred = y - shift
    coordinates, multipliers, lower = _minimise(basis, centred, budget)

    held, settled = np.zeros(0, dtype=np.intp), tie_break == "basic"
    if tie_break == "min_norm" and not budget.exceeded:
        coordinates, constant, held, settled = _smallest_optimum(
            basis, centred, coordinates, multipliers, budget
        )
        shift += constant
    weights, bias = basis.model(X, coordinates, shift)
    network = linear_network(ACTIVATIONS["identity"], weights, bias)
    loss = float(np.abs(network.predict(X) - y).sum())
    rounding = basis.rounding(weights, bias)
    lower = min(max(lower - np.sqrt(len(y)) * rounding - 8 * EPS * loss, 0.0), loss)
    closed = loss - lower <= tolerance + len(y) * forgivable(rounding, y)
    return Solution(
        network,
        loss,
        float(lower),
        multipliers=multipliers,
        status=budget.status(closed and settled),
        n_iter=budget.used,
        rank=basis.rank,
        trace=np.array([[0.0, max(float(np.abs(y).sum()), loss)], [lower, loss]]),
        norm_multipliers=norm_multipliers(basis, weights, held)
        if tie_break == "min_norm"
        else np.zeros(0),
    )


def _middle(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _minimise(basis: Basis, y: Floats, budget: Budget) -> tuple[Floats, Floats, float]:
    """The best coordinates, the best multipliers, and the lower bound that these prove."""
    columns = basis.columns
    point = basis.project(y)
    gaps = y - columns @ point
    multipliers, lower = np.zeros(len(y)), 0.0
    if basis.interpolates or np.abs(gaps).max() <= 16 * EPS * np.abs(y).max():
        return point, multipliers, lower
    loss = np.abs(gaps).sum()
    if np.abs(y).sum() < loss:  # Outliers have dragged least squares away.
        point, gaps, loss = np.zeros_like(point), y, np.abs(y).sum()

    # A further round measures the perturbation against the much smaller residuals of the last.
    for perturbation in (1e-11, 1e-9, 1e-7):
        sizes = np.abs(gaps)
        unit = _middle(sizes[sizes > 1e-13 * sizes.mean()])
        move, proposed = _solve(columns, gaps / unit, perturbation, budget)
        moved = gaps - columns @ (unit * move)
        if (new_loss := np.abs(moved).sum()) <= loss * (1 + 1e-13):
            point, gaps, loss = point + unit * move, moved, new_loss
        proposed, proven = _check(basis, proposed, gaps)
        if proven > lower:
            multipliers, lower = proposed, proven
        if budget.exceeded or loss - lower <= 1e-11 * loss:
            break
    return point, multipliers, lower


def _check(basis: Basis, multipliers: Floats, gaps: Floats) -> tuple[Floats, float]:
    """With `Aᵀu = 0` and `|u| ≤ 1`, every model's loss is at least `Σ u_i r_i`, a constant."""
    n_rows = len(gaps)
    defect = np.linalg.norm(multipliers @ basis.columns)
    if not defect <= 1e-12 * n_rows:
        multipliers = multipliers - basis.columns @ basis.project(multipliers)
        defect = np.linalg.norm(multipliers @ basis.columns)
    peak = np.abs(multipliers).max()
    multipliers = np.clip(multipliers, -1, 1) if peak < 1 + 1e-13 else multipliers / peak
    # A better model's predictions are within twice this loss of ours, in any norm.
    doubt = defect * 2 * np.abs(gaps).sum() / np.sqrt(n_rows)
    return multipliers, float(-(multipliers @ gaps) - doubt)


def _solve(
    columns: Floats, y: Floats, perturbation: float, budget: Budget
) -> tuple[Floats, Floats]:
    """Portnoy and Koenker's screening: solve on the rows near the fit, and fix the others' signs.

    The answer is optimal for all rows once none of the fixed signs turns out wrong.
    """
    n_rows, width = columns.shape
    exact, y = y, y + perturbation * (2 * jitter(n_rows) - 3)
    point = np.zeros(width)
    count = max(5 * width, n_rows // 100, 150)
    if n_rows > 2 * count:
        point = smoothed_newton(columns, y, count // 2, budget)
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
        pull, part = multipliers @ columns, columns[rows]
        start: Floats | None = point
        if far_from_optimum:
            move = frisch_newton(part, y[rows] - part @ point, pull, budget)
            start = None if move is None else point + move
        if budget.exceeded and start is not None:
            return start, np.sign(columns @ start - y)
        found = None if start is None else descend(part, y[rows], pull, start, budget)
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
        count, far_from_optimum = 2 * count, width > _SIMPLEX_WIDTH


def _smallest_optimum(
    basis: Basis, y: Floats, start: Floats, multipliers: Floats, budget: Budget
) -> tuple[Floats, float, Ints, bool]:
    """At every optimum, a residual is zero where `|u_i| < 1`, and has the sign of `u_i` elsewhere."""
    pinned = np.abs(multipliers) < 1 - 1e-8
    low = np.where(pinned | (multipliers > 0), y, -np.inf)
    high = np.where(pinned | (multipliers < 0), y, np.inf)
    constant = constant_within(low, high)
    if constant is not None:
        return np.zeros_like(start), constant, np.zeros(0, dtype=np.intp), True
    coordinates, held, settled = smallest_weights(basis, start, low, high, pinned, budget)
    return coordinates, 0.0, held, settled
