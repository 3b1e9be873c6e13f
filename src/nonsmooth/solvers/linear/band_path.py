"""Linear and quadratic programmes over a band, by interior-point steps and row generation."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.band import Band
from nonsmooth.solvers.linear.dense import Cholesky
from nonsmooth.solvers.linear.interior import MAX_STEPS, Direction, predictor_corrector
from nonsmooth.solvers.linear.working_set import next_batch

_BATCH_PER_COLUMN = 8
_LEAST_BATCH = 200
_STARTING_SLACK = 0.3
_OPEN_BAND_RIDGE = 1e-6
"""A band that is open on one side has no centre, and the path would run off to infinity."""


@dataclass(frozen=True, eq=False)
class SumOfSquares:
    """The objective `½‖offsets + slopes∘x‖²`."""

    offsets: Floats
    slopes: Floats

    def terms(self, point: Floats) -> Floats:
        return self.offsets + self.slopes * point


def minimise_on_band(
    band: Band,
    budget: Budget,
    tolerance: float,
    objective: SumOfSquares | None = None,
    ignore: int = 0,
) -> tuple[Floats, Floats]:
    """Minimise `objective`, or else `t`, subject to `G x ≤ h`, to a duality gap of `tolerance`.

    Solves on a working set of rows, which grows until at most `ignore` others are violated.
    Returns the point, and for each constraint the ratio of its multiplier to its slack.
    """
    n_rows, width = band.columns.shape
    batch = max(_BATCH_PER_COLUMN * width, _LEAST_BATCH)
    if n_rows <= 2 * batch:
        return _follow_path(band, budget, tolerance, objective)
    working = np.zeros(n_rows, dtype=bool)
    room = band.bounds.reshape(2, -1).min(axis=0)
    while True:
        working[next_batch(band.columns, room, batch, violated_only=bool(working.any()))] = True
        part = band.restrict(np.flatnonzero(working))
        point, ratios = _follow_path(part, budget, tolerance, objective)
        room = band.slack(point).reshape(2, -1).min(axis=0)
        room[working] = np.inf
        if budget.exceeded or np.count_nonzero(room < 0) <= ignore:
            everywhere = np.zeros(2 * n_rows)
            everywhere[np.tile(working, 2)] = ratios
            return point, everywhere


def _follow_path(
    band: Band, budget: Budget, tolerance: float, objective: SumOfSquares | None
) -> tuple[Floats, Floats]:
    """Minimise `g·x + ½ xᵀ H x` for a diagonal `H`, with slacks `s = h − G x` and duals `z`."""
    finite = np.isfinite(band.bounds)
    count = np.count_nonzero(finite)
    keep = slice(None) if count == len(finite) else finite
    bounds = band.bounds[keep]
    point = np.zeros(band.columns.shape[1] + 1)
    gradient, curvature = np.zeros_like(point), np.zeros_like(point)
    if objective is None:
        gradient[-1] = 1.0
        if count < len(finite):
            curvature[:-1] = _OPEN_BAND_RIDGE
        point[-1] = _STARTING_SLACK - bounds.min(initial=0.0)
        slack = bounds + point[-1]
        dual = 1 / slack / (1 / slack).sum()
    else:
        gradient, curvature = objective.offsets * objective.slopes, objective.slopes**2
        slack, dual = np.maximum(bounds, 0.0) + 1.0, np.ones(count)

    def on_all_edges(values: Floats) -> Floats:
        if count == len(finite):
            return values
        padded = np.zeros(len(finite))
        padded[keep] = values
        return padded

    def newton(normal: Cholesky, infeasibility: Floats, descent: Floats, rhs: Floats) -> Direction:
        # With p = h − G x − s:  (H + Gᵀ diag(z/s) G) Δx = −(g + H x) − Gᵀ(z + (rhs − z∘p) / s)
        duals = on_all_edges((rhs - dual * infeasibility) / slack + dual)
        move = normal.solve(descent - band.combine(duals))
        d_slack = infeasibility - band.times(move)[keep]
        return move, d_slack, (rhs - dual * d_slack) / slack

    # Pivots finish a linear programme, but a quadratic one gets all its digits here.
    mixed_precision = objective is None
    for _ in range(MAX_STEPS if count else 0):
        infeasibility = bounds - band.times(point)[keep] - slack
        if objective is None:
            done = slack @ dual <= tolerance or point[-1] < band.FLOOR
        else:
            value = np.square(objective.terms(point)).sum()
            done = slack @ dual <= tolerance * value and np.abs(infeasibility).max() <= tolerance
        if done or not budget.spend():
            break
        matrix = band.normal_matrix(on_all_edges(dual / slack), mixed_precision)
        np.einsum("ii->i", matrix)[:] += curvature
        try:
            normal = Cholesky(matrix)
        except np.linalg.LinAlgError:
            if not mixed_precision:
                break  # Only close to the optimum; the caller finishes and checks the point.
            mixed_precision = False
            continue
        step = partial(newton, normal, infeasibility, -gradient - curvature * point)
        point = point + predictor_corrector(slack, dual, step, same_step=objective is not None)
    return point, on_all_edges(dual / slack)
