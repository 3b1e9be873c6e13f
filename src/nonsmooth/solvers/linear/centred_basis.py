"""The linear solvers' basis, turned so that the constant stands apart from the inputs."""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.linear.basis import build_basis


class CentredBasis:
    """Uncorrelated inputs of mean 0 and variance 1, over the rank that the solvers retain."""

    def __init__(self, problem: Problem) -> None:
        self._X, self._basis = problem.X, build_basis(problem, "min_norm")
        self.rank, self.n_dropped = self._basis.rank, self._basis.n_dropped
        # A Householder reflection takes the constant's coordinates to the first axis.
        constant = self._basis.columns.mean(axis=0)
        self._sign = -1.0 if constant[0] > 0 else 1.0
        constant[0] -= self._sign
        self._normal = constant * (np.sqrt(2) / np.linalg.norm(constant))
        self.columns = self._reflected(self._basis.columns)[:, 1:]

    def to_inputs(self, weights: Floats, biases: Floats) -> tuple[Floats, Floats]:
        """Units over `columns`, as the same units over the original inputs."""
        coordinates = self._reflected(np.column_stack([self._sign * biases, weights]))
        units = [self._basis.model(self._X, unit) for unit in coordinates]
        return np.array([unit[0] for unit in units]), np.array([unit[1] for unit in units])

    def _reflected(self, rows: Floats) -> Floats:
        reflected: Floats = np.outer(rows @ self._normal, -self._normal)
        reflected += rows
        return reflected
