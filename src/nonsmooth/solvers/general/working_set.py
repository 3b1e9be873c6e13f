"""Row generation: a programme of many inequalities is solved on those that may be active."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.solvers.general.programme import Programme
from nonsmooth.solvers.linear.dense import smallest

_TERMS_PER_COLUMN = 8
_LEAST_TERMS = 1000
_MAX_ROUNDS = 4
_TIGHTEST_PER_COLUMN = 2
_LEAST_BATCH = 100


def parts(programme: Programme, point: Floats, rounding: float) -> Iterator[tuple[Programme, Ints]]:
    """Ever larger parts with their rows, until the last one's solution violates no other term.

    The caller writes each solution into `point`.
    """
    terms, matrix = programme.terms, programme.matrix
    few = len(terms.rows) < max(_TERMS_PER_COLUMN * matrix.width, _LEAST_TERMS)
    # The peaks of a spline's error move so often that rounds cost more than they save.
    skip = few or programme.n_sloped or matrix.layout.bandwidth != 0
    chosen = (terms.low < 0) | (terms.signs == 0)
    chosen[:: len(chosen) // (matrix.width // 2 + _LEAST_BATCH) + 1] = True
    for number in range(0 if skip else _MAX_ROUNDS):
        residuals = programme.residuals(point)
        if number and not residuals[~chosen].max(initial=0.0) > rounding:
            return
        if programme.has_level:  # Limits come first, and the data in units of the level.
            hard = terms.speeds == 0
            chosen |= hard
            residuals = np.where(hard, 0.0, residuals / terms.speeds)
        _add_tightest(programme, residuals, chosen)
        part = terms.chosen(np.flatnonzero(chosen))
        rows, places = np.unique(part.rows, return_inverse=True)
        yield Programme(matrix.on_rows(rows), replace(part, rows=places), programme.curvature), rows
    if skip or programme.residuals(point)[~chosen].max(initial=0.0) > rounding:
        yield programme, np.arange(matrix.n_rows)


def _add_tightest(programme: Programme, residuals: Floats, chosen: Bools) -> None:
    """Those of all, and on each side those of each sparse column."""
    terms, matrix = programme.terms, programme.matrix
    residuals = np.where(chosen, -np.inf, residuals)
    count = (matrix.width - matrix.split) * 4 + matrix.split // 2 + _LEAST_BATCH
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
