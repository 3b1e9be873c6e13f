"""A narrow max-norm programme with limits, by the exchange algorithm of the plain fit."""

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.general.programme import Programme
from nonsmooth.solvers.linear.dense import norm, scatter, smallest_in_order
from nonsmooth.solvers.linear.vertex import FREE, Vertex
from nonsmooth.solvers.uniform.simplex import Constraints, feasibility_tolerance, pivot_to_optimum

_MAX_WIDTH = 64
_LEAST_TERMS = 1000
_BATCH = 400
_MAX_ROUNDS = 50
_PIVOTS_PER_COLUMN = 40


def suits_pivots(programme: Programme) -> bool:
    """Elsewhere the path is as quick, and it ends inside the optimal face, as ties need."""
    narrow = programme.matrix.width <= _MAX_WIDTH and not programme.matrix.split
    return programme.has_level and narrow and len(programme.terms.rows) >= _LEAST_TERMS


def best_vertex(
    programme: Programme, start: Floats, unit: float, budget: Budget
) -> tuple[Floats, Floats] | None:
    """A point and each term's multiplier, unchecked. None if the pivots break down."""
    terms, size = programme.terms, len(start)
    count, equations = len(terms.rows), np.arange(programme.n_paired, len(terms.rows))
    # In (x, t) = start + scales ∘ point, all entries are of order 1.
    scales = np.full(size, unit)
    scales[-1] = unit / np.median(terms.speeds[terms.speeds > 0][:: count // 1000 + 1])
    initial = programme.residuals(start) / unit

    def constraints(members: Ints) -> Constraints:
        """Members from `count` on are the other sides of the equations."""
        which, sides = members % count, np.where(members < count, 1.0, -1.0)
        rows = programme.matrix.dense_rows(terms.rows[which]) * terms.signs[which, None]
        rows = np.column_stack([rows, -terms.speeds[which] * scales[-1] / unit])
        return Constraints(members, rows * sides[:, None], -initial[which] * sides)

    strided = np.arange(0, count, count // (4 * size) + 1)
    tightest = smallest_in_order(-initial, _BATCH)
    working = np.unique(np.concatenate([tightest, strided, equations, equations + count]))
    candidates = np.concatenate([equations, tightest[:size], strided])
    trial = Budget(
        min(_PIVOTS_PER_COLUMN * size, budget.max_iter - budget.used), budget.seconds_left()
    )
    try:
        vertex = Vertex.by_pivoting(*constraints(candidates), np.zeros(size))
        for _ in range(_MAX_ROUNDS):
            move, multipliers = pivot_to_optimum(vertex, constraints(working), trial)
            point = start + scales * move
            residuals = programme.residuals(point) / unit
            residuals[working % count] = -np.inf
            if trial.exceeded or not residuals.max() > feasibility_tolerance(move):
                break
            working = np.union1d(working, smallest_in_order(-residuals, _BATCH))
    except np.linalg.LinAlgError:
        return None
    if trial.exceeded or not np.isfinite(norm(point)):
        return None
    budget.used += trial.used - 1
    real = vertex.members != FREE
    members, multipliers = vertex.members[real], multipliers[real] * scales[-1] / unit
    signed = np.where(members < count, multipliers, -multipliers)
    return point, scatter(signed, members % count, count)
