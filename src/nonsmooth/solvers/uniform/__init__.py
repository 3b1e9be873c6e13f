"""The max-norm fit with no hidden layer, from arrays. `solvers.exact` has the method."""

from typing import Any

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.core.losses import UNIFORM
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution

__all__ = ["fit_uniform"]


def fit_uniform(
    X: Floats, y: Floats, activation: Activation, *, rcond: float | None = None, **options: Any
) -> Solution:
    """Minimise `max_i |σ(w·x_i + b) − y_i|`.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        Finite doubles. Unlike the estimators, this function does not check them.
    y : ndarray of shape (n_rows,)
        The targets.
    activation : Activation
        The monotone function `σ`.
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
    >>> from nonsmooth.core.activations import IDENTITY
    >>> x = np.linspace(0, 1, 101)
    >>> round(fit_uniform(x[:, None], x**2, IDENTITY).loss, 6)
    0.125
    """
    # Imported here, so that `random_optimum` loads without the exact solver.
    from nonsmooth.solvers.exact.fit import solve

    return solve(Problem(X, y, UNIFORM, activation, rcond), **options)
