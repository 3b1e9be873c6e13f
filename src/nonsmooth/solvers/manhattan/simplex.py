"""The simplex method of Barrodale and Roberts: minimise `‖A c − y‖₁ + cost·c` exactly."""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.dense import smallest_in_order
from nonsmooth.solvers.linear.vertex import FREE, Vertex

_OPTIMAL = 1e-10


def descend(
    columns: Floats, y: Floats, cost: Floats, start: Floats, budget: Budget
) -> tuple[Vertex, Floats] | None:
    """The last vertex and a multiplier for every row, or None if the problem is unbounded.

    `y` must be perturbed, so that no more rows than columns are fitted exactly.
    """
    width = len(start)
    nearest = smallest_in_order(np.abs(columns @ start - y), 3 * width)
    vertex = Vertex.from_candidates(nearest, columns[nearest], y[nearest], start)
    free = vertex.members == FREE
    limits = np.where(free, 0.0, 1.0)
    residuals = columns @ vertex.point() - y
    residuals[residuals == 0] = 1e-200
    signs = np.sign(residuals)
    # An infinite residual keeps a row of the vertex out of the line search.
    residuals[vertex.members[~free]], signs[vertex.members[~free]] = np.inf, 0.0

    for _ in range(100 * width + 500):
        gradient = signs @ columns + cost
        inverse = vertex.inverse
        push = gradient @ inverse
        excess = np.abs(push) - limits
        # Steepest edge: the columns are orthonormal, so lengths of c are lengths of predictions.
        merits = np.where(excess > _OPTIMAL, excess * excess, 0.0)
        slot = int((merits / np.einsum("ij,ij->j", inverse, inverse)).argmax())
        if not merits[slot] or not budget.spend():
            break
        side = -1.0 if push[slot] > 0 else 1.0
        rates = columns @ (side * inverse[:, slot])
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
            residuals = np.where(residuals == 0, 1e-200 * signs, residuals)
        row = columns[entering]
        vertex.exchange(slot, entering, row, y[entering], row @ inverse)

    real = vertex.members != FREE
    signs[vertex.members[real]] = vertex.multipliers(signs @ columns + cost)[real]
    return vertex, signs


def _line_search(urgency: Floats, rates: Floats, needed: float) -> np.ndarray | None:
    """The rows that change sign, in order, until their `|rates|` add up to `needed`."""
    count = 256
    while True:
        order = smallest_in_order(urgency, count)
        last = int(np.abs(rates[order]).cumsum().searchsorted(needed))
        if last < len(order):
            return order[: last + 1] if urgency[order[last]] < 0 else None
        if count >= len(urgency):
            return None
        count *= 16
