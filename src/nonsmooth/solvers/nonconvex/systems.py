"""The damped Newton equations, in the cheapest form that suits the problem's size.

The matrix is `Jᵀ D J + S + diag(decay + damping / scales)`, bordered by the level's row if any.
`D` is the loss's curvature in the residuals, and `S` the sum of their Hessians times their
multipliers. Only the first form below has `S`; the others take Gauss–Newton steps.

| Form | Order of the matrix | When |
| over all parameters | parameters | It is affordable |
| over the rows | rows | They are fewer, and affordable |
| over some parameters, drawn anew for each step | what is affordable | Otherwise |
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from nonsmooth.arrays import Floats
from nonsmooth.solvers.nonconvex.kinks import Rounded
from nonsmooth.solvers.nonconvex.residuals import Evaluation, Residuals
from nonsmooth.solvers.nonconvex.smoothing import LinearForm

Solve = Callable[[LinearForm, Floats | None], tuple[Floats, float]]
"""From the gradients of the loss and the penalty to the step in the parameters and the level."""

ALWAYS_AFFORDABLE = 100
AFFORDABLE_WITH_DECAY = 400
"""A penalised fit does not end at zero loss, so it needs `S` even if rows are few."""
STEP_WORK = 1e10
"""The most multiplications to spend on one matrix."""
LEAST_DRAWN = 300
LARGEST_SYSTEM = 8000
"""A few copies of a matrix of this order take 2 GB."""
KERNEL_WORK = 200
"""For each entry of the matrix over the rows: about twice the number of units."""


class Form(NamedTuple):
    over_rows: bool
    order: int
    work: float
    """Multiplications for one matrix and its factor."""


def cheapest_form(n_rows: int, n_parameters: int, *, decay: bool) -> Form:
    small = AFFORDABLE_WITH_DECAY if decay else ALWAYS_AFFORDABLE
    affordable = n_rows**3 / 3 <= STEP_WORK or n_parameters > LARGEST_SYSTEM
    if n_parameters > max(n_rows, small) and affordable:
        return Form(True, n_rows, n_rows**2 * (n_rows / 3 + KERNEL_WORK))
    order = min(n_parameters, max(int(np.sqrt(STEP_WORK / n_rows)), LEAST_DRAWN))
    return Form(False, order, order**2 * (n_rows + order / 3))


class NewtonSystem:
    def __init__(
        self,
        residuals: Residuals,
        point: Evaluation,
        hessian: tuple[Floats, LinearForm | None],
        multipliers: Floats | None,
        decay: Floats | None,
        rng: np.random.Generator,
    ) -> None:
        """Without `multipliers`, `S` is left out."""
        self._diagonal, self._border = hessian
        self.derivatives, bends = residuals.derivatives(point.forward)
        self.scales = _step_scales(residuals, point.parameters)
        size = len(point.parameters)
        form = cheapest_form(len(self._diagonal), size, decay=decay is not None)
        self._over_rows, self._moving = form.over_rows, None
        self._decay = 0.0
        if form.over_rows:
            if decay is not None:
                # The kernel serves every damping only if the decay is a multiple of it.
                self._decay, self.scales = _as_damping(residuals, decay)
            self._roots = np.sqrt(self._diagonal)
            self._matrix = self.derivatives.kernel(self.scales, residuals.input_products)
            self._matrix *= self._roots
            self._matrix *= self._roots[:, None]
            return
        if form.order < size:
            self._moving = np.sort(rng.choice(size, form.order, replace=False))
        self._matrix = self.derivatives.gram(self._diagonal, self._moving)
        if multipliers is not None and self._moving is None:
            # A row is pushed off a corner that curves down, so only the others shape the step.
            convex = isinstance(residuals.activations[0], Rounded)
            self.derivatives.add_curvature(self._matrix, multipliers, bends, convex=convex)
        if decay is not None:
            self._matrix.ravel()[:: form.order + 1] += self._chosen(decay)

    def factorise(self, damping: float) -> Solve | None:
        """None if this damping leaves the matrix indefinite."""
        matrix, shift = self._matrix.copy(), damping + self._decay
        added = shift if self._over_rows else shift / self._chosen(self.scales)
        matrix.ravel()[:: len(matrix) + 1] += added
        factor, failed = dpotrf(matrix.T, overwrite_a=True, clean=False)
        if failed:
            return None
        to_parameters, border = self.derivatives.transpose_times, self._border

        def over_parameters(rows: Floats, direct: Floats | None) -> Floats:
            gradient = to_parameters(rows) if direct is None else to_parameters(rows) + direct
            if self._moving is None:
                solution: Floats = dpotrs(factor, gradient)[0]
                return -solution
            change = np.zeros(len(gradient))
            change[self._moving] = -dpotrs(factor, gradient[self._moving])[0]
            return change

        def over_rows(rows: Floats, direct: Floats | None) -> Floats:
            if direct is not None:
                # With M the diagonal part, (JᵀDJ + M)⁻¹ M v = v − (JᵀDJ + M)⁻¹ JᵀDJ v.
                v = self.scales * direct / shift
                return over_rows(rows - self._diagonal * self.derivatives.times(v), None) - v
            # (JᵀDJ + λC⁻¹)⁻¹ Jᵀ = C Jᵀ √D (√D J C Jᵀ √D + λI)⁻¹ / √D, with C = diag(scales).
            solved = self._roots * dpotrs(factor, rows / self._roots)[0]
            return -self.scales * to_parameters(solved)

        step = over_rows if self._over_rows else over_parameters
        if border is None:
            return lambda gradient, direct: (step(gradient.rows, direct), 0.0)
        # The level is eliminated by its Schur complement.
        coupling, per_level = to_parameters(border.rows), step(border.rows, None)
        complement = border.level + float(coupling @ per_level)

        def bordered(gradient: LinearForm, direct: Floats | None) -> tuple[Floats, float]:
            at_fixed_level = step(gradient.rows, direct)
            level = -(gradient.level + float(coupling @ at_fixed_level)) / complement
            return at_fixed_level + level * per_level, level

        return bordered if complement > 0 else None

    def _chosen(self, values: Floats) -> Floats:
        return values if self._moving is None else values[self._moving]


def _step_scales(residuals: Residuals, parameters: Floats) -> Floats:
    """Larger weights may take longer steps: many minima lie far out along a ray.

    A hidden unit's weights and bias share one scale.
    """
    squares = parameters * parameters
    tables = residuals.tables(squares)
    for table in tables[:-1] or tables:
        table[:] = table.sum(axis=1, keepdims=True)
    return np.sqrt(1 + squares)


def _as_damping(residuals: Residuals, decay: Floats) -> tuple[float, Floats]:
    """`λ` and `scales` with `λ / scales = decay` on the weights; biases are damped alike."""
    rates = decay.copy()
    for table in residuals.tables(rates):
        table[:] = table.max() or decay.max()
    return float(rates[0]), rates[0] / rates
