"""The simplex method for: minimise the last coordinate of `x` subject to `G x ≤ h`.

At a vertex `B x = h_B`, the multipliers solve `Bᵀλ + e_last = 0`. It is optimal when no constraint
is violated, which dual pivots bring about, and `λ ≥ 0`, which primal pivots do.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.dense import jitter
from nonsmooth.solvers.linear.vertex import FREE, Vertex

_FEASIBLE = 1e-12
_OPTIMAL = 1e-12
_PERTURBATION = 1e-10
_SMALL_DUAL_PIVOT = 1e-7
_SMALL_PRIMAL_PIVOT = 1e-9
_SINGULAR = 1e11
_NEAR_ROUNDING = 1e-8
"""Below this violation, the point is refined after each pivot."""
_MAX_ALTERNATIONS = 12
_COLUMN_MAJOR_WIDTH = 32
"""Narrower matrices multiply a vector faster when stored by columns."""


class Constraints(NamedTuple):
    """`rows @ x ≤ bounds`, with the caller's number for each."""

    members: Ints
    rows: Floats
    bounds: Floats


def feasibility_tolerance(point: Floats) -> float:
    return _FEASIBLE * (1 + float(np.abs(point).max()))


def pivot_to_optimum(
    vertex: Vertex, constraints: Constraints, budget: Budget
) -> tuple[Floats, Floats]:
    """Alternate dual and primal pivots on `vertex`, and return its last point and multipliers.

    Each kind starts by raising what the other must repair to small, unequal positive numbers.
    This perturbation also keeps degenerate problems from cycling.
    """
    cost = np.zeros(len(vertex.members))
    cost[-1] = 1.0
    multipliers = vertex.multipliers(cost)
    for attempt in range(_MAX_ALTERNATIONS):
        perturbation = _PERTURBATION / 2**attempt
        _dual_pivots(vertex, constraints, multipliers, perturbation, budget)
        point, multipliers = vertex.point(), vertex.multipliers(cost)
        slack = constraints.bounds - constraints.rows @ point
        if _dual_infeasibility(vertex, multipliers).max() > _OPTIMAL:
            _primal_pivots(vertex, constraints, slack, perturbation, budget)
            point, multipliers = vertex.point(), vertex.multipliers(cost)
        elif slack.min() >= -2 * feasibility_tolerance(point):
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
    constraints: Constraints,
    multipliers: Floats,
    perturbation: float,
    budget: Budget,
) -> None:
    """Bring in the most violated constraint, until there is none."""
    members, rows, bounds = constraints
    rows = np.asfortranarray(rows) if rows.shape[1] < _COLUMN_MAJOR_WIDTH else rows
    size = len(multipliers)
    least = perturbation * jitter(size)
    multipliers = np.maximum(multipliers, least)
    free = (vertex.members == FREE).nonzero()[0].tolist()
    point = vertex.point()
    tolerance = feasibility_tolerance(point)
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
        if not pivot >= _SMALL_DUAL_PIVOT:
            safe = rates > _SMALL_DUAL_PIVOT * rates.max()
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
        if violation < _NEAR_ROUNDING:
            point = vertex.point()
            tolerance = feasibility_tolerance(point)


def _primal_pivots(
    vertex: Vertex, constraints: Constraints, slack: Floats, perturbation: float, budget: Budget
) -> None:
    """Release the constraint whose multiplier is most wrong, until there is none."""
    members, rows, bounds = constraints
    least = perturbation * jitter(len(slack))
    for _ in range(_max_pivots(vertex)):
        multipliers = -vertex.inverse[-1]
        infeasibility = _dual_infeasibility(vertex, multipliers)
        slot = int(infeasibility.argmax())
        if infeasibility[slot] <= _OPTIMAL or not budget.spend():
            return
        # Along the edge d = ±B⁻¹ e_slot the slacks are s − θ G d; the first to reach zero enters.
        rates = rows @ (vertex.inverse[:, slot] * np.sign(multipliers[slot]))
        fastest = np.abs(rates).max()
        if not fastest < _SINGULAR:
            raise np.linalg.LinAlgError("The vertex has become singular.")
        slack = np.maximum(slack, least)
        blocking = np.where(rates > _SMALL_PRIMAL_PIVOT * fastest, rates / slack, 0.0)
        first = blocking.argmax()
        if blocking[first] == 0:
            return
        slack -= rates / blocking[first]
        row = rows[first]
        vertex.exchange(slot, members[first], row, bounds[first], row @ vertex.inverse)
