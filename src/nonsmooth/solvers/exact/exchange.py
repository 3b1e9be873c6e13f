"""The least level of a band, to an exact vertex: minimise `t` subject to `G (x, t) ≤ h`.

At a vertex `B (x, t) = h_B`, the multipliers solve `Bᵀλ + e_t = 0`. It is optimal when no
inequality is violated, which dual pivots bring about, and `λ ≥ 0`, which primal pivots do. The
dual simplex method on this programme is the exchange algorithm of Chebyshev approximation: see
E. Stiefel, "Note on Jordan elimination, linear programming and Tchebycheff approximation",
Numerische Mathematik 2 (1960).

A narrow programme goes straight to the pivots. A wider one needs too many of them, and first gets
close by interior-point steps.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.face_projection import checked_face
from nonsmooth.solvers.exact.interior_point import approach
from nonsmooth.solvers.exact.programme import Face, Programme, Terms
from nonsmooth.solvers.exact.quadratic import SumOfSquares, by_least_distance
from nonsmooth.solvers.exact.row_generation import WorkingSet, are_clustered, stratified_sample
from nonsmooth.solvers.linalg.dense import jitter, smallest_in_order
from nonsmooth.solvers.linalg.vertex import FREE, Vertex

SIMPLEX_WIDTH = 64
"""Unknowns up to which pivots from a cold start are quicker than interior-point steps."""
_PIVOTS_PER_COLUMN = 100
"""Far more than a programme needs, unless its vertices are nearly singular."""
_LEAST_BATCH, _MAX_ROUNDS = 500, 200
"""Of the working set. Fewer terms would not make a pivot any quicker."""
_MAX_BREAKDOWNS = 20
_MAX_ALTERNATIONS = 12
_FAR_OUT = 30
"""In the programme's unit: a coordinate that is much larger than any residual calls for."""
_LOOSE_VERTEX = 1e3
"""An entry of the inverse this large shows a direction that the vertex barely fixes."""
_COLUMN_MAJOR_WIDTH = 32
"""Narrower matrices multiply a vector faster when stored by columns."""


class _Inequalities(NamedTuple):
    """`rows @ (x, t) ≤ bounds`, in the programme's unit.

    `members` are the terms' numbers. The other side of equation `j` is `n_terms + j`.
    """

    members: Ints
    rows: Floats
    bounds: Floats


def minimise_by_exchange(programme: Programme, budget: Budget, warm: Ints | None) -> Face | None:
    """`warm` lists the terms of a likely vertex. None if the pivots break down."""
    origin = programme.origin()
    size, face = len(origin), None
    patience = _PIVOTS_PER_COLUMN * (size + 10)
    if size <= SIMPLEX_WIDTH:
        vertex = _cold_vertex(programme) if warm is None else _vertex(programme, warm, origin)
        face = _exchange(programme, vertex, origin, budget, patience)
    elif warm is not None:
        vertex = _vertex(programme, warm, origin)
        residuals = programme.residuals(programme.unit * vertex.point())
        if np.count_nonzero(residuals > tol.CLEAR_SLACK * programme.unit) <= size / 4:
            # Past `size` pivots, starting afresh is cheaper.
            face = _exchange(programme, vertex, origin, budget, size)
    if face is None and not programme.has_limits:
        point, weights = approach(
            programme, budget, tol.CROSSOVER_GAP, accuracy="rough", ignore=size // 16
        )
        if budget.exceeded:
            return Face(point, np.zeros(programme.matrix.n_rows), _no_rows(programme))
        vertex = _vertex(programme, smallest_in_order(-weights, 2 * size), point / programme.unit)
        face = _exchange(programme, vertex, point, budget, patience)
    return face and _drawn_in(programme, face, budget)


def _no_rows(programme: Programme) -> Bools:
    return np.zeros(programme.matrix.n_rows, dtype=bool)


