"""The L1 fit of a linear model, from arrays. `solvers.exact` has the method."""

from typing import Any

from nonsmooth.arrays import Floats
from nonsmooth.core.losses import MANHATTAN
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.exact.fit import solve

__all__ = ["fit_manhattan"]


def fit_manhattan(X: Floats, y: Floats, *, rcond: float | None = None, **options: Any) -> Solution:
    """Minimise `Σ_i |w·x_i + b − y_i|`.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        Finite doubles. Unlike the estimators, this function does not check them.
    y : ndarray of shape (n_rows,)
        The targets.
    rcond : float, optional
        Leave out directions of the centred, scaled columns that are weaker than this.
    **options
        `tie_break`, `tol`, `atol`, `max_iter` and `time_limit`, as in the estimators, where `atol`
        is called `tolerance`.

    Returns
    -------
    Solution
        The network, its loss, a proven lower bound and the multipliers behind it.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(0, 1, 5)
    >>> round(fit_manhattan(x[:, None], x**2).loss, 6)
    0.4375
    """
    return solve(Problem(X, y, MANHATTAN, rcond=rcond), **options)
