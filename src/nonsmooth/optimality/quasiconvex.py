"""The uniform loss of `σ(w·x + b)`, judged in `z = w·x + b`, where its level sets are polyhedra.

A monotone activation moves each deviation one way with `z`, so its slope drops out of the
condition. Kinks and saturation then do not matter, and the condition is sufficient.
"""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.optimality.criteria import both_sides
from nonsmooth.optimality.deviations import Deviations
from nonsmooth.optimality.pieces import Pieces


def orientation(deviations: Deviations) -> int:
    return 1 if deviations.network.activation.increasing else -1


def edges(deviations: Deviations) -> Pieces:
    """Every row's upper and lower edge, with the slack measured in `z`.

    For a loss lower by the tolerance, row `i` may move outwards by at most `room_i`. By Farkas'
    lemma no weights manage that if `Σ λ_i room_i ≤ 0`, which is `Σ λ_i slack_i ≤ 1`.
    """
    activation, level = deviations.network.activation, deviations.loss - deviations.tol
    rows, sides = both_sides(len(deviations.values))
    signs = orientation(deviations) * sides
    limits = deviations.problem.y[rows] + sides * level
    reachable = (activation.range[0] < limits) & (limits < activation.range[1])
    moves = activation.inverse(limits[reachable]) - deviations.z[rows[reachable], 0]
    room = np.full(len(signs), np.inf)
    room[reachable] = signs[reachable] * moves
    slack: Floats = 1 + room / max(-room.min(), np.finfo(float).tiny)
    extreme = sides * deviations.values[rows] >= level
    slack[extreme] = np.minimum(slack[extreme], 1.0)
    return Pieces.of(rows, signs, slack)