def _drawn_in(programme: Programme, face: Face, budget: Budget) -> Face:
    """For a vertex far out in a band that is open on one side, a nearer point inside the band.

    The weights of such a vertex lose all accuracy. The level is feasible, so any point serves.
    """
    unit, depth, terms = programme.unit, -face.point[-1], programme.terms
    if depth <= tol.CLEAR_SLACK * unit or np.abs(face.point).max() <= _FAR_OUT * unit:
        return face
    inset, width = depth / 100, programme.matrix.width
    inner = terms._replace(targets=(terms.targets - inset * terms.rates) / unit)
    distance = SumOfSquares(np.zeros(width), np.ones(width))
    nearest = by_least_distance(Programme(programme.matrix, inner), distance, budget)[0]
    nearest = np.append(unit * nearest, -inset / 2)
    inside = programme.violation(programme.residuals(nearest)) <= tol.PRIMAL_FEASIBLE * unit
    return replace(face, point=nearest) if inside else face


def _exchange(
    programme: Programme, vertex: Vertex, point: Floats, budget: Budget, limit: int
) -> Face | None:
    """Pivot among the terms that are tightest at `point`, and add violated ones.

    None if `limit` pivots are not enough, and the budget allows another way.
    """
    size, unit, near_optimum = len(point), programme.unit, bool(point.any())
    tight = 0
    if near_optimum:  # When classes overlap, every row is tight, and a part of them misleads.
        tight = int(np.count_nonzero(np.abs(programme.residuals(point)) < tol.NEARLY_ACTIVE * unit))
    batch = max(4 * size, _LEAST_BATCH, min(tight, 12 * size))
    working = WorkingSet(programme, point, batch, _MAX_ROUNDS)
    if near_optimum and (FREE in vertex.members or np.abs(vertex.inverse).max() > _LOOSE_VERTEX):
        working.widen(2 * batch)
    point, breakdowns = point / unit, 0
    with budget.at_most(limit) as trial:
        while True:
            try:
                inequalities = _inequalities(programme, _both_sides(programme, working.terms))
                point, multipliers = _pivot_to_optimum(vertex, inequalities, trial)
            except np.linalg.LinAlgError:
                # Limits that cannot be met end in the same way, and more terms would not help.
                if (breakdowns := breakdowns + 1) > (
                    1 if programme.has_limits else _MAX_BREAKDOWNS
                ):
                    return None
                vertex = _vertex(programme, vertex.members, point)
                working.widen(len(working.terms) + batch)
                continue
            tolerance = unit * _feasibility_tolerance(point)
            if trial.exceeded or not working.grow(unit * point, tolerance):
                break
    if trial.exceeded and (budget.spend() or programme.has_limits):
        return None
    return _face(programme, vertex, unit * point, multipliers)


def _face(programme: Programme, vertex: Vertex, point: Floats, multipliers: Floats) -> Face | None:
    """None unless a vertex of a programme with limits meets the KKT conditions."""
    terms, used = programme.terms, (vertex.members != FREE) & (multipliers > tol.ZERO_MULTIPLIER)
    members, multipliers = vertex.members[used], multipliers[used]
    chosen, pinning = members % programme.n_terms, multipliers > tol.PINNING_MULTIPLIER
    multipliers = multipliers / np.maximum(terms.rates[chosen], 1.0)
    fixing = vertex.members[vertex.members != FREE]
    if programme.has_limits:
        signed = np.where(members == chosen, multipliers, -multipliers)
        pinned = terms.low < 0
        pinned[chosen[pinning]] = True
        by_term = np.bincount(chosen, signed, programme.n_terms)
        face = checked_face(programme, point, by_term, pinned)
        return replace(face, vertex=fixing) if face.error <= 1 else None
    rows, signs, pinned_rows = terms.rows[chosen], terms.signs[chosen], _no_rows(programme)
    pinned_rows[rows[pinning & (signs != 0)]] = True
    by_row = np.bincount(rows, signs * multipliers, len(pinned_rows)).astype(float, copy=False)
    return Face(point, by_row, pinned_rows, vertex=fixing)


def _both_sides(programme: Programme, terms: Ints) -> Ints:
    if not programme.has_limits:
        return terms
    return np.concatenate([terms, programme.n_terms + terms[terms >= programme.n_paired]])


