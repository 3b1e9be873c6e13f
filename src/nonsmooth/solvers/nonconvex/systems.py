"""The damped Newton equations, solved over the parameters or the rows, whichever are fewer.

The matrix is `Jᵀ D J + S + damping · diag(1 / reach)`, bordered by the level's row if any.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from nonsmooth.arrays import Floats
from nonsmooth.solvers.nonconvex.layer import Tangent
from nonsmooth.solvers.nonconvex.smoothing import Force

Solve = Callable[[Force], tuple[Floats, float]]
"""From a gradient to the Newton step in the parameters and in the level."""

_ALWAYS_AFFORDABLE = 100


class NewtonSystem:
    def __init__(
        self, tangent: Tangent, diagonal: Floats, border: Force | None, multipliers: Floats | None
    ) -> None:
        """Without `multipliers`, or over the rows, `S` is left out, as in Gauss–Newton."""
        self._tangent, self._border = tangent, border
        self.reach = _reach(tangent)
        self._over_rows = len(tangent.parameters) > max(len(diagonal), _ALWAYS_AFFORDABLE)
        if self._over_rows:
            self._roots = np.sqrt(diagonal)
            self._matrix = tangent.kernel(self.reach)
            self._matrix *= self._roots
            self._matrix *= self._roots[:, None]
        else:
            self._matrix = tangent.gram(diagonal)
            if multipliers is not None:
                self._matrix += tangent.curvature(multipliers)

    def factorise(self, damping: float) -> Solve | None:
        """None if this damping leaves the matrix indefinite."""
        matrix = self._matrix.copy()
        matrix.ravel()[:: len(matrix) + 1] += damping if self._over_rows else damping / self.reach
        factor, failed = dpotrf(matrix.T, overwrite_a=True, clean=False)
        if failed:
            return None
        pull, border = self._tangent.pull, self._border

        def step(rows: Floats) -> Floats:
            if self._over_rows:
                return -self.reach * pull(self._roots * dpotrs(factor, rows / self._roots)[0])
            solution: Floats = dpotrs(factor, pull(rows))[0]
            return -solution

        if border is None:
            return lambda force: (step(force.rows), 0.0)
        coupling, following = pull(border.rows), step(border.rows)
        pivot = border.level + float(coupling @ following)

        def bordered(force: Force) -> tuple[Floats, float]:
            alone = step(force.rows)
            level = -(force.level + float(coupling @ alone)) / pivot
            return alone + level * following, level

        return bordered if pivot > 0 else None


def _reach(tangent: Tangent) -> Floats:
    """Larger weights may take longer steps: many minima lie far out along a ray."""
    table = tangent.layer.table(tangent.parameters)
    squares = tangent.parameters**2
    tangent.layer.table(squares)[:, :-1] = np.square(table[:, :-1]).sum(axis=1, keepdims=True)
    return np.sqrt(1 + squares)
