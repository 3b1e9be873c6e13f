"""The optimum with the smallest weights, when there are several: a quadratic programme."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.band import Band
from nonsmooth.solvers.linear.band_path import SumOfSquares, minimise_on_band
from nonsmooth.solvers.linear.basis import Basis
from nonsmooth.solvers.linear.dense import EPS, RANK_TOLERANCE, Cholesky, norm, null_space

Mask = NDArray[np.bool_]

# The band is scaled so that the predictions vary by about 1, and the norm starts at 1.
_FEASIBLE = 1e-11
_ON_EDGE = 1e-10
_NEGLIGIBLE = 1e-9
_LEAST_UNIT = 1e-6
"""The band's scale where the predictions hardly vary, as a share of their size."""
_CONE_GAP = 1e-11
_NORM_GAP = 1e-13
_ACTIVE_RATIO = 1e3
"""A multiplier this many times its slack marks an active constraint."""
_ACTIVE_SLACKS = (1e-5, 1e-7, 1e-9)
_SAME_NORM = 1e-8
_STATIONARY = 1e-5
_LEAST_SLOPE = 1e-6
"""A share of the largest slope, which stands in for the zero slope of the free bias."""
_MULTIPLIER_RIDGE = 1e-12
_MAX_RESCALINGS = 4


@dataclass(frozen=True, eq=False)
class Optimum:
    """The predictions `A coordinates + constant`."""

    coordinates: Floats
    constant: float = 0.0
    active: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    """The rows that keep the weights from being smaller."""
    confirmed: bool = True
    """Whether the tie-break was carried through."""


@dataclass(frozen=True, eq=False)
class OptimalSet:
    """The `c` with `low ≤ A c ≤ high` that leave the `pinned` rows' predictions as they are."""

    low: Floats
    high: Floats
    pinned: Mask


def smallest_weights(basis: Basis, start: Floats, optima: OptimalSet, budget: Budget) -> Optimum:
    """Minimise `‖w‖ = ‖T c‖` over `optima`, of which `start` is one."""
    bottom, top = float(optima.low.max()), float(optima.high.min())
    if not basis.has_intercept:
        bottom, top = max(bottom, 0.0), min(top, 0.0)
    if bottom <= top:  # A constant is optimal, and no weights are smaller.
        constant = (bottom + top) / 2 if np.isfinite(top - bottom) else np.clip(0.0, bottom, top)
        return Optimum(np.zeros_like(start), float(constant))
    if np.count_nonzero(optima.pinned) == len(optima.pinned):
        return Optimum(start, active=np.arange(len(optima.pinned)))
    for _ in range(_MAX_RESCALINGS):
        optimum = _shrink(basis, start, optima, budget)
        # Tolerances follow the size of the start, so a much smaller answer is solved for again.
        if budget.exceeded or 10 * np.abs(optimum.coordinates).max() >= np.abs(start).max():
            break
        start = optimum.coordinates
    return replace(optimum, confirmed=False) if budget.exceeded else optimum


def _shrink(basis: Basis, start: Floats, optima: OptimalSet, budget: Budget) -> Optimum:
    """Move to `c = start + unit · F x`, where the columns of `F` leave the pinned rows alone."""
    columns, pinned = basis.columns, optima.pinned
    free = null_space(columns[pinned]) if pinned.any() else np.eye(len(start))
    weights = basis.weights(start)
    if not free.size or not weights.any():
        return Optimum(start, active=np.flatnonzero(pinned))

    # With T F = U S Vᵀ and F V in place of F, ‖w‖² = ‖Uᵀw₀ + unit · S x‖² + a constant.
    left, singular, right = np.linalg.svd(basis.weights(free), full_matrices=False)
    if len(singular) < free.shape[1]:  # The bias is free too, and costs nothing.
        right = np.vstack([right, null_space(right).T])
    free = free @ right.T
    predictions = columns @ start
    unit = max(float(np.ptp(predictions)) / 4, _LEAST_UNIT * float(np.abs(predictions).max()))
    offsets, slopes = np.zeros((2, free.shape[1] + 1))
    offsets[: len(singular)] = weights @ left / norm(weights)
    slopes[: len(singular)] = singular * unit / norm(weights)
    slopes[-1] = 1.0  # Holds the band's unused `t` at zero.
    objective = SumOfSquares(offsets, slopes)

    moves = columns @ free
    room = np.concatenate([optima.high - predictions, predictions - optima.low]) / unit
    room[(room < 0) & (room >= -_FEASIBLE)] = 0.0
    fixed = pinned | (np.einsum("ij,ij->i", moves, moves) < _NEGLIGIBLE**2)
    held = np.flatnonzero(pinned | (fixed & (room.reshape(2, -1).min(axis=0) < _ON_EDGE)))
    room[np.tile(fixed, 2)] = np.inf
    band = Band(moves, np.repeat([1.0, -1.0], len(moves)), room, relaxation=0.0)
    if len(equalities := _implicit_equalities(band, budget)):
        pinned = pinned.copy()
        pinned[equalities] = True
        return _shrink(basis, start, replace(optima, pinned=pinned), budget)

    optimum = Optimum(start, active=held, confirmed=False)
    for method in (_by_interior_point, _by_active_set):
        point, active = method(band, objective, budget)
        terms = objective.terms(point)
        grew = room.min() >= 0 and norm(terms) > norm(offsets) + _NEGLIGIBLE
        if not grew and band.slack(point).min() >= -_FEASIBLE:
            least = norm(terms) < _NEGLIGIBLE or _is_stationary(band.dense(active), terms * slopes)
            rows = np.union1d(held, active % len(moves))
            optimum = Optimum(start + unit * (free @ point[:-1]), active=rows, confirmed=least)
        if optimum.confirmed or budget.exceeded:
            break
    return optimum


