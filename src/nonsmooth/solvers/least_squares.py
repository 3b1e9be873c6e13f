"""Minimum-norm least squares: the control for the nonsmooth losses."""

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import IDENTITY
from nonsmooth.core.losses import SQUARED
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.linalg.basis import build_basis, linear_network


def fit_least_squares(X: Floats, y: Floats, *, rcond: float | None = None) -> Solution:
    """`solve`, from arrays."""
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
