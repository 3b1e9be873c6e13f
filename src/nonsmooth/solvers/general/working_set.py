"""Row generation: a programme of many inequalities is solved on those that may be active."""

from collections.abc import Iterator

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.solvers.general.programme import Programme
from nonsmooth.solvers.linear.dense import smallest

_TERMS_PER_COLUMN = 8
_OPERATIONS_PER_TERM = 10_000
_LEAST_TERMS = 1000
_MAX_ROUNDS = 6
_TIGHTEST_PER_COLUMN = 2
_LEAST_BATCH = 100


def parts(programme: Programme, point: Floats, rounding: float) -> Iterator[tuple[Programme, Ints]]:
    """Ever larger parts with their rows, until the last one's solution violates no other term.

    The caller writes each solution into `point`.
    """
    terms, matrix = programme.terms, programme.matrix
    few = len(terms.rows) < max(_TERMS_PER_COLUMN * matrix.width, _LEAST_TERMS)
    # Where the factorisation costs more than all the terms, rounds only repeat it.
    few |= (matrix.width - matrix.layout.leading) ** 3 > _OPERATIONS_PER_TERM * len(terms.rows)
    skip = few or programme.n_sloped or _is_smooth(programme, point)
    chosen = (terms.low < 0) | (terms.signs == 0) | (programme.has_level & (terms.speeds == 0))
    chosen[:: len(chosen) // (matrix.width // 2 + _LEAST_BATCH) + 1] = True
    for number in range(0 if skip else _MAX_ROUNDS):
        residuals = programme.residuals(point)
        if number and not residuals[~chosen].max(initial=0.0) > rounding:
            return
        _add_tightest(
            programme, residuals / terms.speeds if programme.has_level else residuals, chosen
        )
        yield programme.on_terms(np.flatnonzero(chosen))
    if skip or programme.residuals(point)[~chosen].max(initial=0.0) > rounding:
        yield programme, np.arange(matrix.n_rows)


def _is_smooth(programme: Programme, point: Floats) -> bool:
    """Whether splines fit a curve on a grid. Its error's peaks move too often for rounds to pay."""
    if not programme.matrix.layout.bandwidth:
        return False
    tightest = np.sort(smallest(-programme.residuals(point), 4 * programme.matrix.width))
    return bool(np.mean(np.diff(tightest) == 1) > 0.5)


def _add_tightest(programme: Programme, residuals: Floats, chosen: Bools) -> None:
    """Those of all, and on each side those of each sparse column."""
    terms, matrix = programme.terms, programme.matrix
    residuals = np.where(chosen, -np.inf, residuals)
    count = (matrix.width - matrix.split) * 4 + 2 * matrix.split + _LEAST_BATCH
    chosen[smallest(-residuals, count)] = True
    for sign in (1, -1) if matrix.split else ():
        side = np.flatnonzero(terms.signs == sign)
        by_row = np.full(matrix.n_rows, -np.inf)
        by_row[terms.rows[side]] = residuals[side]
        picked = np.zeros(matrix.n_rows, dtype=bool)
        for _ in range(_TIGHTEST_PER_COLUMN):
            rows = matrix.peak_rows(by_row)
            picked[rows], by_row[rows] = True, -np.inf
        chosen[side] |= picked[terms.rows[side]]
