"""Which directions of the inputs are signal, which are rounding noise, and which are nothing.

A direction is a combination of the centred columns. It is left out if it is no larger than the
rounding of the columns that it combines, unless the targets clearly depend on it. If it is no
larger than the rounding of double precision, it is an exact dependency and nothing is lost.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import qr, solve_triangular, svdvals

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.linalg.dense import EPS

SHORT_RCOND = 1e-7
"""The rounding of eight printed digits, and of arithmetic in single precision."""
SIGNIFICANCE = 1e-6
"""The chance that noise passes for a direction on which the targets depend."""
EXACT_GAP = 100.0
"""Exact dependencies lie this far below all other directions. High powers fade out instead."""
_LARGEST_WHOLE = 2.0**53
_ALIKE = 1e-3
"""Levels that differ by less than this share need no new choice of pivots."""
_EXPLAINED = 1e-12
"""Residuals below this share of the targets are rounding themselves."""


@dataclass(frozen=True, eq=False)
class Levels:
    """For each column, in its own units, the root mean square up to which a direction is…"""

    exact: Floats
    """…an exact dependency."""
    unusable: Floats
    """…lost in the rounding of `w·x + b`."""
    noise: Floats
    """…possibly the rounding of the data."""


class Cutoff:
    """The levels of one problem. Its `rcond` and `scales` assume the worst of every column."""

    def __init__(self, problem: Problem) -> None:
        self.problem, precision = problem, problem.precision
        n_rows, n_features = problem.X.shape
        self._machine = EPS * max(16, min(n_rows, n_features), n_rows**0.5)
        self.automatic = problem.rcond is None
        self._epsilons = precision.epsilons if self.automatic else None
        short = self.automatic and (precision.printed or self._epsilons is not None)
        self.rcond = max(SHORT_RCOND if short else problem.rcond or 0.0, self._machine)

    def scales(self, deviation: Floats, mean: Floats) -> Floats:
        """Standard deviations, raised so that each column's rounding stays below `rcond`."""
        scales = np.maximum(deviation, np.abs(mean) * (4 * EPS / self.rcond))
        if self._epsilons is None:
            return scales
        return np.maximum(scales, np.hypot(mean, deviation) * (self._epsilons / self.rcond))

    def levels(self, deviation: Floats, mean: Floats, strongest: float) -> Levels:
        """`strongest` is the largest singular value of the scaled columns."""
        # Past 2⁵³, the last place may be what is left of whole numbers that did differ.
        last_place = np.where(np.abs(mean) < _LARGEST_WHOLE, EPS * np.abs(mean), 0.0)
        exact = np.maximum(strongest * self._machine * deviation, last_place)
        unusable = np.maximum(exact, strongest * 4 * EPS * np.abs(mean))
        noise = strongest * self.rcond * deviation
        if self.automatic:
            epsilons = np.zeros(1) if self._epsilons is None else self._epsilons
            rounded = (epsilons > 0) | self.problem.precision.printed
            if rounded.any():
                rounded = rounded & ~_whole(self.problem.X, epsilons)
            noise = np.where(rounded, np.maximum(noise, epsilons * np.hypot(mean, deviation)), 0.0)
        return Levels(exact, unusable, np.maximum(noise, unusable))


def _whole(X: Floats, epsilons: Floats) -> Bools:
    """The columns of whole numbers, unless they are so large that their type holds no others."""
    largest = np.maximum(X.max(axis=0), -X.min(axis=0))
    return np.asarray((np.rint(X) == X).all(axis=0) & (largest * epsilons <= 2))


def explains_targets(shares: Floats, residuals: Floats, y: Floats, freedom: int) -> Bools:
    """Which unit vectors with these inner products with the `residuals` of `y` are no noise.

    Among `m = freedom` dimensions, a random direction has a squared cosine above `c` with
    probability at most `(1 − c)^((m − 1) / 2)`. Bonferroni's bound allows for their number.
    """
    size = float(np.linalg.norm(residuals))
    if freedom < 2 or not size > _EXPLAINED * np.linalg.norm(y):
        return np.zeros(len(shares), dtype=bool)
    chance = np.maximum(1 - (shares / size) ** 2, EPS) ** ((freedom - 1) / 2)
    return np.asarray(chance * len(shares) < SIGNIFICANCE)


