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
from nonsmooth.solvers.linalg.dense import jitter, smallest, smallest_in_order
from nonsmooth.solvers.linalg.vertex import FREE, Vertex

_SIMPLEX_WIDTH = 110
"""Unknowns up to which pivots from a cold start are quicker than interior-point steps."""
_PIVOTS_PER_COLUMN = 100
"""The most pivots for each unknown. Only nearly singular vertices need anything like this."""
_LEAST_BATCH, _MAX_ROUNDS = 500, 200
"""The size and the rounds of the working set. Fewer terms would not make a pivot any quicker."""
_LAWSON_WIDTH, _STEEPEST_EDGE_WIDTH = 16, 56
"""Unknowns from which Lawson's start, and the steepest edge, save more pivots than they cost."""
_LAWSON_STEPS, _LEAST_LAWSON_WEIGHT = 3, 1e-4
"""Lawson's steps, and the least weight as a share of the largest: a zero would never grow again."""
_EVEN_ERRORS = 3.0
"""The largest error over the mean, below which least squares is as good a start as Lawson's."""
_COLUMN_MAJOR_WIDTH = 32
"""Narrower matrices multiply a vector faster when stored by columns."""
_MAX_BREAKDOWNS = 20
_MAX_ALTERNATIONS = 12
_FAR_OUT = 30
"""The multiple of the programme's unit from which a coordinate is needlessly large."""
_LOOSE_VERTEX = 1e3
"""An entry of the inverse this large shows a direction that the vertex barely fixes."""


class _Inequalities(NamedTuple):
    """`rows @ (x, t) ≤ bounds`, in the programme's unit.

    `members` are the terms' numbers. The other side of equation `j` is `n_terms + j`.
    """

    members: Ints
    rows: Floats
    bounds: Floats


def minimise_by_exchange(programme: Programme, budget: Budget, warm: Ints | None) -> Face | None:
    """Solve a band's programme, or return None if the pivots break down.

    `warm` lists the terms of a likely vertex.
    """
    origin = programme.origin()
    size, face = len(origin), None
    patience = _PIVOTS_PER_COLUMN * (size + 10)
    if size <= _SIMPLEX_WIDTH:
        point = origin if warm is not None or size < _LAWSON_WIDTH else _lawson_start(programme)
        vertex = (
            _cold_vertex(programme, point) if warm is None else _vertex(programme, warm, origin)
        )
        face = _exchange(programme, vertex, point, budget, patience)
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
        face = _exchange(programme, vertex, point, budget, patience, near_optimum=True)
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
    programme: Programme,
    vertex: Vertex,
    point: Floats,
    budget: Budget,
    limit: int,
    near_optimum: bool = False,
) -> Face | None:
    """Pivot among the terms that are tightest at `point`, and add violated ones.

    None if `limit` pivots are not enough, and the budget allows another way.
    """
    size, unit, tight = len(point), programme.unit, 0
    if near_optimum:  # When classes overlap, every row is tight, and a part of them misleads.
        tight = int(np.count_nonzero(np.abs(programme.residuals(point)) < tol.NEARLY_ACTIVE * unit))
    batch = max(4 * size, _LEAST_BATCH, min(tight, 12 * size))
    working = WorkingSet(programme, point, batch, _MAX_ROUNDS)
    if near_optimum and (FREE in vertex.members or np.abs(vertex.inverse).max() > _LOOSE_VERTEX):
        working.widen(2 * batch)
    point, breakdowns, level = point / unit, 0, -np.inf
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
            # A level that no longer rises leaves only the search for a point that attains it.
            has_risen, level = point[-1] > level + tol.CROSSOVER_GAP, point[-1]
            working.batch = batch if has_risen else 2 * batch
            if trial.exceeded or not working.grow(unit * point, tolerance, prune=has_risen):
                break
    if trial.exceeded and (budget.spend() or programme.has_limits):
        return None
    return _face(programme, vertex, unit * point, multipliers)


def _face(programme: Programme, vertex: Vertex, point: Floats, multipliers: Floats) -> Face | None:
    """The vertex as a `Face`. With limits, None unless it meets the KKT conditions."""
    terms, used = programme.terms, (vertex.members != FREE) & (multipliers > tol.HEAVY_MULTIPLIER)
    members, multipliers = vertex.members[used], multipliers[used]
    chosen, pinning = members % programme.n_terms, multipliers > tol.PINNING_MULTIPLIER
    multipliers = multipliers / np.maximum(terms.rates[chosen], 1.0)
    fixing = vertex.members[vertex.members != FREE]
    if programme.has_limits:
        signed = np.where(members == chosen, multipliers, -multipliers)
        # Equations outside the vertex are left out, so that counting shows whether it is unique.
        pinned = np.zeros(programme.n_terms, dtype=bool)
        pinned[chosen[pinning]] = pinned[fixing[fixing >= programme.n_paired] % len(pinned)] = True
        by_term = np.bincount(chosen, signed, programme.n_terms).astype(float)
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
    """These terms as dense rows. An edge with a high rate is divided by it, so no entry is far
    above 1.
    """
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
    """A vertex of the earliest independent `candidates`, the floor, and coordinates held at
    `anchor`.
    """
    candidates = candidates[candidates != FREE]
    candidates = candidates[programme.terms.targets[candidates % programme.n_terms] < np.inf]
    members = np.append(candidates, _floor(programme.terms))
    return Vertex.from_candidates(*_inequalities(programme, members), anchor)


