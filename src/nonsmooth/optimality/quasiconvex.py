"""The uniform loss of `σ(w·x + b)`, judged in `z = w·x + b`, where its level sets are polyhedra.

A monotone activation moves each deviation one way with `z`, so its slope drops out of the
condition. Kinks and saturation then do not matter, and the condition is sufficient.
"""

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.optimality.criteria import both_sides
from nonsmooth.optimality.deviations import Deviations
from nonsmooth.optimality.pieces import Pieces


def edges(deviations: Deviations) -> Pieces:
    """Every row's upper and lower edge, with the slack measured in `z`.

    For a loss lower by the tolerance, row `i` may move outwards by at most `room_i`. By Farkas'
    lemma no weights manage that if `Σ λ_i room_i ≤ 0`, which is `Σ λ_i slack_i ≤ 1`.
    """
    rows, sides = both_sides(len(deviations.values))
    rooms = room(deviations, rows, sides)
    slack: Floats = 1 + rooms / max(-rooms.min(), np.finfo(float).tiny)
    extreme = sides * deviations.values[rows] >= deviations.loss - deviations.tol
    slack[extreme] = np.minimum(slack[extreme], 1.0)
    return Pieces.of(rows, deviations.network.activation.orientation * sides, slack)


def room(deviations: Deviations, rows: Ints, sides: Floats) -> Floats:
    """How far each `z` may move towards its side, for a loss lower by the tolerance."""
    activation, problem = deviations.network.activation, deviations.problem
    weights = 1.0 if problem.loss.weights is None else problem.loss.weights[rows]
    limits = problem.y[rows] + sides * (deviations.resolved_loss - deviations.tol) / weights
    reachable = (activation.range[0] < limits) & (limits < activation.range[1])
    moves = activation.inverse(limits[reachable]) - deviations.z[rows[reachable], 0]
    rooms = np.full(len(rows), np.inf)
    rooms[reachable] = deviations.network.activation.orientation * sides[reachable] * moves
    return rooms
