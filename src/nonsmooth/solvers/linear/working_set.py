"""Which rows to solve on, when a problem has many more rows than columns.

The tightest rows are the natural choice. On a dense grid, though, they are all neighbours of one
peak of the error: they leave most of the fit undetermined, and make the solvers' systems
singular. So when they are nearly dependent, rows are taken from all over instead.

`slack` has one entry for each row of `columns`, or two: all upper edges, then all lower ones.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.linear.dense import smallest

_PROBED_ROWS = 24
_NEARLY_DEPENDENT = 0.05
"""The sine of the angle between a row and the span of the rows before it."""


def next_batch(columns: Floats, slack: Floats, count: int, violated_only: bool) -> Ints:
    """Up to `count` positions: the tightest, unless those are clustered."""
    chosen = smallest(slack, count)
    # The first test is far cheaper, but a few repeated rows are enough to meet it.
    if (
        count < len(slack)
        and are_clustered(columns, slack, chosen)
        and _nearly_dependent(columns[chosen % len(columns)].T)
    ):
        pool = np.flatnonzero(slack < (0.0 if violated_only else np.inf))
        if len(pool) > count:
            return stratified_sample(columns, slack, pool, count)
    return chosen


def are_clustered(columns: Floats, slack: Floats, among: Ints) -> bool:
    """Whether the rows of the few tightest positions `among` these are nearly dependent."""
    count = min(columns.shape[1] // 2 + 1, _PROBED_ROWS)
    return _nearly_dependent(columns[among[smallest(slack[among], count)] % len(columns)])


def _nearly_dependent(rows: Floats) -> bool:
    gram = rows @ rows.T
    # The Cholesky factor's diagonal holds each row's distance from the span of the earlier ones.
    factor, failed = dpotrf(gram)
    return bool(failed or (factor.diagonal() ** 2 / gram.diagonal()).min() < _NEARLY_DEPENDENT**2)


def stratified_sample(columns: Floats, slack: Floats, pool: Ints, count: int) -> Ints:
    """Cut `pool` into runs of equal total leverage; take the first and the tightest of each.

    The first ones are a sample by leverage `‖a_i‖²`, which determines the whole fit whatever the
    rows' order. On sorted rows the tightest ones are the local peaks, as in Remez's exchange.
    """
    if len(pool) <= count:
        return pool
    leverage = np.einsum("ij,ij->i", columns, columns)[pool % len(columns)].cumsum()
    marks = np.linspace(0, leverage[-1], count // 2, endpoint=False)
    starts = np.unique(leverage.searchsorted(marks))
    values = slack[pool]
    least = np.repeat(np.minimum.reduceat(values, starts), np.diff(starts, append=len(pool)))
    peaks = np.flatnonzero(values == least)
    return pool[np.union1d(starts, peaks[peaks.searchsorted(starts)])]