def _implicit_equalities(band: Band, budget: Budget) -> Ints:
    """Rows at an edge that no feasible move takes off it. They leave the band no interior.

    Minimise `t` subject to `G x ≤ t` over the edges at which rows lie. If no `t < 0` is possible,
    the constraints with positive multipliers are equalities at every feasible point.
    """
    cone = Band(band.columns, band.scales, np.where(band.bounds < _ON_EDGE, 0.0, np.inf))
    rows = np.flatnonzero((cone.bounds == 0).reshape(2, -1).any(axis=0))
    if len(rows) < 2:
        return rows[:0]
    point, ratios = minimise_on_band(cone.restrict(rows), budget, _CONE_GAP)
    if point[-1] < -_NEGLIGIBLE or budget.exceeded:
        return rows[:0]
    return rows[(ratios > _ACTIVE_RATIO).reshape(2, -1).any(axis=0)]


def _by_interior_point(band: Band, objective: SumOfSquares, budget: Budget) -> tuple[Floats, Ints]:
    """The minimiser, and the constraints that are active there."""
    widened = replace(band, bounds=band.bounds + _FEASIBLE / 8)
    point, _ = minimise_on_band(widened, budget, _NORM_GAP, objective)
    # Interior points stop just short of their edges. Put the point on the ones that it nears.
    slack = band.slack(point)
    largest = norm(objective.terms(point)) * (1 + _SAME_NORM) + _FEASIBLE / 10
    for nearness in _ACTIVE_SLACKS:
        active = np.flatnonzero(slack < nearness)
        exact = _least_on_edges(band.dense(active), band.bounds[active], point, objective)
        if norm(objective.terms(exact)) <= largest and band.slack(exact).min() >= -_FEASIBLE:
            return exact, active
    return point, np.flatnonzero(slack < _ACTIVE_SLACKS[0])


def _by_active_set(band: Band, objective: SumOfSquares, budget: Budget) -> tuple[Floats, Ints]:
    """The same, slower, for optima that form a sliver too thin for normal equations, as splines do.

    In `v = offsets + slopes∘x` this is Lawson and Hanson's least-distance problem: minimise `‖v‖`
    subject to `E v ≤ f`. If `λ ≥ 0` minimises `‖Eᵀλ‖² + (f·λ + 1)²`, then `v = −Eᵀλ / (f·λ + 1)`.
    """
    from scipy.optimize import nnls

    finite = np.flatnonzero(np.isfinite(band.bounds))
    if not len(finite) or not budget.spend():
        return np.zeros_like(objective.slopes), finite[:0]
    rows, bounds = band.dense(finite), band.bounds[finite] + _FEASIBLE / 8
    slopes = np.maximum(objective.slopes, _LEAST_SLOPE * objective.slopes[:-1].max())
    system = np.vstack([(rows / slopes).T, bounds + rows @ (objective.offsets / slopes)])
    system /= np.linalg.norm(system, axis=0)
    wanted = np.append(np.zeros(len(slopes)), -1.0)
    multipliers = nnls(system, wanted, maxiter=30 * sum(system.shape))[0]
    active, residual = multipliers > 0, system @ multipliers - wanted
    point = (-residual[:-1] / max(residual[-1], EPS) - objective.offsets) / slopes
    return _least_on_edges(rows[active], bounds[active], point, objective, EPS), finite[active]


def _is_stationary(active: Floats, gradient: Floats) -> bool:
    """The KKT condition: `gradient + activeᵀλ = 0` for some `λ ≥ 0`."""
    from scipy.optimize import nnls  # Slow to import, and few fits have ties.

    residual = norm(gradient)
    if len(active):
        residual = nnls(active.T, -gradient, maxiter=30 * len(active))[1]
    return bool(residual <= _STATIONARY * norm(gradient) + _NEGLIGIBLE)


def _least_on_edges(
    rows: Floats,
    values: Floats,
    near: Floats,
    objective: SumOfSquares,
    rcond: float = RANK_TOLERANCE,
) -> Floats:
    """Minimise `objective` subject to `rows @ x = values`, by the null-space method."""
    free = np.eye(len(near))
    if len(rows):
        near = near + np.linalg.lstsq(rows, values - rows @ near, rcond=rcond)[0]
        free = null_space(rows, rcond)
    jacobian = objective.slopes[:, None] * free
    return near - free @ np.linalg.lstsq(jacobian, objective.terms(near), rcond=EPS)[0]


def norm_multipliers(basis: Basis, weights: Floats, active: Ints) -> Floats:
    """`ν`, zero outside the `active` rows, with `w = Σ ν_i x_i` and `Σ ν_i = 0`.

    In the basis this reads `Aᵀν = Tᵀw`, of which the least solution is taken.
    """
    columns = basis.columns
    multipliers = np.zeros(len(columns))
    with np.errstate(over="ignore", invalid="ignore"):  # ν scales as the square of 1/x.
        gradient = basis.pull_back(weights)
        if len(active) == len(columns):
            return columns @ gradient / len(columns)
        if len(active):
            rows = columns[active]
            normal = Cholesky(rows.T @ rows, ridge=_MULTIPLIER_RIDGE)
            first = rows @ normal.solve(gradient)
            multipliers[active] = first + rows @ normal.solve(gradient - first @ rows)
    return multipliers