def _inequalities(programme: Programme, members: Ints) -> _Inequalities:
    """A fast edge is divided by its rate, so that no entry is far above 1."""
    terms = programme.terms
    chosen = members % programme.n_terms if programme.has_limits else members
    rates = terms.rates[chosen]
    factors = 1 / np.maximum(rates, 1.0)
    if programme.has_limits:
        factors[members != chosen] = -1.0
    rows = np.empty((len(chosen), programme.matrix.width + 1))
    block = programme.matrix.dense_rows(terms.rows[chosen])
    np.multiply(block, (terms.signs[chosen] * factors)[:, None], out=rows[:, :-1])
    rows[:, -1] = -rates * factors
    return _Inequalities(members, rows, terms.targets[chosen] * factors / programme.unit)


def _floor(terms: Terms) -> int:
    """The number of the term `t ≥ −floor`. The edges of the band come before it."""
    return int((terms.signs == 0).argmax())


def _vertex(programme: Programme, candidates: Ints, anchor: Floats) -> Vertex:
    """From the earliest independent `candidates`, the floor, and coordinates held at `anchor`."""
    candidates = candidates[candidates != FREE]
    candidates = candidates[programme.terms.targets[candidates % programme.n_terms] < np.inf]
    members = np.append(candidates, _floor(programme.terms))
    return Vertex.from_candidates(*_inequalities(programme, members), anchor)


def _cold_vertex(programme: Programme) -> Vertex:
    """The worst rows that are independent, each on the edge that makes its multiplier positive."""
    origin, n_edges = programme.origin(), _floor(programme.terms)
    size, n_rows, terms = len(origin), n_edges // 2, programme.terms
    room = terms.targets[:n_edges] / terms.rates[:n_edges]
    worst = smallest_in_order(room, 2 * size)
    # In a band that fits one batch, a poor start costs less than the test for it.
    if n_edges > _LEAST_BATCH and are_clustered(programme, room, worst):
        nearer = np.minimum(room[:n_rows], room[n_rows:])
        rows = stratified_sample(programme, nearer, np.flatnonzero(nearer < np.inf), 8 * size)
        rows = rows[nearer[rows].argsort()]
        members = np.append(rows + n_rows * (room[rows] > nearer[rows]), n_edges)
        vertex = Vertex.by_pivoting(*_inequalities(programme, members), origin)
    else:
        vertex = _vertex(programme, worst, origin)
    opposite = (vertex.members + n_rows) % n_edges
    flip = (vertex.inverse[-1] > 0) & (vertex.members != FREE) & (vertex.members < n_edges)
    flip &= room[opposite] < np.inf
    flipped = _inequalities(programme, opposite[flip])
    vertex.members[flip], vertex.rows[flip], vertex.values[flip] = flipped
    return vertex if vertex.is_regular() else _vertex(programme, vertex.members, origin)


def _feasibility_tolerance(point: Floats) -> float:
    return tol.PRIMAL_FEASIBLE * (1 + float(np.abs(point).max()))


def _pivot_to_optimum(
    vertex: Vertex, inequalities: _Inequalities, budget: Budget
) -> tuple[Floats, Floats]:
    """Alternate dual and primal pivots on `vertex`, and return its last point and multipliers.

    Each kind starts by raising what the other must repair to small, unequal positive numbers.
    This perturbation also keeps degenerate problems from cycling.
    """
    cost = np.zeros(len(vertex.members))
    cost[-1] = 1.0
    multipliers = vertex.multipliers(cost)
    for attempt in range(_MAX_ALTERNATIONS):
        perturbation = tol.PERTURBATION / 2**attempt
        _dual_pivots(vertex, inequalities, multipliers, perturbation, budget)
        point, multipliers = vertex.point(), vertex.multipliers(cost)
        slack = inequalities.bounds - inequalities.rows @ point
        if _dual_infeasibility(vertex, multipliers).max() > tol.ZERO_MULTIPLIER:
            _primal_pivots(vertex, inequalities, slack, perturbation, budget)
            point, multipliers = vertex.point(), vertex.multipliers(cost)
        elif slack.min() >= -2 * _feasibility_tolerance(point):
            break
        else:
            vertex.refresh()
        if budget.exceeded:
            break
    return point, multipliers


