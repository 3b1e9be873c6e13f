"""Which constraints a saved model must leave out."""

from typing import Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.written_limits import listed

_SAME_ROW = 1e-12
"""The relative difference up to which the projections of two rows count as equal."""


def about_rows(constraints: Any, X: Floats) -> bool:
    """Whether a constraint was made from the training rows, as one that keeps a fit above them is.

    Such a one repeats two or more of them, or has a row for each, or for each of their first or
    second differences.
    """
    n_rows, n_features = X.shape
    direction = np.random.default_rng(0).normal(size=n_features + 1)
    direction[-1] = 0.0
    ours = np.append(np.sort(np.abs(X @ direction[:-1])), np.inf)
    # A row that picks one weight limits that weight, whatever a one-hot X holds.
    picks = np.abs(direction)
    repeated = []
    for each in listed(constraints):
        count, width = each.A.shape
        if count > width and n_rows - 2 <= count <= n_rows:
            return True
        theirs = np.setdiff1d(np.abs(each.A @ direction[:width]), picks)
        nearest = ours[np.searchsorted(ours, theirs * (1 - _SAME_ROW))]
        repeated += theirs[nearest <= theirs * (1 + _SAME_ROW)].tolist()
    return len(repeated) > 1
