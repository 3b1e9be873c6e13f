"""The linear solvers' basis, turned so that the constant stands apart from the inputs."""

from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.linear.basis import build_basis


class CentredBasis:
    """Uncorrelated inputs of mean 0 and variance 1, over the rank that the solvers retain.

    Without `centre` they are only orthogonal with mean square 1, and need no bias to express.
    """

    def __init__(self, problem: Problem, *, centre: bool = True) -> None:
        X, y = problem.X, problem.y
        if not centre:
            # Rows together with their mirror images have mean 0, so centring leaves them alone.
            X, y = np.vstack([X, -X]), np.concatenate([y, -y])
        self._X, self._centre = X, centre
        self._basis = build_basis(replace(problem, X=X, y=y, fit_intercept=True), "min_norm")
        self.rank, self.n_dropped = self._basis.rank, self._basis.n_dropped
        # A Householder reflection takes the constant's coordinates to the first axis.
        constant = self._basis.columns.mean(axis=0)
        self._sign = -1.0 if constant[0] > 0 else 1.0
        constant[0] -= self._sign
        self._normal = constant * (np.sqrt(2) / np.linalg.norm(constant))
        self.columns = self._reflected(self._basis.columns[: len(problem.X)])[:, 1:]

    def to_inputs(self, weights: Floats, biases: Floats) -> tuple[Floats, Floats]:
        """Units over `columns`, as the same units over the original inputs."""
        coordinates = self._reflected(np.column_stack([self._sign * biases, weights]))
        units = [self._basis.model(self._X, unit) for unit in coordinates]
        moved = np.array([unit[1] for unit in units]) if self._centre else biases
        return np.array([unit[0] for unit in units]), moved

    def _reflected(self, rows: Floats) -> Floats:
        reflected: Floats = np.outer(rows @ self._normal, -self._normal)
        reflected += rows
        return reflected
