"""Minimum-norm least squares: the control for the nonsmooth losses."""

import numpy as np

from nonsmooth.activations import ACTIVATIONS
from nonsmooth.arrays import Floats
from nonsmooth.solvers.basis import build_basis
from nonsmooth.solvers.result import linear_network
from nonsmooth.solvers.solution import Solution


def fit_least_squares(X: Floats, y: Floats, *, rcond: float | None = None) -> Solution:
    """Minimise the mean squared error; among its minimisers, `‖w‖₂` with the bias free."""
    basis = build_basis(X, "min_norm", rcond)
    shift = float(y.mean())
    weights, bias = basis.model(X, basis.project(y - shift), shift)
    network = linear_network(ACTIVATIONS["identity"], weights, bias)
    loss = float(np.square(network.predict(X) - y).mean())
    return Solution(network, loss, n_iter=1, rank=basis.rank)
