"""The simplex method for an L1 programme, with long steps through several vertices at once.

It follows I. Barrodale and F. D. K. Roberts, "An improved algorithm for discrete l1 linear
approximation", SIAM Journal on Numerical Analysis 10 (1973).
"""

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.dense import smallest_in_order
from nonsmooth.solvers.linear.vertex import FREE, Vertex
from nonsmooth.solvers.manhattan.programme import L1Programme

_OPTIMAL = 1e-10
_SIGNED_ZERO = 1e-200
"""In place of a zero residual, so that it keeps a side."""


def descend(programme: L1Programme, start: Floats, budget: Budget) -> tuple[Vertex, Floats] | None:
    """The last vertex and a multiplier for every row, or None if the problem is unbounded.

    `y` must be perturbed, so that no more rows than columns are fitted exactly.
    """
    columns, y, width = programme.columns, programme.y, len(start)
    nearest = smallest_in_order(np.abs(programme.residuals(start)), 3 * width)
    vertex = Vertex.from_candidates(nearest, columns[nearest], y[nearest], start)
    free = vertex.members == FREE
    limits = np.where(free, 0.0, 1.0)
    residuals = programme.residuals(vertex.point())
    residuals[residuals == 0] = _SIGNED_ZERO
    signs = np.sign(residuals)
    # An infinite residual keeps a row of the vertex out of the line search.
    residuals[vertex.members[~free]], signs[vertex.members[~free]] = np.inf, 0.0
    linear_part = programme.linear_part()

    for _ in range(100 * width + 500):
        # Releasing row j to the better side changes the loss at the rate 1 − |(gᵀB⁻¹)_j|.
        gradient = signs @ columns + linear_part
        inverse = vertex.inverse
        reduced_costs = gradient @ inverse
        excess = np.abs(reduced_costs) - limits
        # Steepest edge: the columns are orthonormal, so lengths of c are lengths of predictions.
        merits = np.where(excess > _OPTIMAL, excess * excess, 0.0)
        slot = int((merits / np.einsum("ij,ij->j", inverse, inverse)).argmax())
        if not merits[slot] or not budget.spend():
            break
        side = -1.0 if reduced_costs[slot] > 0 else 1.0
        rates = columns @ (side * inverse[:, slot])
        # Each row that changes sign adds 2 |rate| to that slope; stop where it turns positive.
        crossed = _line_search(rates / residuals, rates, excess[slot] / 2)
        if crossed is None:
            return None
        entering, leaving = crossed[-1], vertex.members[slot]
        step = -residuals[entering] / rates[entering]
        residuals += step * rates
        signs[crossed] *= -1
        if leaving != FREE:
            residuals[leaving], signs[leaving] = side * step, side
        residuals[entering], signs[entering], limits[slot] = np.inf, 0.0, 1.0
        if not residuals.all():
            residuals = np.where(residuals == 0, _SIGNED_ZERO * signs, residuals)
        row = columns[entering]
        vertex.exchange(slot, entering, row, y[entering], row @ inverse)

    real = vertex.members != FREE
    signs[vertex.members[real]] = vertex.multipliers(signs @ columns + linear_part)[real]
    return vertex, signs + programme.tilt


def _line_search(inverse_steps: Floats, rates: Floats, needed: float) -> Ints | None:
    """The rows that change sign, in order, until their `|rates|` add up to `needed`.

    Row `i` does so at the step `−1 / inverse_steps[i]`, if that is positive.
    """
    count = 256
    while True:
        order = smallest_in_order(inverse_steps, count)
        last = int(np.abs(rates[order]).cumsum().searchsorted(needed))
        if last < len(order):
            return order[: last + 1] if inverse_steps[order[last]] < 0 else None
        if count >= len(inverse_steps):
            return None
        count *= 16
