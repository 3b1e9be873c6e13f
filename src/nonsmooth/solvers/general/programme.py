"""A sum of convex, piecewise linear terms: one form for both losses and all limits."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.solvers.general.normal import Curvature, Matrix
from nonsmooth.solvers.linear.dense import scatter

_FEW_RUNS = 8
_MAX_REFINEMENTS = 6
_WORSE = 1e3


@dataclass(frozen=True, eq=False)
class Terms:
    """`max(low_j r_j, high_j r_j)` for `r_j = sign_j (A x)[row_j] − speed_j t − target_j`.

    The slopes are also the limits of the term's multiplier `u_j`. With `high = ∞` and `low = 0`
    it is the constraint `r_j ≤ 0`, and with `low = −∞` as well the equation `r_j = 0`.
    """

    rows: Ints
    signs: Floats
    targets: Floats
    speeds: Floats
    low: Floats
    high: Floats

    @classmethod
    def sloped(cls, rows: Ints, targets: Floats, low: Floats, high: Floats) -> "Terms":
        return cls(rows, np.ones(len(rows)), targets, np.zeros(len(rows)), low, high)

    @classmethod
    def edges(
        cls, first_row: int, low: Floats, high: Floats, speeds: Floats | None = None
    ) -> "Terms":
        """`low ≤ A x ≤ high` from `first_row` on. `speeds` are the upper edges', then the lower."""
        count = len(low)
        equal = (low == high) & (speeds is None)
        targets = np.concatenate([high, -low])
        sides = np.flatnonzero(np.isfinite(targets) & ~np.tile(equal, 2))
        chosen = np.concatenate([sides, np.flatnonzero(equal)])
        return cls(
            first_row + chosen % max(count, 1),
            np.where(chosen < count, 1.0, -1.0),
            targets[chosen],
            np.zeros(len(chosen)) if speeds is None else speeds[chosen],
            np.where(np.arange(len(chosen)) < len(sides), 0.0, -np.inf),
            np.full(len(chosen), np.inf),
        )

    def __add__(self, other: "Terms") -> "Terms":
        return Terms(*map(np.append, vars(self).values(), vars(other).values()))

    def chosen(self, which: Ints) -> "Terms":
        return Terms(*(values[which] for values in vars(self).values()))


class Programme:
    """Minimise `t + linear · x + Σ terms + ½ xᵀ H x`. A point is `(x, t)`.

    Without speeds, `t` stays 0. The terms must come in order: sloped, inequalities, equations.
    """

    def __init__(self, matrix: Matrix, terms: Terms, curvature: Curvature | None = None) -> None:
        self.matrix, self.terms, self.curvature = matrix, terms, curvature
        self.n_sloped = int(np.count_nonzero(terms.high < np.inf))
        self.n_paired = int(np.count_nonzero(terms.low > -np.inf))
        """Sloped terms and inequalities."""
        self.has_level = bool(terms.speeds.any())
        self.linear = np.append(np.zeros(matrix.width), self.has_level)
        """The gradient of the linear part, `t` included."""
        # Mostly the terms are a few runs of consecutive rows, and slices beat indices.
        cuts = np.flatnonzero((np.diff(terms.rows) != 1) | (np.diff(terms.signs) != 0)) + 1
        self._runs = [
            (
                slice(start, stop),
                slice(terms.rows[start], terms.rows[stop - 1] + 1),
                terms.signs[start],
            )
            for start, stop in pairwise(
                [0, *cuts, len(terms.rows)] if len(cuts) < _FEW_RUNS else []
            )
        ]

    def on_terms(self, which: Ints) -> tuple["Programme", Ints]:
        """The programme of those terms alone, and the rows that it keeps."""
        part = self.terms.chosen(which)
        used = np.bincount(part.rows, minlength=self.matrix.n_rows) > 0
        part, rows = replace(part, rows=used.cumsum()[part.rows] - 1), np.flatnonzero(used)
        return Programme(self.matrix.on_rows(rows), part, self.curvature), rows

    def times(self, point: Floats) -> Floats:
        """`G (x, t)`: the part of `r` that moves."""
        predictions = self.matrix.times(point[:-1])
        if self._runs:
            values = np.empty(len(self.terms.rows))
            for run, rows, sign in self._runs:
                np.multiply(predictions[rows], sign, out=values[run])
        else:
            values = predictions.take(self.terms.rows) * self.terms.signs
        if self.has_level:
            values -= point[-1] * self.terms.speeds
        return values

    def residuals(self, point: Floats) -> Floats:
        return self.times(point) - self.terms.targets

    def violation(self, residuals: Floats, among: Bools | None = None) -> float:
        """The most by which an inequality or an equation is missed."""
        residuals = residuals if among is None else residuals * among
        above = residuals[self.n_sloped :].max(initial=0.0)
        return float(max(above, -residuals[self.n_paired :].min(initial=0.0)))

    def by_row(self, values: Floats, signed: bool = True) -> Floats:
        """The sum over each row's terms."""
        terms, sums = self.terms, np.zeros(self.matrix.n_rows)
        if not self._runs:
            values = values * (terms.signs if signed else terms.signs != 0)
            return scatter(values, terms.rows, len(sums))
        for run, rows, sign in self._runs:
            if sign:
                (np.subtract if signed and sign < 0 else np.add)(
                    sums[rows], values[run], out=sums[rows]
                )
        return sums

    def combine(self, multipliers: Floats) -> Floats:
        """`Gᵀu`."""
        total = np.zeros(self.matrix.width + 1)
        total[:-1] = self.matrix.combine(self.by_row(multipliers))
        if self.has_level:
            total[-1] = -(multipliers @ self.terms.speeds)
        return total

    def gradient(self, point: Floats) -> Floats:
        """Of `t + linear · x + ½ xᵀ H x`."""
        gradient = self.linear.copy()
        if self.curvature is not None:
            gradient[:-1] += self.curvature.times(point[:-1])
        return gradient


