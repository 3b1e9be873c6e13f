"""Minimum-norm least squares: the control for the nonsmooth losses."""

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import IDENTITY
from nonsmooth.core.losses import SQUARED
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.linalg.basis import build_basis, linear_network


def fit_least_squares(X: Floats, y: Floats, *, rcond: float | None = None) -> Solution:
    """Minimise `Σ_i (w·x_i + b − y_i)²`, with the smallest `‖w‖₂` among the minimisers.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        Finite doubles. Unlike the estimators, this function does not check them.
    y : ndarray of shape (n_rows,)
        The targets.
    rcond : float, optional
        Leave out directions of the centred, scaled columns that are weaker than this.

    Returns
    -------
    Solution
        The network, and its mean squared error as `loss`.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.arange(4.0)
    >>> fit_least_squares(x[:, None], 2 * x + 1).network.parameters.round(6)
    array([2., 1.])
    """
    return solve(Problem(X, y, SQUARED, rcond=rcond))


def solve(problem: Problem) -> Solution:
    """Minimise the mean squared error; among its minimisers, `‖w‖₂` with the bias free."""
    X, y = problem.X, problem.y
    basis = build_basis(problem, "min_norm")
    shift = float(y.mean())
    weights, bias = basis.model(X, basis.project(y - shift), shift)
    network = linear_network(IDENTITY, weights, bias)
    loss = problem.loss_of(network)
    return Solution(network, loss, n_iter=1, rank=basis.rank, n_dropped=basis.n_dropped)
