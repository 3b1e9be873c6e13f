"""The search for multipliers `u` with `Σ u_i J_i = 0`, for each loss.

The rows within the tolerance of being active are tried first. A fit that is within the
tolerance of the optimal loss can still need a row that is further off, with a small multiplier.
So the next nearest rows are tried too, with one more coordinate that charges each multiplier
for its row's slack. That coordinate reaches `THRESHOLD` when the charge reaches the tolerance.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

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
    """A combination of the gradients; the loss falls in the opposite direction."""


def uniform_certificate(gradients: Gradients, signs: Floats, slack: Floats) -> Certificate:
    """The point nearest to 0 in the hull of `signs_i J_i`.

    `slack` is each row's distance from the largest deviation, in tolerances.
    """

    def among(rows: Ints, charges: Floats) -> Certificate:
        n_rows = len(gradients.z)
        points = np.column_stack([signs[rows, None] * gradients.at(rows % n_rows), charges])
        weights = nearest_in_hull(points)
        nearest = weights @ points
        multipliers = np.bincount(rows % n_rows, weights * signs[rows], n_rows).astype(float)
        return Certificate(multipliers, float(np.linalg.norm(nearest)), nearest[:-1])

    return _widening(among, slack, slack, gradients.width)


def manhattan_certificate(gradients: Gradients, signs: Floats, slack: Floats) -> Certificate:
    """The smallest `Σ u_i J_i / N`, with `u_i = signs_i` except where the deviation is zero.

    `slack` is each row's absolute deviation, in tolerances.
    """

    def among(rows: Ints, charges: Floats) -> Certificate:
        multipliers = signs.copy()
        multipliers[rows] = 0.0
        centre = np.append(gradients.combination(multipliers), charges.sum()) / len(signs)
        generators = np.column_stack([gradients.at(rows), -charges * signs[rows]]) / len(signs)
        multipliers[rows] = nearest_in_zonotope(centre, generators)
        nearest = centre + multipliers[rows] @ generators
        return Certificate(multipliers, float(np.linalg.norm(nearest)), nearest[:-1])

    return _widening(among, slack, np.where(slack > 1, slack, 0.0), gradients.width)


def _widening(
    among: Callable[[Ints, Floats], Certificate], slack: Floats, charges: Floats, width: int
) -> Certificate:
    active = np.flatnonzero(slack <= 1)
    strict = among(active, np.zeros(len(active)))
    if strict.residual <= THRESHOLD:
        return strict
    count = min(len(active) + 4 * width + 50, len(slack))
    near = np.argpartition(slack, count - 1)[:count]
    near = near[slack[near] <= 1 / THRESHOLD]
    if len(near) <= len(active):
        return strict
    wider = among(near, THRESHOLD * charges[near])
    # A direction that heeds the nearly active rows goes further before one of them stops it.
    return wider if wider.residual <= THRESHOLD else replace(strict, ascent=wider.ascent)
