"""The optimum with the smallest weights: a quadratic programme over the optimal face."""

from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.general.design import Design
from nonsmooth.solvers.general.least_distance import least_distance
from nonsmooth.solvers.general.normal import Curvature, Matrix
from nonsmooth.solvers.general.path import Path
from nonsmooth.solvers.general.programme import Programme, Terms
from nonsmooth.solvers.general.working_set import parts
from nonsmooth.solvers.linear.dense import jitter, median_element
from nonsmooth.solvers.linear.interior import MAX_STEPS
from nonsmooth.solvers.linear.min_norm import OptimalSet

# For a probe whose entries are about 1:
_NO_MOVE = 1e-9
_UNMOVED_ROW = 3e-14
_NARROW = 1e-6
"""A row with less room than this share of the coordinates is held still."""
_DAMPING = 1e-13
_HEAVIEST, _HEAVIEST_FOR_LU = 1e13, 1e7
"""The cap on a term's Newton weight, in units of the norm's curvature."""
_PROJECTIONS = 3
_MAX_PROBES = 30
_SHRINKING = 0.7
_LEAST_ROOM = 1e-3
"""A share of the usual room."""
_SLOPE_SHARE = 1e-3
"""An imbalance moves the weights in proportion, but a gap may by its square root."""
# Shares of the squared norm:
_GAP = 1e-11
_CONFIRMED = 1e-8
_LAST_GAP = 3e-17
_VANISHED = 1e-12


def smallest_weights(
    design: Design, start: Floats, optima: OptimalSet, budget: Budget
) -> tuple[Floats, Floats | None]:
    """The point, and `ν` for each row with `w = Σ ν_i x_i`. None unless that is confirmed."""
    matrix, curvature = design.matrix, design.squared_norm()
    narrow = optima.high - optima.low <= _NARROW * np.abs(start).max(initial=0.0)
    optima = replace(optima, pinned=optima.pinned | narrow)
    pinned = np.flatnonzero(optima.pinned)
    fixed = matrix.on_rows(pinned)
    solve = fixed.solver(np.ones(len(pinned)), damping=_DAMPING)
    predictions = matrix.times(start)

    def onto(point: Floats, values: Floats | float) -> Floats:
        for _ in range(_PROJECTIONS):
            point = point - solve(fixed.combine(fixed.times(point) - values))
        return point

    duals = np.zeros(matrix.n_rows)
    # A direction that the pinned rows leave free. The rows that it does not move play no part.
    probe, size = np.sin(1e3 * jitter(matrix.width)), np.inf
    for _ in range(_MAX_PROBES):  # The ridge leaves some of a weakly held direction each time.
        probe = onto(probe, 0.0)
        before, size = size, np.abs(probe).max(initial=0.0)
        if not _NO_MOVE < size < _SHRINKING * before:
            break
    first = start @ curvature.times(start)
    if size <= _NO_MOVE or not first:
        duals[pinned] = fixed.times(solve(curvature.times(start)))
        return start, duals
    moving = np.abs(matrix.times(probe)) > _UNMOVED_ROW
    rows = np.flatnonzero(moving | optima.pinned)
    now = predictions[rows]
    low = np.where(optima.pinned[rows], now, np.minimum(optima.low[rows], now))
    high = np.where(optima.pinned[rows], now, np.maximum(optima.high[rows], now))
    point, multipliers = _descend(matrix.on_rows(rows), low, high, curvature, start, budget)

    def violation(candidate: Floats) -> float:
        values = matrix.times(candidate)[rows]
        return float(np.maximum(low - values, values - high).max())

    # Nearly dependent pinned rows can magnify the last correction.
    point = min(point, onto(point, predictions[pinned]), key=violation)
    if multipliers is None:
        return point, None
    duals[rows] = -multipliers
    return point, duals


def _descend(
    matrix: Matrix, low: Floats, high: Floats, curvature: Curvature, start: Floats, budget: Budget
) -> tuple[Floats, Floats | None]:
    """Minimise `½ xᵀ H x` subject to `low ≤ A x ≤ high`, which `start` meets."""
    size = float(np.abs(start).max())
    found = least_distance(matrix, low, high, curvature, start, budget)
    if found and (confirmed := _confirmed(matrix, low, high, curvature, *found)) is not None:
        return found[0], confirmed
    terms = Terms.edges(0, low, high)
    # A path needs an inequality. This one, of no row, always holds.
    idle = replace(Terms.edges(0, np.full(1, -np.inf), np.full(1, size)), signs=np.zeros(1))
    point, multipliers = np.append(start, 0.0), np.zeros(matrix.n_rows)
    for part, rows in parts(Programme(matrix, idle + terms, curvature), point, _GAP * size / 100):
        if (found := _follow(part, np.append(start, 0.0), size, budget)) is None:
            return start, None
        point[:], multipliers[rows] = found
    return point[:-1], multipliers


def _confirmed(
    matrix: Matrix,
    low: Floats,
    high: Floats,
    curvature: Curvature,
    point: Floats,
    multipliers: Floats,
) -> Floats | None:
    """The inequalities' multipliers joined by the equations', if the KKT conditions then hold."""
    equal, gradient, values = (
        np.flatnonzero(low == high),
        curvature.times(point),
        matrix.times(point),
    )
    imbalance = gradient + matrix.combine(multipliers)
    multipliers = multipliers.copy()
    multipliers[equal] = np.linalg.lstsq(matrix.dense_rows(equal).T, -imbalance)[0]
    active, size = np.flatnonzero(multipliers), np.abs(point).max()
    room = np.where(multipliers > 0, high, low)[active] - values[active]
    slope = np.abs(gradient + matrix.combine(multipliers)).max() * size
    balanced = max(np.abs(multipliers[active] * room).sum(), slope) <= _CONFIRMED * gradient @ point
    feasible = np.maximum(low - values, values - high).max() <= _GAP * size
    return multipliers if balanced and feasible else None


def _follow(
    programme: Programme, point: Floats, size: float, budget: Budget
) -> tuple[Floats, Floats] | None:
    """The minimiser and each row's multiplier, unless the KKT conditions remain unconfirmed."""
    first = float(point @ programme.gradient(point))
    room = -programme.residuals(point)[: programme.n_paired]
    slack = np.maximum(room, _LEAST_ROOM * (min(median_element(room), size) or size))
    path = Path(programme, point, slack, first / len(slack) / slack, first / size, size)
    heaviest = _HEAVIEST_FOR_LU if programme.matrix.layout.bandwidth is None else _HEAVIEST
    best, least, value = None, np.inf, first
    for _ in range(MAX_STEPS):
        typical = value / max(float(path.point @ path.point), _VANISHED * size**2)
        if not (budget.spend() and path.step(heaviest * typical)):
            break
        gradient = programme.gradient(path.point)
        value = max(float(gradient @ path.point), _VANISHED * first)
        if not path.gap <= _CONFIRMED * value:
            continue
        imbalance = np.abs(gradient + programme.combine(path.multipliers)).max()
        missed = programme.violation(path.residuals) / size
        slope = float(imbalance * np.abs(path.point).max()) * _SLOPE_SHARE
        error = max(path.gap / value, slope / value, missed)
        if error < least:
            best, least = (path.point, programme.by_row(path.multipliers)), error
        if least <= _GAP or not path.gap > _LAST_GAP * value:
            break
    return best if least <= _CONFIRMED else None
