"""The optimum with the smallest weights, when there are several."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.band import Band
from nonsmooth.solvers.basis import Basis
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.dense import EPS, Cholesky, length, null_space
from nonsmooth.solvers.interior import follow_path, minimise_on_band

Mask = NDArray[np.bool_]

_SLACK = 1e-11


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
        if not reached or 10 * np.abs(coordinates).max() >= np.abs(start).max():
            break
        start = coordinates
    return coordinates, held, reached


def _shrink(
    basis: Basis, start: Floats, low: Floats, high: Floats, pinned: Mask, budget: Budget
) -> tuple[Floats, Ints, bool]:
    columns = basis.columns
    held = np.flatnonzero(pinned)
    if pinned.all():
        return start, held, True
    free = null_space(columns[held]) if len(held) else np.eye(len(start))
    weights = basis.weights(start)
    if not free.size or not weights.any():
        return start, held, True

    # Turn the free directions so that the objective is a sum of squares of single variables.
    left, stretch, right = np.linalg.svd(basis.weights(free), full_matrices=False)
    if len(stretch) < free.shape[1]:  # The bias is free too, and costs nothing.
        right = np.vstack([right, null_space(right).T])
    free = free @ right.T
    predictions = columns @ start
    unit = max(float(np.ptp(predictions)) / 4, 1e-6 * float(np.abs(predictions).max()))
    norm = length(weights)
    offsets, stretches = np.zeros((2, free.shape[1] + 1))
    offsets[: len(stretch)] = weights @ left / norm
    stretches[: len(stretch)] = stretch * unit / norm
    stretches[-1] = 1.0  # Holds the band's unused `t` at zero.

    moves = columns @ free
    room = np.concatenate([high - predictions, predictions - low]) / unit
    inside = room.min() >= -_SLACK
    room[(room < 0) & (room >= -_SLACK)] = 0.0
    room[np.tile(pinned | (np.einsum("ij,ij->i", moves, moves) < 1e-18), 2)] = np.inf
    band = Band(moves, np.repeat([1.0, -1.0], len(moves)), room + _SLACK / 8, give=0.0)
    solve = partial(follow_path, budget=budget, tolerance=1e-13, objective=(offsets, stretches))
    point, _ = minimise_on_band(band, solve, budget)

    # Interior points stop just short of their edges. Put the point on the ones that it nears.
    def size(candidate: Floats) -> float:
        return length(offsets + stretches * candidate)

    slack = band.slack(point)
    for nearness in (1e-5, 1e-7, 1e-9):
        active = np.flatnonzero(slack < nearness)
        exact = _on_edges(band.dense(active), room[active], point, offsets, stretches)
        if band.slack(exact).min() >= -_SLACK and size(exact) <= size(point) * (1 + 1e-8) + 1e-12:
            point = exact
            break
    if band.slack(point).min() < -_SLACK or (inside and size(point) > size(0 * point) + 1e-9):
        return start, held, False
    held = np.union1d(held, active % len(moves))
    return start + unit * (free @ point[:-1]), held, budget.exceeded is None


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
