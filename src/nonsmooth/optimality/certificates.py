"""The search for multipliers `u` with `Σ u_i J_i = 0`, for each loss.

The rows within the tolerance of being active are tried first. A fit that is within the
tolerance of the optimal loss can still need a row that is further off, with a small multiplier.
So the next nearest rows are tried too, with one more coordinate that charges each multiplier
for its row's slack. That coordinate reaches `THRESHOLD` when the charge reaches the tolerance.
"""

from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.optimality.gradients import Gradients
from nonsmooth.optimality.multipliers import nearest_in_hull, nearest_in_zonotope

THRESHOLD = 1e-6


@dataclass(frozen=True, eq=False)
class Certificate:
    multipliers: Floats
    residual: float
    ascent: Floats
    """`Σ u_i J_i`; the loss falls in the opposite direction."""


def uniform_certificate(gradients: Gradients, signs: Floats, slack: Floats) -> Certificate:
    """The point nearest to 0 in the hull of `signs_i J_i`.

    `slack` is each row's distance from the largest deviation, in tolerances.
    """
    for rows, charges in _candidates(slack, gradients.width):
        points = np.column_stack([signs[rows, None] * gradients.at(rows), charges])
        weights = nearest_in_hull(points)
        nearest = weights @ points
        if np.linalg.norm(nearest) <= THRESHOLD:
            break
    multipliers = np.zeros(len(signs))
    multipliers[rows] = weights * signs[rows]
    return Certificate(multipliers, float(np.linalg.norm(nearest)), nearest[:-1])


def manhattan_certificate(gradients: Gradients, signs: Floats, slack: Floats) -> Certificate:
    """The smallest `Σ u_i J_i / N`, with `u_i = signs_i` except where the deviation is zero.

    `slack` is each row's absolute deviation, in tolerances.
    """
    for rows, charges in _candidates(slack, gradients.width):
        multipliers = signs.copy()
        multipliers[rows] = 0.0
        centre = np.append(gradients.combination(multipliers), charges.sum()) / len(signs)
        generators = np.column_stack([gradients.at(rows), -charges * signs[rows]]) / len(signs)
        multipliers[rows] = nearest_in_zonotope(centre, generators)
        nearest = centre + multipliers[rows] @ generators
        if np.linalg.norm(nearest) <= THRESHOLD:
            break
    return Certificate(multipliers, float(np.linalg.norm(nearest)), nearest[:-1])


def _candidates(slack: Floats, width: int) -> list[tuple[Ints, Floats]]:
    """The rows that may carry a multiplier, with their charges: the active ones, then more."""
    active = np.flatnonzero(slack <= 1)
    count = min(len(active) + 4 * width + 50, len(slack))
    near = np.argpartition(slack, count - 1)[:count]
    near = near[slack[near] <= 1 / THRESHOLD]
    candidates = [(active, np.zeros(len(active)))]
    if len(near) > len(active):
        candidates.append((near, THRESHOLD * np.where(slack[near] > 1, slack[near], 0.0)))
    return candidates