def _dual_infeasibility(vertex: Vertex, multipliers: Floats) -> Floats:
    return np.where(vertex.members == FREE, np.abs(multipliers), -multipliers)


def _max_pivots(vertex: Vertex) -> int:
    return 50 * len(vertex.members) + 200


def _dual_pivots(
    vertex: Vertex,
    inequalities: _Inequalities,
    multipliers: Floats,
    perturbation: float,
    budget: Budget,
) -> None:
    """Bring in the most violated constraint, until there is none."""
    members, rows, bounds = inequalities
    rows = np.asfortranarray(rows) if rows.shape[1] < _COLUMN_MAJOR_WIDTH else rows
    size = len(multipliers)
    least = perturbation * jitter(size)
    multipliers = np.maximum(multipliers, least)
    free = (vertex.members == FREE).nonzero()[0].tolist()
    point = vertex.point()
    tolerance = _feasibility_tolerance(point)
    for _ in range(_max_pivots(vertex)):
        excess = rows.dot(point)
        excess -= bounds
        worst = int(excess.argmax())
        violation = excess.item(worst)
        if violation <= tolerance or not budget.spend():
            return
        # The entering row is g = Bᵀα. As its multiplier grows to θ, the others become λ − θ α,
        # and the first to reach zero leaves: that of the largest α_j / λ_j.
        row = rows[worst]
        rates = alpha = row.dot(vertex.inverse)
        if free:  # A coordinate that is merely held may be released in either direction.
            rates = alpha.copy()
            rates[free], multipliers[free] = np.abs(alpha[free]), least[free]
        slot = int((rates / multipliers).argmax())
        pivot = rates.item(slot)
        if not pivot >= tol.SMALL_DUAL_PIVOT:
            safe = rates > tol.SMALL_DUAL_PIVOT * rates.max()
            slot = int(np.where(safe, rates / multipliers, 0.0).argmax())
            pivot = rates.item(slot)
            if not pivot > 0:
                raise np.linalg.LinAlgError("No pivot.")
        step = multipliers.item(slot) / pivot
        multipliers = daxpy(alpha, multipliers, size, -step)
        multipliers[slot] = step
        np.maximum(multipliers, least, out=multipliers)
        vertex.exchange(slot, members[worst], row, bounds[worst], alpha)
        if slot in free:
            free.remove(slot)
        point = vertex.inverse.dot(vertex.values)
        if violation < tol.NEAR_ROUNDING:
            point = vertex.point()
            tolerance = _feasibility_tolerance(point)


def _primal_pivots(
    vertex: Vertex, inequalities: _Inequalities, slack: Floats, perturbation: float, budget: Budget
) -> None:
    """Release the constraint whose multiplier is most wrong, until there is none."""
    members, rows, bounds = inequalities
    least = perturbation * jitter(len(slack))
    for _ in range(_max_pivots(vertex)):
        multipliers = -vertex.inverse[-1]
        infeasibility = _dual_infeasibility(vertex, multipliers)
        slot = int(infeasibility.argmax())
        if infeasibility[slot] <= tol.ZERO_MULTIPLIER or not budget.spend():
            return
        # Along the edge d = ±B⁻¹ e_slot the slacks are s − θ G d; the first to reach zero enters.
        rates = rows @ (vertex.inverse[:, slot] * np.sign(multipliers[slot]))
        fastest = np.abs(rates).max()
        if not fastest < tol.SINGULAR_RATE:
            raise np.linalg.LinAlgError("The vertex has become singular.")
        slack = np.maximum(slack, least)
        blocking = np.where(rates > tol.SMALL_PRIMAL_PIVOT * fastest, rates / slack, 0.0)
        first = blocking.argmax()
        if blocking[first] == 0:
            return
        slack -= rates / blocking[first]
        row = rows[first]
        vertex.exchange(slot, members[first], row, bounds[first], row @ vertex.inverse)
