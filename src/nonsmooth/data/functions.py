"""Functions on [−1, 1] or its square to approximate, as data sets for regression."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats

REFINEMENT = 10
"""Each step of the grid that is fitted is cut into this many for the grid that is tested."""


@dataclass(frozen=True)
class Function:
    """A function, with the grid that it is fitted on."""

    formula: str
    function: Callable[[Floats], Floats]
    """From rows × inputs to one value a row."""
    points: int
    """The number of grid points along each axis."""
    units: int
    """A number of hidden units that fits it well."""
    inputs: int = 1
    """The number of its variables."""

    def grid(self) -> tuple[Floats, Floats]:
        """The evenly spaced points to fit, and the function's values there."""
        return self._sample(self.points)

    def fine_grid(self) -> tuple[Floats, Floats]:
        """`grid` with each step cut in ten, for the error between the fitted points."""
        return self._sample(REFINEMENT * (self.points - 1) + 1)

    def test_grid(self, margin: float = 0.0) -> tuple[Floats, Floats]:
        """The points of `fine_grid` that are not fitted, and the function's values there.

        With `margin`, the grid goes on that far past ±1, to test extrapolation.
        """
        steps = REFINEMENT * (self.points - 1)
        beyond = round(margin * steps / 2)
        ticks = np.meshgrid(*[np.arange(-beyond, steps + beyond + 1)] * self.inputs, indexing="ij")
        index = np.column_stack([axis.ravel() for axis in ticks])
        fitted = ((index % REFINEMENT == 0) & (index >= 0) & (index <= steps)).all(axis=1)
        X = 2 * index[~fitted] / steps - 1
        return X, self.function(X)

    def _sample(self, points: int) -> tuple[Floats, Floats]:
        axes = np.meshgrid(*[np.linspace(-1.0, 1.0, points)] * self.inputs, indexing="ij")
        X = np.column_stack([axis.ravel() for axis in axes])
        return X, self.function(X)


FUNCTIONS = {
    "cusp": Function("sqrt(abs(x - 0.25))", lambda X: np.sqrt(np.abs(X[:, 0] - 0.25)), 201, 5),
    "runge": Function("1 / (1 + 25 x^2)", lambda X: 1 / (1 + 25 * X[:, 0] ** 2), 201, 4),
    "abs": Function("abs(x)", lambda X: np.abs(X[:, 0]), 1001, 6),
    "wave": Function("exp(x) sin(6 x)", lambda X: np.exp(X[:, 0]) * np.sin(6 * X[:, 0]), 401, 5),
    "bump": Function(
        "exp(-2 (x1^2 + x2^2))", lambda X: np.exp(-2 * np.sum(X**2, axis=1)), 31, 8, inputs=2
    ),
}
