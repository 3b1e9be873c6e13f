"""One form for both losses, the penalty and all limits: a sum of convex, piecewise linear terms.

    minimise   t + linear·x + ½ xᵀ H x + Σ_j max(low_j r_j, high_j r_j)
    where      r_j = sign_j (A x)[row_j] − rate_j t − target_j.

| Term | `low`, `high` | `rate` |
|---|---|---|
| A row of the L1 loss, or a weight's penalty | Its two slopes | 0 |
| An edge of the max-norm's band, `r_j ≤ 0` | 0, ∞ | How fast it moves with the level `t` |
| A bound or an inequality, `r_j ≤ 0` | 0, ∞ | 0 |
| An equation, `r_j = 0` | −∞, ∞ | 0 |

The dual has a multiplier `low_j ≤ u_j ≤ high_j` for each term. Writing `r = G (x, t) − target`,
a point is optimal when the gradient of the smooth part and `Gᵀu` cancel, and each `u_j` is at the
limit on the side of its `r_j`. `x` is a *move* from the best point so far, so that the targets are
small and a second programme refines the first.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.solvers.linalg.dense import repeated, scatter
from nonsmooth.solvers.linalg.matrix import Curvature, Matrix

_FEW_RUNS = 8
"""Runs of consecutive rows, up to which slices are quicker than indices."""


class Terms(NamedTuple):
    """The terms of a programme, as arrays. An edge that is absent has an infinite target."""

    rows: Ints
    signs: Floats
    targets: Floats
    rates: Floats
    low: Floats
    high: Floats

    @classmethod
    def sloped(cls, targets: Floats, low: Floats, high: Floats) -> "Terms":
        """A term with two finite slopes for each row of the matrix, from its first."""
        count = len(targets)
        return cls(np.arange(count), repeated(1.0, count), targets, repeated(0.0, count), low, high)

    @classmethod
    def band(cls, room: Floats, rates: Floats, floor: float) -> "Terms":
        """The upper edges of all rows, their lower edges, and then `t ≥ −floor`.

        The last term has no row. Without it, a band that is open on one side has no least `t`.
        """
        n_rows, count = len(room) // 2, len(room) + 1
        rows = np.arange(count)
        rows[n_rows:] -= n_rows
        table = np.empty((5, count))
        table[0, :n_rows], table[0, n_rows:] = 1.0, -1.0
        table[1, :-1], table[2, :-1], table[3], table[4] = room, rates, 0.0, np.inf
        rows[-1], table[:3, -1] = 0, (0.0, floor, 1.0)
        return cls(rows, *table)

    @classmethod
    def limits(cls, first_row: int, low: Floats, high: Floats) -> "Terms":
        """`low ≤ A x ≤ high` for the rows from `first_row` on: inequalities, then equations."""
        count, equal = len(low), low == high
        targets = np.concatenate([high, -low])
        sides = np.flatnonzero(np.isfinite(targets) & ~np.concatenate([equal, equal]))
        chosen = np.concatenate([sides, np.flatnonzero(equal)])
        return cls(
            first_row + chosen % max(count, 1),
            np.where(chosen < count, 1.0, -1.0),
            targets[chosen],
            np.zeros(len(chosen)),
            np.where(np.arange(len(chosen)) < len(sides), 0.0, -np.inf),
            np.full(len(chosen), np.inf),
        )

    def joined(self, other: "Terms") -> "Terms":
        return Terms(*map(np.concatenate, zip(self, other, strict=True)))  # type: ignore[arg-type]

    def chosen(self, which: Ints) -> "Terms":
        return Terms(*(values[which] for values in self))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Programme:
    """The programme above. A point is `(x, t)`. Sloped terms come first, and equations last."""

    matrix: Matrix
    terms: Terms
    has_level: bool = False
    """Whether any term has a rate. If not, `t` stays 0."""
    has_limits: bool = False
    """Whether there are bounds or constraints, so that a point may be infeasible."""
    linear: Floats | None = None
    curvature: Curvature | None = None
    constant: float = 0.0
    """The part of the objective that is not in the programme. Gaps are compared with the whole."""
    unit: float = 1.0
    """A typical residual."""
    size: float = 0.0
    """The largest of the coordinates from which `x` is a move."""
    rounding: float = 0.0
    """The rounding error of a typical target."""

    @cached_property
    def n_terms(self) -> int:
        return len(self.terms.rows)

    @cached_property
    def n_sloped(self) -> int:
        return int(np.count_nonzero(self.terms.high < np.inf))

    @cached_property
    def n_paired(self) -> int:
        """Sloped terms and inequalities: those that pair a slack with a multiplier."""
        return int(np.count_nonzero(self.terms.low > -np.inf))

    @cached_property
    def is_soft(self) -> Bools:
        """The terms of the objective, unlike those of the limits."""
        return (self.terms.high < np.inf) | (self.terms.rates > 0)

    @cached_property
    def _runs(self) -> list[tuple[slice, slice, float]]:
        """The terms, rows and sign of each run of consecutive rows. Empty if there are many."""
        rows, signs = self.terms.rows, self.terms.signs
        cuts = ((rows[1:] - rows[:-1] != 1) | (signs[1:] != signs[:-1])).nonzero()[0] + 1
        ends = [0, *cuts.tolist(), len(rows)] if len(cuts) < _FEW_RUNS and len(rows) else []
        return [
            (slice(start, stop), slice(rows[start], rows[stop - 1] + 1), signs[start])
            for start, stop in pairwise(ends)
        ]

    def origin(self) -> Floats:
        return np.zeros(self.matrix.width + 1)

    def with_targets(self, targets: Floats) -> "Programme":
        return replace(self, terms=self.terms._replace(targets=targets))

    def on_terms(self, which: Ints) -> tuple["Programme", Ints]:
        """The programme of those terms alone, in rising order, and the rows that it keeps."""
        if len(which) == self.n_terms:
            return self, np.arange(self.matrix.n_rows)
        part = self.terms.chosen(which)
        rows, places = part.rows, np.arange(len(which))
        # A row for each term makes them runs. That is the quicker unless most rows have two.
        if self.matrix.is_dense and self.has_level:
            rows, places = np.unique(rows, return_inverse=True)
        part = part._replace(rows=places)
        return replace(self, matrix=self.matrix.on_rows(rows), terms=part), rows

    def fixing(self, slopes: Floats, kept: Ints) -> tuple["Programme", Ints]:
        """The programme of the `kept` terms, with the others in its linear part at their
        `slopes`.
        """
        part, rows = self.on_terms(kept)
        return replace(part, linear=self.imbalance(self.origin(), slopes)[:-1]), rows

    def times(self, point: Floats) -> Floats:
        """`G (x, t)`: the part of `r` that moves."""
        predictions = self.matrix.times(point[:-1])
        if self._runs:
            values = np.empty(self.n_terms)
            for run, rows, sign in self._runs:
                np.multiply(predictions[rows], sign, out=values[run])
        else:
            values = predictions.take(self.terms.rows) * self.terms.signs
        if self.has_level:
            values -= point[-1] * self.terms.rates
        return values

    def residuals(self, point: Floats) -> Floats:
        values = self.times(point)
        values -= self.terms.targets
        return values

    def slopes(self, residuals: Floats) -> Floats:
        """Each term's slope on the side of its residual."""
        return np.where(residuals > 0, self.terms.high, self.terms.low)

    def violation(self, residuals: Floats, among: Bools | None = None) -> float:
        """The most by which an inequality or an equation is missed."""
        residuals = residuals if among is None else np.where(among, residuals, 0.0)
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
                operation = np.subtract if signed and sign < 0 else np.add
                operation(sums[rows], values[run], out=sums[rows])
        return sums

    def transpose_times(self, multipliers: Floats) -> Floats:
        """`Gᵀu`."""
        total = np.empty(self.matrix.width + 1)
        total[:-1] = self.matrix.transpose_times(self.by_row(multipliers))
        total[-1] = -(multipliers @ self.terms.rates) if self.has_level else 0.0
        return total

    def gradient(self, point: Floats) -> Floats:
        """The gradient of the smooth part, `t + linear·x + ½ xᵀ H x`."""
        gradient = np.zeros(len(point))
        gradient[-1] = self.has_level
        if self.linear is not None:
            gradient[:-1] = self.linear
        if self.curvature is not None:
            gradient[:-1] += self.curvature.times(point[:-1])
        return gradient

    def imbalance(self, point: Floats, multipliers: Floats) -> Floats:
        """What the multipliers leave of the gradient. It is zero at an optimum."""
        return self.gradient(point) + self.transpose_times(multipliers)


@dataclass(frozen=True, eq=False)
class Face:
    """The solution of a programme. Its caller checks the multipliers before it trusts them."""

    point: Floats
    multipliers: Floats
    """One for each row of the matrix."""
    pinned: Bools
    """The rows that every optimum predicts alike."""
    error: float = 0.0
    """How far the KKT conditions are from holding. Up to 1 counts as exact."""
    vertex: Ints | None = None
    """If pivots found the point, the terms that fix it. The next level starts from them."""

    def among(self, n_rows: int, rows: Ints) -> "Face":
        """This face in a larger matrix, of which its own has those `rows`."""
        pinned = np.zeros(n_rows, dtype=bool)
        pinned[rows[self.pinned]] = True
        return replace(self, multipliers=scatter(self.multipliers, rows, n_rows), pinned=pinned)