class NormalEquations:
    """`(Gᵀ W G + H + damping · I) Δ = v`, with `t` as one more border."""

    def __init__(
        self, programme: Programme, weights: Floats, damping: float, precise: bool
    ) -> None:
        self.programme, self.weights, self.damping = programme, weights, damping
        self.imbalance = 0.0
        """What `balanced` last left."""
        factorise = programme.matrix.precise_solver if precise else programme.matrix.solver
        self._inner = factorise(
            programme.by_row(weights, signed=False), programme.curvature, damping
        )
        self._column, self._pivot = np.zeros(programme.matrix.width), np.inf
        if programme.has_level:
            self._column = self._inner(-programme.combine(weights * programme.terms.speeds)[:-1])
            # The Schur complement as a sum of squares, which cannot cancel.
            direction = np.append(-self._column, 1.0)
            rates = programme.times(direction)
            self._pivot = rates @ (weights * rates) + direction @ self._bend(direction) or np.inf

    def solve(self, rhs: Floats) -> Floats:
        move = np.empty(len(rhs))
        move[-1] = (rhs[-1] - self._column @ rhs[:-1]) / self._pivot
        move[:-1] = self._inner(rhs[:-1]) - move[-1] * self._column
        return move

    def balanced(
        self, multipliers: Floats, descent: Floats, tolerance: float | None
    ) -> tuple[Floats, Floats]:
        """`Δ` and `G Δ`, so that `u + W G Δ` leaves no imbalance above `tolerance`.

        Where weights differ by many orders, the factorisation loses the directions that only
        light rows hold. Conjugate gradients, with it as the preconditioner, win them back.
        """
        programme, weights = self.programme, self.weights
        residual = descent - programme.combine(multipliers)
        move = self.solve(residual)
        rates = programme.times(move)
        if tolerance is None:
            return move, rates
        best, least, direction, before = (move, rates), np.inf, 0 * move, np.inf
        for _ in range(_MAX_REFINEMENTS):
            residual = descent - programme.combine(multipliers + weights * rates) - self._bend(move)
            if (size := np.abs(residual).max()) < least:
                best, least = (move, rates), size
            if not tolerance < size <= _WORSE * least:
                break
            preconditioned = self.solve(residual)
            product = float(residual @ preconditioned)
            direction, before = preconditioned + product / before * direction, product
            along = programme.times(direction)
            step = (
                residual
                @ direction
                / (along @ (weights * along) + direction @ self._bend(direction))
            )
            move, rates = move + step * direction, rates + step * along
        self.imbalance = least
        return best

    def _bend(self, move: Floats) -> Floats:
        bend = self.damping * move
        bend[-1] = 0.0
        if self.programme.curvature is not None:
            bend[:-1] += self.programme.curvature.times(move[:-1])
        return bend
