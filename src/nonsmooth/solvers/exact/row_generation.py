"""Row generation: a programme of many inequalities is solved on those that may be active.

An optimum rests on no more terms than there are unknowns. So solve on a working set, add the terms
that its solution violates, and repeat until there are none.

The tightest terms are the natural ones to add. On a fine grid, though, they are all neighbours of
one peak of the error: they leave most of the fit undetermined, and make the solvers' systems
singular. So when their rows are nearly dependent, terms are taken from all over instead.
"""

from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.exact.programme import Programme
from nonsmooth.solvers.linalg.dense import smallest

_PROBED_ROWS = 24
"""The tightest rows that are tested for being neighbours on a grid, at next to no cost."""
_NEARLY_DEPENDENT = 0.05
"""The sine of the angle between a row and the span of the rows before it."""
_TIGHTEST_PER_COLUMN = 2
"""The terms that each round adds on each side of a sparse column."""


class WorkingSet:
    """The `terms` to solve on: at first the `batch` tightest at `point`, and the indispensable.

    After `rounds` of growth it takes all terms, and so does a `batch` that is as large.
    """

    def __init__(self, programme: Programme, point: Floats, batch: int, rounds: int) -> None:
        self.programme, self.batch, self._rounds = programme, batch, rounds
        terms = programme.terms
        self._present = self._chosen = self._required = terms.targets < np.inf
        if batch < programme.n_terms:
            self._required = terms.signs == 0
            if programme.has_limits:
                limits = ~programme.is_soft
                self._required |= limits if np.count_nonzero(limits) <= batch else terms.low < 0
            elif programme.n_paired < programme.n_terms:
                self._required[programme.n_paired :] = True
            self._chosen = self._required.copy()
            if not programme.matrix.is_dense:  # Ties the columns together from the start.
                self._chosen[:: programme.n_terms // (batch // 4) + 1] = True
            self._add(self._slack(point), violated_only=bool(point[-1]))
        self.terms: Ints = self._chosen.nonzero()[0]

    @property
    def is_complete(self) -> bool:
        return self._chosen is self._present

    def grow(self, point: Floats, tolerance: float, ignore: int = 0, prune: bool = False) -> bool:
        """Add a batch, unless at most `ignore` other terms are violated beyond `tolerance`.

        `prune` keeps only a batch of the tightest old terms. That cannot cycle while the objective
        rises.
        """
        if self.is_complete:
            return False
        slack = self._slack(point)
        own, slack[self.terms] = slack[self.terms], np.inf
        if np.count_nonzero(slack < -tolerance) <= ignore:
            return False
        self._rounds -= 1
        if self._rounds <= 0:
            self._chosen = self._present
        else:
            if prune:
                self._chosen = self._required.copy()
                self._chosen[self.terms[smallest(own, 3 * self.batch // 4)]] = True
            self._add(slack, violated_only=True)
        self.terms = self._chosen.nonzero()[0]
        return True

    def widen(self, count: int) -> None:
        """Add terms from all over, to close directions that the working set leaves open."""
        pool, targets = self._present.nonzero()[0], self.programme.terms.targets
        self._chosen[stratified_sample(self.programme, targets, pool, count)] = True
        self.terms = self._chosen.nonzero()[0]

    def with_both_edges(self) -> Ints:
        """`terms`, and all others of their rows. They cost normal equations nothing more."""
        rows, used = self.programme.terms.rows, np.zeros(self.programme.matrix.n_rows, dtype=bool)
        used[rows[self.terms]] = True
        return np.flatnonzero(used[rows] & self._present)

    def _slack(self, point: Floats) -> Floats:
        """How far each term is from being violated, in units of the level."""
        programme, rates = self.programme, self.programme.terms.rates
        slack = -programme.residuals(point) if point.any() else programme.terms.targets.copy()
        if programme.has_level:
            slack /= np.where(rates > 0, rates, 1.0) if programme.has_limits else rates
        return slack

    def _add(self, slack: Floats, violated_only: bool) -> None:
        programme, count = self.programme, self.batch
        fresh = smallest(slack, count)
        matrix: Any = programme.matrix
        least = 0.0 if violated_only else np.inf
        if matrix.is_dense:
            # The first test is far cheaper, but a few repeated rows are enough to meet it.
            clustered = are_clustered(programme, slack, fresh)
            if clustered and _nearly_dependent(_rows(programme, fresh).T):
                pool = np.flatnonzero(slack < least)
                if len(pool) > count:
                    fresh = stratified_sample(programme, slack, pool, count)
        elif matrix.layout.bandwidth:  # Splines, each held by its own stretch of the grid.
            pool = np.flatnonzero(slack < least)
            fresh = np.append(fresh, stratified_sample(programme, slack, pool, 2 * count))
        else:
            self._add_column_peaks(slack)
        self._chosen[fresh] = True
        self._chosen &= self._present

    def _add_column_peaks(self, slack: Floats) -> None:
        """Add the tightest terms of each sparse column, which its own rows alone hold."""
        terms = self.programme.terms
        matrix: Any = self.programme.matrix
        for sign in 1, -1:
            side = np.flatnonzero(terms.signs == sign)
            by_row = np.full(matrix.n_rows, -np.inf)
            by_row[terms.rows[side]] = -slack[side]
            picked = np.zeros(matrix.n_rows, dtype=bool)
            for _ in range(_TIGHTEST_PER_COLUMN):
                rows = matrix.peak_rows(by_row)
                picked[rows], by_row[rows] = True, -np.inf
            self._chosen[side] |= picked[terms.rows[side]]


def _rows(programme: Programme, terms: Ints) -> Floats:
    return programme.matrix.dense_rows(programme.terms.rows[terms])


def are_clustered(programme: Programme, slack: Floats, among: Ints) -> bool:
    """Whether the rows of the few tightest terms `among` these are nearly dependent."""
    count = min(programme.matrix.width // 2 + 1, _PROBED_ROWS)
    return _nearly_dependent(_rows(programme, among[smallest(slack[among], count)]))


def _nearly_dependent(rows: Floats) -> bool:
    gram = rows @ rows.T
    # The Cholesky factor's diagonal holds each row's distance from the span of the earlier ones.
    factor, failed = dpotrf(gram)
    return bool(failed or (factor.diagonal() ** 2 / gram.diagonal()).min() < _NEARLY_DEPENDENT**2)


def stratified_sample(programme: Programme, slack: Floats, pool: Ints, count: int) -> Ints:
    """Cut `pool` into runs of equal total leverage; take the first and the tightest term of each.

    The first ones are a sample by leverage `‖a_i‖²`, which determines the whole fit whatever the
    rows' order. On sorted rows the tightest ones are the local peaks, as in Remez's exchange.
    """
    if len(pool) <= count:
        return pool
    leverage = programme.matrix.leverages[programme.terms.rows[pool]].cumsum()
    marks = np.linspace(0, leverage[-1], count // 2, endpoint=False)
    starts = leverage.searchsorted(marks)
    starts = starts[np.diff(starts, prepend=-1) > 0]
    values = slack[pool]
    least = np.repeat(np.minimum.reduceat(values, starts), np.diff(starts, append=len(pool)))
    peaks = np.flatnonzero(values == least)
    chosen = np.zeros(len(pool), dtype=bool)
    chosen[starts] = chosen[peaks[peaks.searchsorted(starts)]] = True
    return pool[chosen]
