"""The simplex method for a sum of piecewise linear terms, with long steps.

At a vertex, as many terms are at their kink as there are unknowns. Releasing one of them gives an
edge, along which the objective is convex and piecewise linear. A step goes past the kinks of other
terms until the slope turns, and so through several vertices at once. This is the method of
I. Barrodale and F. D. K. Roberts, "An improved algorithm for discrete l1 linear approximation",
SIAM Journal on Numerical Analysis 10 (1973), with the steepest edge as the choice.

A penalty is one more term for each weight. A limit is a term with a very steep slope, so the start
need not be feasible. The vertex is held as an `_Inverse`, or for a penalty on many columns as a
`_Tableau`.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dgemm
from scipy.linalg.lapack import dgetrf, dgetrs

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.programme import Face, Programme
from nonsmooth.solvers.linalg.dense import jitter, median_element, smallest_in_order
from nonsmooth.solvers.linalg.matrix import StackedIdentity
from nonsmooth.solvers.linalg.vertex import FREE, Vertex

_SIGNED_ZERO = 1e-200
"""A stand-in for a zero residual, so that it keeps a side."""
_LIMIT_SLOPE = 1e7
"""A limit's slope over the sum of all others. Its multiplier is below that, unless it is nearly
dependent on other limits; the caller's check then fails."""
_FIRST_KINKS = 64
"""The nearest kinks along an edge that are sorted at first. Few steps pass more."""


class _Kinks(NamedTuple):
    """The terms `max(low r, high r)` for `r = (A x)[row] − target`, with finite slopes."""

    rows: Ints
    targets: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, programme: Programme) -> "_Kinks":
        terms, sloped = programme.terms, programme.n_sloped
        if not programme.has_limits:
            return cls(terms.rows, terms.targets, terms.low, terms.high)
        steep = _LIMIT_SLOPE * (terms.high[:sloped] - terms.low[:sloped]).sum()
        slopes = terms.signs * np.array([terms.low, terms.high]).clip(-steep, steep)
        targets, low, high = terms.signs * terms.targets, slopes.min(axis=0), slopes.max(axis=0)
        # A bound at a penalty's own kink would make every such vertex degenerate. Join the two.
        twins = sloped + np.flatnonzero(terms.rows[sloped:] < sloped)
        twins = twins[targets[twins] == targets[terms.rows[twins]]]
        low[terms.rows[twins]] += low[twins]
        high[terms.rows[twins]] += high[twins]
        return cls(*(np.delete(each, twins) for each in (terms.rows, targets, low, high)))