@dataclass(frozen=True, eq=False)
class PivotedQR:
    """`((X − mean) / (scale √N))[:, order] = q r`, of which the first `rank` columns are kept."""

    q: Floats
    r: Floats
    order: Ints
    scale: Floats
    singular: Floats
    rank: int = 0
    n_dropped: int = 0
    heeds_targets: bool = False
    """Whether they had a say in the rank."""

    def in_units(self, units: Floats) -> Floats:
        """`r`, with each column measured in its `units`."""
        return self.r * (self.scale / units)[self.order]

    def rescaled(self, scale: Floats) -> Self:
        turn, r, order = qr(self.in_units(scale), mode="economic", pivoting=True)
        return type(self)(self.q @ turn, r, self.order[order], scale, svdvals(r))

    def promoted(self, position: int) -> Self:
        """These factors with one more column kept: the one at `position` of the order."""
        moves = np.arange(len(self.order))
        moves[[self.rank, position]] = position, self.rank
        q, r, rank = self.q.copy(), self.r[:, moves], self.rank
        turn, r[rank:, rank:] = qr(r[rank:, rank:], mode="economic")
        q[:, rank:] = q[:, rank:] @ turn
        return replace(self, q=q, r=r, order=self.order[moves], rank=rank + 1)


def reveal_rank(
    scaled: Floats, scale: Floats, deviation: Floats, mean: Floats, cutoff: Cutoff
) -> PivotedQR:
    """Factorise the centred columns over `scale √N`, overwriting them. Constant ones are zero."""
    q, r, order = qr(scaled, overwrite_a=True, mode="economic", pivoting=True, check_finite=False)
    factors = PivotedQR(q, r, order, scale, svdvals(r, check_finite=False))
    varies = deviation > 0
    full = min(len(q) - 1, int(np.count_nonzero(varies)))
    strongest = max(float(factors.singular[0]), 1.0)
    threshold = cutoff.rcond * strongest

    def count(singular: Floats, level: float) -> int:
        return min(int(np.count_nonzero(singular > level)), full)

    rank = count(factors.singular, threshold)
    if rank == full:
        return replace(factors, rank=rank)
    levels = cutoff.levels(np.where(varies, deviation, 1.0), mean * varies, strongest)
    exact = (levels.exact / scale)[varies]
    above = count(factors.singular, max(threshold, EXACT_GAP * exact.max()))
    if above == count(factors.singular, exact.min()):
        return replace(factors, rank=rank)

    if not np.allclose((levels.noise / scale)[varies], threshold, rtol=_ALIKE, atol=0):
        factors = factors.rescaled(levels.noise / threshold)
    factors = replace(factors, rank=count(factors.singular, threshold))
    while cutoff.automatic and factors.rank < full:
        position = _telling_column(factors, levels, cutoff.problem.y)
        if position is None:
            break
        factors = factors.promoted(position)
    real = count_real(factors.in_units(levels.exact), full)
    return replace(factors, n_dropped=max(real - factors.rank, 0), heeds_targets=cutoff.automatic)


def count_real(triangle: Floats, most: int) -> int:
    """How many of `most` directions are no exact dependency, for columns in units of that level."""
    singular = svdvals(triangle)[:most]
    real = int(np.count_nonzero(singular > 1))
    return real if real == np.count_nonzero(singular > EXACT_GAP) else min(most, len(singular))


def _telling_column(factors: PivotedQR, levels: Levels, y: Floats) -> int | None:
    """The position of a column whose part outside the kept ones explains the targets."""
    rank, r = factors.rank, factors.in_units(levels.unusable)
    sizes = np.linalg.norm(r[rank:, rank:], axis=0)
    mixtures = solve_triangular(r[:rank, :rank], r[:rank, rank:]) if rank else r[:0]
    usable = np.flatnonzero(sizes > np.hypot(1, np.linalg.norm(mixtures, axis=0)))
    y = y / (np.abs(y).max() or 1.0)
    kept, residuals = factors.q[:, :rank], y - y.mean()
    residuals -= kept @ (residuals @ kept)
    shares = np.abs(residuals @ factors.q[:, rank:] @ r[rank:, rank + usable]) / sizes[usable]
    if not explains_targets(shares, residuals, y, len(y) - rank - 1).any():
        return None
    return rank + int(usable[shares.argmax()])
