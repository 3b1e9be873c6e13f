"""The least violation of a band: minimise `t` subject to `G (c, t) ≤ h`, to an exact vertex.

Narrow problems go straight to the dual simplex method, which is the exchange algorithm of
Chebyshev approximation. Wider ones first get close by interior-point steps.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg.blas import daxpy

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.band import Band
from nonsmooth.solvers.linear.band_path import follow_path, minimise_on_band
from nonsmooth.solvers.linear.dense import jitter, smallest, smallest_in_order
from nonsmooth.solvers.linear.vertex import FREE, Vertex

_SIMPLEX_WIDTH = 64
_FLOOR = -2  # The member that stands for `t ≥ Band.FLOOR`.
_FEASIBLE = 1e-12
_OPTIMAL = 1e-12
_MAX_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class BandSolution:
    point: Floats
    constraints: Ints
    multipliers: Floats
    """Of `constraints`. The caller checks them before it trusts them."""


def least_violation(band: Band, budget: Budget, warm: Ints | None = None) -> BandSolution:
    """`band` is scaled so that the answer is of order 1. `warm` lists likely constraints."""
    solution = _solve(band, budget, warm)
    depth = solution.point[-1]
    if depth < -1e-9 and np.abs(solution.point).max() > 30 and not budget.exceeded:
        # A band that is open on one side has vertices so far out that their weights lose all
        # accuracy. The level is feasible, so the nearest point inside serves as well.
        inner = replace(band, bounds=band.bounds + depth / 100, relaxation=0.0)
        distance = np.zeros_like(solution.point), np.ones_like(solution.point)
        solve = partial(follow_path, budget=budget, tolerance=1e-6, objective=distance)
        nearest, _ = minimise_on_band(inner, solve, budget)
        if inner.slack(nearest).min() >= depth / 200:
            return replace(solution, point=nearest)
    return solution


def _solve(band: Band, budget: Budget, warm: Ints | None) -> BandSolution:
    size = band.columns.shape[1] + 1
    origin = np.zeros(size)
    if size <= _SIMPLEX_WIDTH:
        vertex = _cold_vertex(band, origin) if warm is None else _vertex(band, warm, origin)
        return _pivot(band, vertex, origin, budget)
    if warm is not None:
        vertex = _vertex(band, warm, origin)
        if np.count_nonzero(band.slack(vertex.point()) < -1e-9) <= size / 4:
            # Past this many pivots, starting afresh is cheaper.
            trial = Budget(min(size, budget.max_iter - budget.used), budget.seconds_left())
            solution = _pivot(band, vertex, origin, trial)
            budget.used += trial.used - 1
            if not trial.exceeded:
                return solution
    solve = partial(follow_path, budget=budget, tolerance=1e-6)
    point, ratios = minimise_on_band(band, solve, budget, ignore=size // 16)
    if budget.exceeded:
        return BandSolution(point, np.zeros(0, dtype=np.intp), np.zeros(0))
    return _pivot(band, _vertex(band, smallest_in_order(-ratios, 2 * size), point), point, budget)


def _pivot(band: Band, vertex: Vertex, point: Floats, budget: Budget) -> BandSolution:
    """Row generation: pivot among the constraints tightest at `point`, adding violated ones."""
    size = len(point)
    working = np.zeros(0, dtype=np.intp)
    slack = band.slack(point) if point.any() else band.bounds
    # When classes cannot be separated, every row is tight, and a part of them misleads.
    tight = np.count_nonzero(np.abs(slack) < 1e-4) if point.any() else 0
    batch = max(4 * size, 500, min(int(tight), 12 * size))
    for _ in range(_MAX_ROUNDS):
        fresh = smallest(slack, batch)
        fresh = fresh[slack[fresh] < np.inf]
        working = np.union1d(working, fresh) if len(working) else fresh
        try:
            point, multipliers, optimal = _simplex(vertex, *_system(band, working), budget)
        except np.linalg.LinAlgError:
            vertex = _vertex(band, vertex.members, point)
            continue
        if not optimal or len(working) == len(slack):
            break
        slack = band.slack(point)
        slack[working] = np.inf
        if slack.min() >= -_tolerance(point):
            break
    else:
        multipliers = np.zeros(size)
    real = vertex.members >= 0
    return BandSolution(point, vertex.members[real], multipliers[real])


def _system(band: Band, constraints: Ints) -> tuple[Ints, Floats, Floats]:
    """These constraints, and then the floor."""
    members = np.concatenate([constraints, [0]])
    rows, bounds = band.dense(members), band.bounds[members]
    members[-1], rows[-1, :-1], bounds[-1] = _FLOOR, 0.0, -band.FLOOR
    return members, rows, bounds


def _vertex(band: Band, candidates: Ints, anchor: Floats) -> Vertex:
    candidates = candidates[candidates >= 0]
    candidates = candidates[band.bounds[candidates] < np.inf]
    return Vertex.from_candidates(*_system(band, candidates), anchor)


def _cold_vertex(band: Band, anchor: Floats) -> Vertex:
    """The worst rows, each on the edge that gives its multiplier the right sign."""
    vertex = _vertex(band, smallest_in_order(band.bounds, 2 * len(anchor)), anchor)
    opposite = (vertex.members + len(band.columns)) % len(band.bounds)
    flip = (vertex.inverse[-1] > 0) & (vertex.members >= 0)
    flip &= band.bounds[opposite] < np.inf
    members = opposite[flip]
    vertex.members[flip], vertex.values[flip] = members, band.bounds[members]
    vertex.rows[flip] = band.dense(members)
    return vertex if vertex.is_regular() else _vertex(band, vertex.members, anchor)


def _tolerance(point: Floats) -> float:
    return _FEASIBLE * (1 + float(np.abs(point).max()))


def _simplex(
    vertex: Vertex, members: Ints, rows: Floats, bounds: Floats, budget: Budget
) -> tuple[Floats, Floats, bool]:
    """Alternate dual and primal pivots until the vertex is both feasible and optimal.

    Each kind starts by lifting what the other must repair to small, unequal positive numbers,
    which also keeps degenerate problems from cycling.
    """
    cost = np.zeros(rows.shape[1])
    cost[-1] = 1.0
    multipliers = vertex.multipliers(cost)
    optimal = False
    for attempt in range(12):
        lift = 1e-10 / 2**attempt
        _dual_pivots(vertex, members, rows, bounds, multipliers, lift, budget)
        point, multipliers = vertex.point(), vertex.multipliers(cost)
        slack = bounds - rows @ point
        if _shortfall(vertex, multipliers).max() > _OPTIMAL:
            _primal_pivots(vertex, members, rows, bounds, slack, lift, budget)
            point, multipliers = vertex.point(), vertex.multipliers(cost)
        elif slack.min() >= -2 * _tolerance(point):
            optimal = True
        else:
            vertex.refresh()
        if optimal or budget.exceeded:
            break
    return point, multipliers, optimal or not budget.exceeded


def _shortfall(vertex: Vertex, multipliers: Floats) -> Floats:
    return np.where(vertex.members == FREE, np.abs(multipliers), -multipliers)


def _dual_pivots(
    vertex: Vertex,
    members: Ints,
    rows: Floats,
    bounds: Floats,
    multipliers: Floats,
    lift: float,
    budget: Budget,
) -> None:
    """Bring in the most violated constraint, until there is none."""
    rows = np.asfortranarray(rows) if rows.shape[1] < 32 else rows  # Faster when narrow.
    least = lift * jitter(len(multipliers))
    multipliers = np.maximum(multipliers, least)
    point = vertex.point()
    tolerance = _tolerance(point)
    for _ in range(50 * len(point) + 200):
        excess = rows.dot(point)
        excess -= bounds
        worst = excess.argmax()
        violation = excess[worst]
        if violation <= tolerance or not budget.spend():
            return
        row = rows[worst]
        mix = row.dot(vertex.inverse)
        slot = int((mix / multipliers).argmax())
        pivot = mix[slot]
        if pivot < 1e-7:
            slot = int(np.where(mix > 1e-7 * mix.max(), mix / multipliers, 0.0).argmax())
            pivot = mix[slot]
        if not pivot > 0:
            raise np.linalg.LinAlgError("No pivot.")
        step = multipliers[slot] / pivot
        multipliers = daxpy(mix, multipliers, a=-step)
        multipliers[slot] = step
        np.maximum(multipliers, least, out=multipliers)
        vertex.exchange(slot, members[worst], row, bounds[worst], mix)
        point = vertex.inverse.dot(vertex.values)
        if violation < 1e-8:  # Rounding may be all that is left.
            point = vertex.point()
            tolerance = _tolerance(point)


def _primal_pivots(
    vertex: Vertex,
    members: Ints,
    rows: Floats,
    bounds: Floats,
    slack: Floats,
    lift: float,
    budget: Budget,
) -> None:
    """Release the constraint whose multiplier is most wrong, until there is none."""
    least = lift * jitter(len(slack))
    for _ in range(50 * rows.shape[1] + 200):
        multipliers = -vertex.inverse[-1]
        shortfall = _shortfall(vertex, multipliers)
        slot = int(shortfall.argmax())
        if shortfall[slot] <= _OPTIMAL or not budget.spend():
            return
        rates = rows @ (vertex.inverse[:, slot] * np.sign(multipliers[slot]))
        slack = np.maximum(slack, least)
        blocking = np.where(rates > 1e-9 * np.abs(rates).max(), rates / slack, 0.0)
        first = blocking.argmax()
        if blocking[first] == 0:
            return
        slack -= rates / blocking[first]
        row = rows[first]
        vertex.exchange(slot, members[first], row, bounds[first], row @ vertex.inverse)