def _lawson_start(programme: Programme) -> Floats:
    """A few steps of Lawson's algorithm: least squares, with each row's weight times its error.

    It converges slowly, but its first steps already bring out the rows that matter, and halve
    the number of pivots.
    """
    point, matrix, terms = programme.origin(), programme.matrix, programme.terms
    if programme.has_limits or not matrix.is_dense or terms.targets.max() == np.inf:
        return point
    if np.ptp(terms.rates):  # Through an activation, it saves no pivots.
        return point
    n_rows, (upper, lower) = matrix.n_rows, terms.targets[:-1].reshape(2, -1)
    wanted = (upper - lower) / (2 * programme.unit)
    weights = np.abs(wanted)
    if weights.max() < _EVEN_ERRORS * weights.mean():
        return point
    if 2 * (count := 4 * len(point) + 200) < n_rows:
        # The worst rows, and a sample that stands for the others.
        shares = np.zeros(n_rows)
        shares[:: n_rows // count], shares[smallest(-weights, count)] = n_rows // count, 1.0
        rows = shares.nonzero()[0]
        matrix, wanted, weights = matrix.on_rows(rows), wanted[rows], weights[rows] * shares[rows]
    for _ in range(_LAWSON_STEPS):
        weights += _LEAST_LAWSON_WEIGHT * weights.max()
        move = matrix.factorise_roughly(weights, None, 0.0)(
            matrix.transpose_times(weights * wanted)
        )
        weights *= np.abs(wanted - matrix.times(move))
    point[:-1] = move * programme.unit
    return point


def _cold_vertex(programme: Programme, point: Floats) -> Vertex:
    """The worst rows that are independent, each on the edge that makes its multiplier positive."""
    origin, n_edges = point / programme.unit, _floor(programme.terms)
    size, n_rows, terms = len(origin), n_edges // 2, programme.terms
    room = ((-programme.residuals(point) if point.any() else terms.targets) / terms.rates)[:n_edges]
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
    if not flip.any():
        return vertex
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
    cost, multipliers = np.zeros(len(vertex.members)), -vertex.inverse[-1]
    cost[-1] = 1.0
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
    """Bring in a violated inequality, until there is none.

    That is the most violated one, or in a wide programme that of the steepest edge: the violation
    counts over the length `√(1 + ‖α_j‖²)` of the step that the multipliers would take.
    """
    members, rows, bounds = inequalities
    size, least = len(multipliers), perturbation * jitter(len(multipliers))
    rows = np.asfortranarray(rows) if size < _COLUMN_MAJOR_WIDTH else rows
    multipliers = np.maximum(multipliers, least)
    free = (vertex.members == FREE).nonzero()[0].tolist()
    point, squares = vertex.point(), None
    excess, tolerance = rows.dot(point) - bounds, _feasibility_tolerance(point)
    if size > _STEEPEST_EDGE_WIDTH and excess.max() > tolerance:
        tableau = rows @ vertex.inverse
        ones = np.ones(len(rows))
        squares = ones + np.vecdot(tableau, tableau)
    for _ in range(_max_pivots(vertex)):
        worst = (excess if squares is None else (excess - tolerance) / np.sqrt(squares)).argmax()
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
        if not (pivot := rates.item(slot)) >= tol.SMALL_DUAL_PIVOT:
            safe = rates > tol.SMALL_DUAL_PIVOT * rates.max()
            slot = int(np.where(safe, rates / multipliers, 0.0).argmax())
            if not (pivot := rates.item(slot)) > 0:
                raise np.linalg.LinAlgError("No pivot.")
        step = multipliers.item(slot) / pivot
        multipliers = daxpy(alpha, multipliers, size, -step)
        multipliers[slot] = step
        np.maximum(multipliers, least, out=multipliers)
        if squares is not None:
            # With c_j = α_j[slot] / α[slot], each becomes itself − c_j α_j·β,
            # where β = 2 α − e_slot (1 + ‖α‖²) / α[slot].
            column = rows.dot(vertex.inverse[:, slot] / alpha.item(slot))
            beta = alpha + alpha
            beta[slot] -= (1 + alpha.dot(alpha)) / alpha.item(slot)
            squares -= column * rows.dot(vertex.inverse.dot(beta))
            np.maximum(squares, ones, out=squares)
        vertex.exchange(slot, members[worst], row, bounds[worst], alpha)
        if slot in free:
            free.remove(slot)
        if violation < tol.NEAR_ROUNDING or not vertex.updates:
            point = vertex.point()
            excess, tolerance = rows.dot(point) - bounds, _feasibility_tolerance(point)
        elif squares is not None:
            excess = daxpy(column, excess, len(rows), -violation)
        else:
            excess = rows.dot(vertex.inverse.dot(vertex.values))
            excess -= bounds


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
