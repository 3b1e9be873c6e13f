"""What neighbouring rows say about a fit, where the loss alone is misled.

A network can lower its loss in two ways that make it worse everywhere but at the rows. It can
raise a thin spike to reach one outlying target, and it can swing far out between two rows beside
a kink. Both show when each row is compared with its nearest neighbours, in standardised inputs:

- `outliers` finds the targets that no neighbours bear out, much as Hampel's filter does in a
  time series. The starts are trained without them.
- `between_rows` gives points between the rows, at which the starts are compared.
"""

from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.problem import Problem

REFERENCE_ROWS = 8000
"""Neighbours are sought among at most this many rows, so that the time is linear in the rest."""
REFERENCE_ENTRIES, LEAST_REFERENCE_ROWS = 64_000, 256
"""With many inputs, those rows hold at most `REFERENCE_ENTRIES` numbers, but are at least
`LEAST_REFERENCE_ROWS`. A search tree then scans them all, and more rows hardly bring the neighbours
nearer."""
WITNESSES = 4
"""The neighbours that a target is compared with. Two must bear it out, since one alone may be an
outlier too."""
OUTLYING = 10.0
"""An outlier is this many times farther from its neighbours' targets than the median row is."""
CANDIDATE_NEIGHBOURS = 8
"""The neighbours that may be adjacent to a row: enough to cross the wider gaps on a line."""
SHARES = (0.25, 0.5, 0.75)
"""The points between two rows, as shares of the way. The midpoint alone would miss a swing that
goes up and then down."""


def outliers(inputs: Floats, y: Floats) -> Ints:
    """The rows whose target is far from those of its neighbours.

    Far means by `OUTLYING` times the usual distance, and also by more than the spread of the
    targets. So a peak or a pulse that three rows share is no outlier, nor is any class label.
    """
    if len(y) <= 2 * WITNESSES:
        return np.zeros(0, dtype=int)
    around = np.sort(y[_nearest(inputs, np.arange(len(y)), WITNESSES)], axis=1)
    low, high = around[:, 1], around[:, -2]
    usual = np.median(np.abs(y - (low + high) / 2))
    # The interquartile range, or a wider range if most targets are equal.
    tails = (0.25, 0.05, 0.0)
    ranges = (np.ptp(np.quantile(y, (tail, 1 - tail), method="nearest")) for tail in tails)
    spread = next((extent for extent in ranges if extent), 0.0)
    return np.flatnonzero(np.maximum(y - high, low - y) > max(OUTLYING * usual, spread))


def between_rows(inputs: Floats, problem: Problem) -> Problem:
    """`problem` at points between adjacent rows, with targets that are interpolated linearly.

    Rows `i` and `j` are adjacent if no other row `m` lies in the ball of which they are a diameter
    (the Gabriel graph). With `v` the offsets from row `i`, `m` lies in it if `v_m·v_j > v_m·v_m`.
    """
    rows = _reference(inputs)
    near = _nearest(inputs, rows, min(CANDIDATE_NEIGHBOURS, len(rows) - 1))
    offsets = inputs[near] - inputs[rows, None]
    products = offsets @ offsets.transpose(0, 2, 1)
    blocked = (products > np.einsum("imm->im", products)[:, :, None]).any(axis=1)
    row, place = np.nonzero(~blocked)
    one, other = np.unique(np.sort([rows[row], near[row, place]], axis=0), axis=1)

    def interpolated(values: Floats) -> Floats:
        return np.concatenate([(1 - s) * values[one] + s * values[other] for s in SHARES])

    loss = problem.loss
    if loss.weights is not None:
        lighter = np.minimum(loss.weights[one], loss.weights[other])
        loss = replace(loss, weights=np.tile(lighter, len(SHARES)))
    return replace(problem, X=interpolated(problem.X), y=interpolated(problem.y), loss=loss)


def _reference(inputs: Floats) -> Ints:
    """Sample the rows to seek neighbours among, alike each time.

    The sample is random, because every k-th row might pick out one line of a grid.
    """
    count = np.clip(REFERENCE_ENTRIES // inputs.shape[1], LEAST_REFERENCE_ROWS, REFERENCE_ROWS)
    return np.sort(np.random.default_rng(0).permutation(len(inputs))[:count])


def _nearest(inputs: Floats, rows: Ints, count: int) -> Ints:
    """For each of `rows`, the `count` nearest other reference rows."""
    from scipy.spatial import KDTree

    reference = _reference(inputs)
    found = reference[KDTree(inputs[reference]).query(inputs[rows], np.arange(1, count + 2))[1]]
    # A row finds itself, but not always first if it has copies: move it to the end, and cut there.
    order = np.argsort(found == rows[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, order[:, :count], axis=1)