class _Inverse:
    """The vertex as the inverse of its own rows. A pivot costs two products with all rows."""

    def __init__(self, programme: Programme, rows: Ints, targets: Floats, start: Floats) -> None:
        self._rows, self._targets = programme.matrix.dense_rows(rows), targets
        self._linear = programme.gradient(programme.origin())[:-1]
        distances = np.abs(self._rows @ start - targets)
        nearest = smallest_in_order(distances, 3 * len(start))
        if programme.has_limits:  # A far limit would pull a direction that the data leave free.
            nearest = nearest[distances[nearest] <= distances[: programme.n_sloped].max()]
        self._vertex = Vertex.from_candidates(nearest, self._rows[nearest], targets[nearest], start)
        self.members = self._vertex.members

    def residuals(self) -> Floats:
        return self._rows @ self._vertex.point() - self._targets

    def reduced_costs(self, slopes: Floats) -> Floats:
        """The slope of all other terms along each edge: `gᵀB⁻¹`."""
        return (slopes @ self._rows + self._linear) @ self._vertex.inverse

    def squared_lengths(self) -> Floats:
        """The squared lengths of the edges. With orthonormal columns, they measure predictions
        too.
        """
        return np.asarray(np.einsum("ij,ij->j", self._vertex.inverse, self._vertex.inverse))

    def rates(self, slot: int, side: float) -> Floats:
        """The rates of all residuals, as that of the member in `slot` moves to that `side`."""
        return self._rows @ (side * self._vertex.inverse[:, slot])

    def exchange(self, slot: int, term: int) -> None:
        row = self._rows[term]
        self._vertex.exchange(slot, term, row, self._targets[term], row @ self._vertex.inverse)

    def solution(self, targets: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """A point for each column of `targets`, and the members' multipliers."""
        vertex, real = self._vertex, self.members[:, None] != FREE
        vertex.values = np.where(real, targets[self.members], vertex.values[:, None])
        return vertex.point(), vertex.multipliers(slopes @ self._rows + self._linear)


class _Tableau:
    """The vertex as a tableau, where most of it consists of unit rows: the weights that are zero.

    The variables are the `N` predictions and then the `d` coordinates, numbered like the rows of
    the matrix. `d` of them are nonbasic, and the `N × d` tableau gives the others from those. So a
    pivot costs `N d`, however large `d` is. It starts with all coordinates at their penalty's kink.
    """

    def __init__(self, matrix: StackedIdentity, rows: Ints, targets: Floats) -> None:
        self._array, self._variables, self._targets = matrix.array, rows, targets
        n_rows, width = matrix.array.shape
        self._tableau = np.array(matrix.array, order="F")
        self._basic, self._nonbasic = np.arange(n_rows), n_rows + np.arange(width)
        self._places = np.arange(n_rows + width)
        """The row of the tableau for each basic variable."""
        self.members = np.where(np.arange(width) < matrix.n_units, self._nonbasic, FREE)

    def residuals(self) -> Floats:
        point = np.where(self.members == FREE, 0.0, self._targets[self.members])
        return np.append(self._array @ point, point)[self._variables] - self._targets

    def reduced_costs(self, slopes: Floats) -> Floats:
        costs = np.bincount(self._variables, slopes, len(self._places))
        return np.asarray(costs[self._basic] @ self._tableau + costs[self._nonbasic])

    def squared_lengths(self) -> Floats:
        return np.asarray(1 + np.einsum("ij,ij->j", self._tableau, self._tableau))

    def rates(self, slot: int, side: float) -> Floats:
        rates = np.zeros(len(self._places))
        rates[self._basic], rates[self._nonbasic[slot]] = side * self._tableau[:, slot], side
        return rates[self._variables]

    def exchange(self, slot: int, term: int) -> None:
        self.members[slot] = term
        stopped, released = self._variables[term], self._nonbasic[slot]
        if stopped == released:  # A weight has gone from one of its kinks to another.
            return
        # A Jordan elimination. Unlike dger, dgemm starts no threads at these sizes.
        tableau, place = self._tableau, self._places[stopped]
        column = tableau[:, slot].copy()
        row = tableau[place] / column[place]
        self._tableau = tableau = dgemm(-1.0, column, row, 1.0, tableau, 0, 1, 1)
        tableau[place], tableau[:, slot] = -row, column / column[place]
        tableau[place, slot] = 1 / column[place]
        self._basic[place], self._nonbasic[slot], self._places[released] = released, stopped, place

    def solution(self, targets: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """As `_Inverse.solution`, solved afresh on the exactly fitted rows and the nonzero
        weights.
        """
        array, n_rows = self._array, len(self._array)
        fitted = self._nonbasic < n_rows
        rows, moving = self._nonbasic[fitted], self._basic[self._basic >= n_rows] - n_rows
        values = np.where(self.members[:, None] == FREE, 0.0, targets[self.members])
        point, held = np.zeros(values.shape), self._nonbasic[~fitted] - n_rows
        point[held] = values[~fitted]
        costs = np.bincount(self._variables, slopes, len(self._places))
        gradient, multipliers = costs[:n_rows] @ array + costs[n_rows:], np.zeros(len(point))
        if len(rows):
            block = array[rows]
            factors, pivots, _ = dgetrf(block[:, moving])
            point[moving] = dgetrs(factors, pivots, values[fitted] - block @ point)[0]
            multipliers[fitted] = dgetrs(factors, pivots, -gradient[moving], trans=1)[0]
            gradient += multipliers[fitted] @ block
        multipliers[~fitted] = -gradient[held]
        return point, multipliers


def minimise_by_long_steps(
    programme: Programme, start: Floats, shifts: Floats, budget: Budget
) -> tuple[Face, Floats] | None:
    """The last vertex, or None if the programme is unbounded.

    The first targets are moved by the tiny `shifts`, so that no vertex fits more rows than it must,
    and the pivots cannot cycle. The face is that of the true targets, and the array is the point
    for the moved ones.
    """
    kinks, matrix = _Kinks.of(programme), programme.matrix
    low, high, widths = kinks.low, kinks.high, kinks.high - kinks.low
    targets = kinks.targets.copy()
    targets[: len(shifts)] += shifts
    if programme.has_limits:  # A limit gives way on its steep side.
        steep_sides = np.sign(low + high)[programme.n_sloped :]
        targets[programme.n_sloped :] += shifts.max() * jitter(len(steep_sides)) * steep_sides
    vertex: _Inverse | _Tableau
    if isinstance(matrix, StackedIdentity):
        vertex = _Tableau(matrix, kinks.rows, targets)
    else:
        vertex = _Inverse(programme, kinks.rows, targets, start)
    members, real = vertex.members, vertex.members != FREE
    usual = median_element((programme.terms.high - programme.terms.low)[: len(shifts)]) / 2
    scales = np.minimum(widths / 2, usual)  # The size of each term's multiplier.
    margins = np.maximum(tol.OPTIMAL_SLOPE * scales, tol.SUM_ROUNDING * usual)
    # The limits of the members' multipliers. A coordinate that is merely held has none to spare.
    least = np.where(real, (low - margins)[members], -tol.OPTIMAL_SLOPE * usual)
    most = np.where(real, (high + margins)[members], tol.OPTIMAL_SLOPE * usual)
    residuals = vertex.residuals()
    residuals[residuals == 0] = _SIGNED_ZERO
    slopes = np.where(residuals > 0, high, low)
    # An infinite residual keeps a member out of the line search.
    residuals[members[real]], slopes[members[real]] = np.inf, 0.0

    for _ in range(100 * min(len(start), len(low) - len(start) + 1) + 2 * len(start) + 500):
        # Member j needs the multiplier −cost_j. What exceeds its limits is the rate of descent.
        costs = vertex.reduced_costs(slopes)
        gains = np.maximum(np.maximum(costs + least, -costs - most), 0.0)
        slot = int((gains * gains / vertex.squared_lengths()).argmax())
        gain = gains.item(slot)
        if not gain > 0 or not budget.spend():
            break
        side = -1.0 if costs.item(slot) + least.item(slot) > 0 else 1.0
        rates = vertex.rates(slot, side)
        if (crossed := _line_search(rates / residuals, rates, widths, gain)) is None:
            return None
        entering, leaving = crossed.item(-1), members.item(slot)
        step = -residuals.item(entering) / rates.item(entering)
        slopes[crossed] = np.where(rates[crossed] > 0, high[crossed], low[crossed])
        residuals += step * rates
        if leaving != FREE:
            residuals[leaving] = side * step
            slopes[leaving] = high[leaving] if side > 0 else low[leaving]
        residuals[entering], slopes[entering] = np.inf, 0.0
        margin = margins.item(entering)
        least[slot], most[slot] = low.item(entering) - margin, high.item(entering) + margin
        if not residuals.all():
            sides = np.where(slopes == high, _SIGNED_ZERO, -_SIGNED_ZERO)
            residuals = np.where(residuals == 0, sides, residuals)
        vertex.exchange(slot, entering)

    points, multipliers = vertex.solution(np.column_stack([kinks.targets, targets]), slopes)
    terms, multipliers = members[members != FREE], multipliers[members != FREE]
    slopes[terms] = multipliers
    inside = np.minimum(multipliers - low[terms], high[terms] - multipliers)
    pinned: Bools = np.zeros(matrix.n_rows, dtype=bool)
    # The multipliers of heavy rows leave their rounding in all others.
    noise = np.minimum(tol.ZERO_MULTIPLIER * np.abs(slopes).max(), tol.NEARLY_ACTIVE * usual)
    pinned[kinks.rows[terms[inside > tol.PINNING_MULTIPLIER * scales[terms] + noise]]] = True
    by_row = np.bincount(kinks.rows, slopes, matrix.n_rows).astype(float, copy=False)
    return Face(np.append(points[:, 0], 0.0), by_row, pinned, vertex=terms), points[:, 1]


def minimise_with_limits(programme: Programme, unit: float, budget: Budget) -> Face | None:
    """The optimum of a programme with a penalty or limits, or None if the pivots miss it."""
    matrix = programme.matrix
    n_shifted = len(matrix.array) if isinstance(matrix, StackedIdentity) else programme.n_sloped
    shifts = unit * tol.TARGET_PERTURBATIONS[0] * (2 * jitter(n_shifted) - 3)
    try:
        found = minimise_by_long_steps(programme, np.zeros(matrix.width), shifts, budget)
    except np.linalg.LinAlgError:
        return None
    if found is None:
        return None
    face = found[0]
    missed = programme.violation(programme.residuals(face.point))
    if not missed <= tol.EXACT_FACE * unit + programme.rounding:
        return None
    # Multipliers that pass their limits prove nothing. All shrink together, and stay balanced.
    terms, sloped = programme.terms, programme.n_sloped
    u = face.multipliers[:sloped]
    shares = np.maximum(u / terms.low[:sloped], u / terms.high[:sloped])
    shares[terms.rows[sloped:][terms.rows[sloped:] < sloped]] = 0.0  # A bound takes the excess.
    return replace(face, multipliers=face.multipliers / max(shares.max(), 1.0))


def _line_search(inverse_steps: Floats, rates: Floats, widths: Floats, gain: float) -> Ints | None:
    """The terms that change sign along an edge, in order, until the slope has risen by `gain`.

    Term `j` does so at the step `−1 / inverse_steps[j]`, if that is positive, and adds
    `|rate_j| · width_j` to the slope.
    """
    count = _FIRST_KINKS
    while True:
        order = smallest_in_order(inverse_steps, count)
        last = int((np.abs(rates[order]) * widths[order]).cumsum().searchsorted(gain))
        if last < len(order):
            return order[: last + 1] if inverse_steps[order[last]] < 0 else None
        if count >= len(inverse_steps):
            return None
        count *= 16
