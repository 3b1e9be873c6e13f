"""Linear and quadratic programmes over a band, by interior-point steps and row generation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.band import Band
from nonsmooth.solvers.linear.dense import Cholesky, smallest
from nonsmooth.solvers.linear.interior import MAX_STEPS, Direction, predictor_corrector


def minimise_on_band(
    band: Band, solve: Callable[[Band], tuple[Floats, Floats]], budget: Budget, ignore: int = 0
) -> tuple[Floats, Floats]:
    """Row generation: `solve` on the tightest rows, until at most `ignore` others are violated.

    Returns the point, and for each constraint the ratio of its multiplier to its slack.
    """
    n_rows, width = band.columns.shape
    batch = max(8 * width, 200)
    if n_rows <= 2 * batch:
        return solve(band)
    working = np.zeros(n_rows, dtype=bool)
    room = band.bounds.reshape(2, -1).min(axis=0)
    while True:
        working[smallest(room, batch)] = True
        point, ratios = solve(band.restrict(np.flatnonzero(working)))
        room = band.slack(point).reshape(2, -1).min(axis=0)
        room[working] = np.inf
        if budget.exceeded or np.count_nonzero(room < 0) <= ignore:
            everywhere = np.zeros(2 * n_rows)
            everywhere[np.tile(working, 2)] = ratios
            return point, everywhere


def follow_path(
    band: Band,
    budget: Budget,
    tolerance: float,
    objective: tuple[Floats, Floats] | None = None,
) -> tuple[Floats, Floats]:
    """Minimise `t`, or `½‖a + s∘x‖²` for an `objective` `(a, s)`, subject to `G x ≤ h`."""
    finite = np.isfinite(band.bounds)
    count = np.count_nonzero(finite)
    keep = slice(None) if count == len(finite) else finite
    bounds = band.bounds[keep]
    point = np.zeros(band.columns.shape[1] + 1)
    gradient, curvature = np.zeros_like(point), np.zeros_like(point)
    if objective is None:
        gradient[-1] = 1.0
        if count < len(finite):
            # An open band has no centre, and the path would run off to infinity.
            curvature[:-1] = 1e-6
        point[-1] = 0.3 - bounds.min(initial=0.0)
        slack = bounds + point[-1]
        dual = 1 / slack / (1 / slack).sum()
    else:
        offset, stretch = objective
        gradient, curvature = offset * stretch, stretch**2
        slack, dual = np.maximum(bounds, 0.0) + 1.0, np.ones(count)

    def scatter(values: Floats) -> Floats:
        if count == len(finite):
            return values
        spread = np.zeros(len(finite))
        spread[keep] = values
        return spread

    def newton(normal: Cholesky, primal: Floats, stationary: Floats, rhs: Floats) -> Direction:
        move = normal.solve(
            stationary - band.combine(scatter((rhs - dual * primal) / slack + dual))
        )
        d_slack = primal - band.times(move)[keep]
        return move, d_slack, (rhs - dual * d_slack) / slack

    for _ in range(MAX_STEPS if count else 0):
        primal = bounds - band.times(point)[keep] - slack
        if objective is None:
            done = slack @ dual <= tolerance or point[-1] < band.FLOOR
        else:
            value = np.square(offset + stretch * point).sum()
            done = slack @ dual <= tolerance * value and np.abs(primal).max() <= tolerance
        if done or not budget.spend():
            break
        matrix = band.normal_matrix(scatter(dual / slack))
        np.einsum("ii->i", matrix)[:] += curvature
        try:
            normal = Cholesky(matrix)
        except np.linalg.LinAlgError:
            break  # Only close to the optimum; the caller finishes and checks the point.
        step = partial(newton, normal, primal, -gradient - curvature * point)
        point = point + predictor_corrector(slack, dual, step, same_step=objective is not None)
    return point, scatter(dual / slack)
