"""The least violation of a band: minimise `t` subject to `G (c, t) ≤ h`, to an exact vertex.

Narrow problems go straight to the dual simplex method, which is Stiefel's exchange algorithm of
Chebyshev approximation. Wider ones first get close by interior-point steps.
"""

from dataclasses import dataclass, replace

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.band import Band
from nonsmooth.solvers.linear.band_path import SumOfSquares, minimise_on_band
from nonsmooth.solvers.linear.dense import smallest_in_order
from nonsmooth.solvers.linear.vertex import FREE, Vertex
from nonsmooth.solvers.linear.working_set import are_clustered, next_batch, stratified_sample
from nonsmooth.solvers.uniform.simplex import Constraints, feasibility_tolerance, pivot_to_optimum

_SIMPLEX_WIDTH = 64
_FLOOR = -2  # The member that stands for `t ≥ Band.FLOOR`.
_PIVOTS_PER_COLUMN = 100
_MAX_ROUNDS = 200
_LEAST_BATCH = 500
_CROSSOVER_GAP = 1e-6
"""The duality gap at which pivots take over from interior-point steps."""
_NEARLY_ACTIVE = 1e-4
"""A slack that is small at that gap."""
_FINAL_GAP = 1e-12
"""The gap to go on to when pivots fail."""
_CLEAR_SLACK = 1e-9
"""A slack, of either sign, that is more than rounding."""
_FAR_OUT = 30
_LOOSE_VERTEX = 1e3
"""An entry of the inverse this large shows a direction that the vertex barely fixes."""


@dataclass(frozen=True, eq=False)
class BandSolution:
    point: Floats
    constraints: Ints
    multipliers: Floats
    """Of `constraints`. The caller checks them before it trusts them."""


def least_violation(band: Band, budget: Budget, warm: Ints | None = None) -> BandSolution:
    """`band` is scaled so that the answer is of order 1. `warm` lists likely constraints."""
    solution = _solve(band, budget, warm)
    violation = solution.point[-1]
    far_out = violation < -_CLEAR_SLACK and np.abs(solution.point).max() > _FAR_OUT
    if far_out and not budget.exceeded:
        # A band that is open on one side has vertices so far out that their weights lose all
        # accuracy. The level is feasible, so the nearest point a little inside serves as well.
        inset = -violation / 100
        inner = replace(band, bounds=band.bounds - inset, relaxation=0.0)
        distance = SumOfSquares(np.zeros_like(solution.point), np.ones_like(solution.point))
        nearest, _ = minimise_on_band(inner, budget, _CROSSOVER_GAP, distance)
        if inner.slack(nearest).min() >= -inset / 2:
            return replace(solution, point=nearest)
    return solution


