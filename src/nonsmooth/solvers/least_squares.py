"""Minimum-norm least squares: the control for the nonsmooth losses."""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.linear.basis import build_basis
from nonsmooth.solvers.linear.result import linear_network


def fit_least_squares(X: Floats, y: Floats, *, rcond: float | None = None) -> Solution:
    """Minimise the mean squared error; among its minimisers, `‖w‖₂` with the bias free."""
    basis = build_basis(X, "min_norm", rcond)
    shift = float(y.mean())
    weights, bias = basis.model(X, basis.project(y - shift), shift)
    network = linear_network(ACTIVATIONS["identity"], weights, bias)
    loss = float(np.square(network.predict(X) - y).mean())
    return Solution(network, loss, n_iter=1, rank=basis.rank)
