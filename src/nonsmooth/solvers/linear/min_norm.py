"""The optimum with the smallest weights, when there are several."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.band import Band
from nonsmooth.solvers.linear.band_path import follow_path, minimise_on_band
from nonsmooth.solvers.linear.basis import Basis
from nonsmooth.solvers.linear.dense import EPS, Cholesky, norm, null_space

Mask = NDArray[np.bool_]

_SLACK = 1e-11
_TIGHT = 1e-10


def smallest_weights(
    basis: Basis, start: Floats, low: Floats, high: Floats, pinned: Mask, budget: Budget
) -> tuple[Floats, Ints, bool]:
    """Minimise `‖T c‖` subject to `low ≤ A c ≤ high`, holding the `pinned` rows where they are.

    `start` is feasible. Returns the coordinates, the rows that hold them, and whether the
    minimum was reached.
    """
    for _ in range(4):
        coordinates, held, reached = _shrink(basis, start, low, high, pinned, budget)
        # Tolerances follow the size of the start, so a much smaller answer is solved for again.
        if budget.exceeded or 10 * np.abs(coordinates).max() >= np.abs(start).max():
            break
        start = coordinates
    return coordinates, held, reached and not budget.exceeded


def _shrink(
    basis: Basis, start: Floats, low: Floats, high: Floats, pinned: Mask, budget: Budget
) -> tuple[Floats, Ints, bool]:
    columns = basis.columns
    if pinned.all():
        return start, np.flatnonzero(pinned), True
    free = null_space(columns[pinned]) if pinned.any() else np.eye(len(start))
    weights = basis.weights(start)
    if not free.size or not weights.any():
        return start, np.flatnonzero(pinned), True

    # Turn the free directions so that the objective is a sum of squares of single variables.
    left, stretch, right = np.linalg.svd(basis.weights(free), full_matrices=False)
    if len(stretch) < free.shape[1]:  # The bias is free too, and costs nothing.
        right = np.vstack([right, null_space(right).T])
    free = free @ right.T
    predictions = columns @ start
    unit = max(float(np.ptp(predictions)) / 4, 1e-6 * float(np.abs(predictions).max()))
    offsets, stretches = np.zeros((2, free.shape[1] + 1))
    offsets[: len(stretch)] = weights @ left / norm(weights)
    stretches[: len(stretch)] = stretch * unit / norm(weights)
    stretches[-1] = 1.0  # Holds the band's unused `t` at zero.

    moves = columns @ free
    room = np.concatenate([high - predictions, predictions - low]) / unit
    room[(room < 0) & (room >= -_SLACK)] = 0.0
    stuck = pinned | (np.einsum("ij,ij->i", moves, moves) < 1e-18)
    held = np.flatnonzero(pinned | (stuck & (room.reshape(2, -1).min(axis=0) < _TIGHT)))
    room[np.tile(stuck, 2)] = np.inf
    band = Band(moves, np.repeat([1.0, -1.0], len(moves)), room, relaxation=0.0)
    if len(wedged := _wedged_rows(band, budget)):
        pinned = pinned.copy()
        pinned[wedged] = True
        return _shrink(basis, start, low, high, pinned, budget)

    point, active = _least_on_band(band, offsets, stretches, budget)
    residual = offsets + stretches * point
    if band.slack(point).min() < -_SLACK or (
        room.min() >= 0 and norm(residual) > norm(offsets) + 1e-9
    ):
        return start, held, False
    reached = norm(residual) < 1e-9 or _is_stationary(band.dense(active), residual * stretches)
    return start + unit * (free @ point[:-1]), np.union1d(held, active % len(moves)), reached


def _wedged_rows(band: Band, budget: Budget) -> Ints:
    """Rows at an edge that no feasible move takes off it. They leave the band no interior."""
    cone = Band(band.columns, band.scales, np.where(band.bounds < _TIGHT, 0.0, np.inf))
    rows = np.flatnonzero((cone.bounds == 0).reshape(2, -1).any(axis=0))
    if len(rows) < 2:
        return rows[:0]
    solve = partial(follow_path, budget=budget, tolerance=1e-11)
    point, ratios = minimise_on_band(cone.restrict(rows), solve, budget)
    if point[-1] < -1e-9 or budget.exceeded:
        return rows[:0]
    return rows[(ratios > 1e3).reshape(2, -1).any(axis=0)]


def _least_on_band(
    band: Band, offsets: Floats, stretches: Floats, budget: Budget
) -> tuple[Floats, Ints]:
    """Minimise `‖offsets + stretches∘x‖`; also returns the constraints that are active."""
    solve = partial(follow_path, budget=budget, tolerance=1e-13, objective=(offsets, stretches))
    point, _ = minimise_on_band(replace(band, bounds=band.bounds + _SLACK / 8), solve, budget)
    # Interior points stop just short of their edges. Put the point on the ones that it nears.
    slack, size = band.slack(point), norm(offsets + stretches * point)
    for nearness in (1e-5, 1e-7, 1e-9):
        active = np.flatnonzero(slack < nearness)
        exact = _on_edges(band.dense(active), band.bounds[active], point, offsets, stretches)
        no_larger = norm(offsets + stretches * exact) <= size * (1 + 1e-8) + 1e-12
        if no_larger and band.slack(exact).min() >= -_SLACK:
            return exact, active
    return point, np.flatnonzero(slack < 1e-5)


def _is_stationary(active: Floats, gradient: Floats) -> bool:
    """Whether non-negative multiples of the active constraints cancel the gradient."""
    from scipy.optimize import nnls  # Slow to import, and few fits have ties.

    left = nnls(active.T, -gradient, maxiter=30 * len(active))[1] if len(active) else norm(gradient)
    return bool(left <= 1e-5 * norm(gradient) + 1e-9)


def _on_edges(
    rows: Floats, values: Floats, near: Floats, offset: Floats, stretch: Floats
) -> Floats:
    """Minimise `‖offset + stretch∘x‖` subject to `rows @ x = values`."""
    free = np.eye(len(near))
    if len(rows):
        near = near + np.linalg.lstsq(rows, values - rows @ near, rcond=1e-9)[0]
        free = null_space(rows)
    residual = offset + stretch * near
    return near - free @ np.linalg.lstsq(stretch[:, None] * free, residual, rcond=EPS)[0]


def constant_within(low: Floats, high: Floats) -> float | None:
    """A constant between every `low` and `high`: no weights are smaller."""
    bottom, top = float(low.max()), float(high.min())
    if not bottom <= top:
        return None
    return (bottom + top) / 2 if np.isfinite(top - bottom) else float(np.clip(0.0, bottom, top))


def norm_multipliers(basis: Basis, weights: Floats, held: Ints) -> Floats:
    """`ν`, zero outside the rows `held`, with `w = Σ ν_i x_i` and `Σ ν_i = 0`."""
    columns = basis.columns
    multipliers = np.zeros(len(columns))
    with np.errstate(over="ignore", invalid="ignore"):  # ν scales as the square of 1/x.
        gradient = basis.pull_back(weights)
        if len(held) == len(columns):
            return columns @ gradient / len(columns)
        if len(held):
            rows = columns[held]
            normal = Cholesky(rows.T @ rows, ridge=1e-12)
            first = rows @ normal.solve(gradient)
            multipliers[held] = first + rows @ normal.solve(gradient - first @ rows)
    return multipliers