def _solve(band: Band, budget: Budget, warm: Ints | None) -> BandSolution:
    size = band.columns.shape[1] + 1
    origin, patience = np.zeros(size), _PIVOTS_PER_COLUMN * (size + 10)
    if size <= _SIMPLEX_WIDTH:
        vertex = _cold_vertex(band, origin) if warm is None else _vertex(band, warm, origin)
        if solution := _try_exchange(band, vertex, origin, budget, patience):
            return solution
    elif warm is not None:
        vertex = _vertex(band, warm, origin)
        close = np.count_nonzero(band.slack(vertex.point()) < -_CLEAR_SLACK) <= size / 4
        # Past `size` pivots, starting afresh is cheaper.
        if close and (solution := _try_exchange(band, vertex, origin, budget, size)):
            return solution
    point, ratios = minimise_on_band(band, budget, _CROSSOVER_GAP, ignore=size // 16)
    if not budget.exceeded:
        vertex = _vertex(band, smallest_in_order(-ratios, 2 * size), point)
        if solution := _try_exchange(band, vertex, point, budget, patience):
            return solution
        # Where the vertices are nearly singular, an interior point still lowers the upper bound.
        point, _ = minimise_on_band(band, budget, _FINAL_GAP)
    return BandSolution(point, np.zeros(0, dtype=np.intp), np.zeros(0))


def _try_exchange(
    band: Band, vertex: Vertex, point: Floats, budget: Budget, limit: int
) -> BandSolution | None:
    """None if `limit` pivots are not enough, and the budget allows another way."""
    trial = Budget(min(limit, budget.max_iter - budget.used + 1), budget.seconds_left())
    solution = _exchange(band, vertex, point, trial)
    budget.used += trial.used - 1
    return None if trial.exceeded and budget.spend() else solution


def _exchange(band: Band, vertex: Vertex, point: Floats, budget: Budget) -> BandSolution:
    """Row generation: pivot among the constraints tightest at `point`, adding violated ones."""
    size, near_optimum = len(point), bool(point.any())
    slack = band.slack(point) if near_optimum else band.bounds
    # When classes cannot be separated, every row is tight, and a part of them misleads.
    tight = int(np.count_nonzero(np.abs(slack) < _NEARLY_ACTIVE)) if near_optimum else 0
    batch = max(4 * size, _LEAST_BATCH, min(tight, 12 * size))
    working = next_batch(band.columns, slack, batch, violated_only=near_optimum)
    working = working[slack[working] < np.inf]
    if near_optimum and (FREE in vertex.members or np.abs(vertex.inverse).max() > _LOOSE_VERTEX):
        working = _widened(band, working, 2 * batch)
    multipliers = np.zeros(size)
    for _ in range(_MAX_ROUNDS):
        try:
            point, multipliers = pivot_to_optimum(vertex, _constraints(band, working), budget)
        except np.linalg.LinAlgError:
            vertex, multipliers = _vertex(band, vertex.members, point), np.zeros(size)
            working = _widened(band, working, len(working) + batch)
            continue
        if budget.exceeded or len(working) == len(slack):
            break
        slack = band.slack(point)
        slack[working] = np.inf
        if slack.min() >= -feasibility_tolerance(point):
            break
        fresh = next_batch(band.columns, slack, batch, violated_only=True)
        working = np.sort(np.concatenate([working, fresh[slack[fresh] < np.inf]]))
    real = vertex.members >= 0
    return BandSolution(point, vertex.members[real], multipliers[real])


def _widened(band: Band, working: Ints, count: int) -> Ints:
    """Add constraints from all over, to stop pivots along directions that `working` leaves open."""
    finite = np.flatnonzero(band.bounds < np.inf)
    return np.union1d(working, stratified_sample(band.columns, band.bounds, finite, count))


def _constraints(band: Band, chosen: Ints) -> Constraints:
    """These constraints, and then the floor."""
    members = np.concatenate([chosen, [0]])
    rows, bounds = band.dense(members), band.bounds[members]
    members[-1], rows[-1, :-1], bounds[-1] = _FLOOR, 0.0, -band.FLOOR
    return Constraints(members, rows, bounds)


def _vertex(band: Band, candidates: Ints, anchor: Floats) -> Vertex:
    candidates = candidates[candidates >= 0]
    candidates = candidates[band.bounds[candidates] < np.inf]
    return Vertex.from_candidates(*_constraints(band, candidates), anchor)


def _cold_vertex(band: Band, anchor: Floats) -> Vertex:
    """The worst rows that are independent, each on the edge that makes its multiplier positive."""
    n_rows, size = len(band.columns), len(anchor)
    worst = smallest_in_order(band.bounds, 2 * size)
    # In a band that fits one batch, a poor start costs less than the test for it.
    if len(band.bounds) > _LEAST_BATCH and are_clustered(band.columns, band.bounds, worst):
        room = band.bounds.reshape(2, -1)
        nearer = room.min(axis=0)
        rows = stratified_sample(band.columns, nearer, np.flatnonzero(nearer < np.inf), 8 * size)
        rows = rows[nearer[rows].argsort()]
        candidates = _constraints(band, rows + n_rows * room[:, rows].argmin(axis=0))
        vertex = Vertex.by_pivoting(*candidates, anchor)
    else:
        vertex = _vertex(band, worst, anchor)
    opposite = (vertex.members + n_rows) % len(band.bounds)
    flip = (vertex.inverse[-1] > 0) & (vertex.members >= 0)
    flip &= band.bounds[opposite] < np.inf
    members = opposite[flip]
    vertex.members[flip], vertex.values[flip] = members, band.bounds[members]
    vertex.rows[flip] = band.dense(members)
    return vertex if vertex.is_regular() else _vertex(band, vertex.members, anchor)
