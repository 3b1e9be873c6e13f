"""The damped Newton equations, solved over the parameters or the rows, whichever are fewer.

The matrix is `Jᵀ D J + S + damping · diag(1 / scales)`, bordered by the level's row if any. `D` is
the loss's curvature in the residuals, and `S` the sum of their Hessians times their multipliers.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from nonsmooth.arrays import Floats
from nonsmooth.solvers.nonconvex.residuals import Evaluation, Residuals
from nonsmooth.solvers.nonconvex.smoothing import LinearForm

Solve = Callable[[LinearForm], tuple[Floats, float]]
"""From a gradient to the Newton step in the parameters and in the level."""

_ALWAYS_AFFORDABLE = 100


class NewtonSystem:
    def __init__(
        self,
        residuals: Residuals,
        point: Evaluation,
        hessian: tuple[Floats, LinearForm | None],
        multipliers: Floats | None,
    ) -> None:
        """Without `multipliers`, or over the rows, `S` is left out, as in Gauss–Newton."""
        diagonal, self._border = hessian
        self.derivatives, bends = residuals.derivatives(point.forward)
        self.scales = _step_scales(residuals, point.parameters)
        self._over_rows = len(point.parameters) > max(len(diagonal), _ALWAYS_AFFORDABLE)
        if self._over_rows:
            # (JᵀDJ + λC⁻¹)⁻¹ Jᵀ = C Jᵀ √D (√D J C Jᵀ √D + λI)⁻¹ / √D, with C = diag(scales).
            self._roots = np.sqrt(diagonal)
            self._matrix = self.derivatives.kernel(self.scales, residuals.input_products)
            self._matrix *= self._roots
            self._matrix *= self._roots[:, None]
        else:
            self._matrix = self.derivatives.gram(diagonal)
            if multipliers is not None:
                self.derivatives.add_curvature(self._matrix, multipliers, bends)

    def factorise(self, damping: float) -> Solve | None:
        """None if this damping leaves the matrix indefinite."""
        matrix = self._matrix.copy()
        matrix.ravel()[:: len(matrix) + 1] += damping if self._over_rows else damping / self.scales
        factor, failed = dpotrf(matrix.T, overwrite_a=True, clean=False)
        if failed:
            return None
        to_parameters, border = self.derivatives.transpose_times, self._border

        def step(rows: Floats) -> Floats:
            if self._over_rows:
                solved = self._roots * dpotrs(factor, rows / self._roots)[0]
                return -self.scales * to_parameters(solved)
            solution: Floats = dpotrs(factor, to_parameters(rows))[0]
            return -solution

        if border is None:
            return lambda gradient: (step(gradient.rows), 0.0)
        # The level is eliminated by its Schur complement.
        coupling, per_level = to_parameters(border.rows), step(border.rows)
        complement = border.level + float(coupling @ per_level)

        def bordered(gradient: LinearForm) -> tuple[Floats, float]:
            at_fixed_level = step(gradient.rows)
            level = -(gradient.level + float(coupling @ at_fixed_level)) / complement
            return at_fixed_level + level * per_level, level

        return bordered if complement > 0 else None


def _step_scales(residuals: Residuals, parameters: Floats) -> Floats:
    """Larger weights may take longer steps: many minima lie far out along a ray.

    A hidden unit's weights and bias share one scale.
    """
    squares = parameters * parameters
    tables = residuals.tables(squares)
    for table in tables[:-1] or tables:
        table[:] = table.sum(axis=1, keepdims=True)
    return np.sqrt(1 + squares)
