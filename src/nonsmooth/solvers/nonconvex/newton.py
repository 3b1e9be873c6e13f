"""Damped Newton steps on a smoothed loss, with its penalty.

A step solves

    (Jᵀ D J + S + diag(decay) + damping · C⁻¹) step = −gradient,

bordered by one more row and column for the *level* `t`, the variable that bounds all errors under
the uniform loss. `J` is the residuals' Jacobian, `D` the loss's curvature in the residuals, `S` the
sum of their Hessians times their multipliers, and `C = diag(scales)` lets large weights take long
steps. `D` and the multipliers come from the dual estimates of `smoothing`. As in the
Levenberg–Marquardt method, the damping falls when a step gains what its quadratic model predicts,
and rises when not. Second-order corrections, as in sequential quadratic programming, bend each step
along the valley.

`NewtonSystem` takes the cheapest of three forms. Only the first has `S`; the others take
Gauss–Newton steps.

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
from nonsmooth.solvers.nonconvex.scaling import Evaluation, Residuals
from nonsmooth.solvers.nonconvex.smoothing import (
    LinearForm,
    Rounded,
    SmoothLoss,
    dual_curvatures,
    stepped_duals,
)

ALWAYS_AFFORDABLE = 100
"""Up to this many parameters, the form over them is used however few the rows."""
AFFORDABLE_WITH_DECAY = 400
"""`ALWAYS_AFFORDABLE` for a fit with weight decay. Such a fit does not end at zero loss, so it
needs `S` even if rows are few."""
STEP_WORK = 1e10
"""The most multiplications to spend on one matrix."""
LEAST_DRAWN = 300
"""A step over a random subset of the parameters moves at least this many, whatever that costs."""
LARGEST_SYSTEM = 8000
"""The largest order of a matrix that is factorised. A few copies of such a one take 2 GB."""
KERNEL_WORK = 200
"""Multiplications for each entry of the matrix over the rows: about twice the number of units."""


CORRECTIONS = 2
"""The most second-order corrections of one step. Each reuses the factor."""
LENGTHS = (1.0, 0.3, 0.09)
"""Shares of a step that are tried before the damping is raised, which needs a new factor."""
SMALLEST_DAMPING = 1e-18
"""Below rounding, but positive, so that multiplying can raise it again."""
ACCEPTED, POOR, GOOD, NEEDS_NO_CORRECTION = 1e-3, 0.2, 0.5, 0.75
"""Thresholds on a step's *agreement*, its actual gain over the one predicted. In turn: above the
first it is taken; below the second the damping rises; above the third it falls; and above the last
no second-order correction is tried."""
LIGHTLY_DAMPED = 0.3
"""A small gain shows convergence only if the damping's term is under this share of it."""
_ATTEMPTS = 40
"""The most times that one step raises the damping fourfold."""
_RESOLUTION = 1e-15
"""A gain below this share of the objective is lost in rounding."""


Solve = Callable[[LinearForm, Floats | None], tuple[Floats, float]]
"""Solves the Newton equations. It takes the loss's gradient in the residuals and the level, and the
penalty's in the parameters. It returns the steps of the parameters and of the level."""


class Form(NamedTuple):
    """How the equations are posed, and what that costs."""

    over_rows: bool
    order: int
    work: float
    """Multiplications for one matrix and its factor."""


def cheapest_form(n_rows: int, n_parameters: int, *, decay: bool) -> Form:
    """Choose among the three forms of the equations, by the problem's size.

    If the form is over the parameters and its `order` is below their number, each step moves a
    random subset of that size.
    """
    small = AFFORDABLE_WITH_DECAY if decay else ALWAYS_AFFORDABLE
    affordable = n_rows**3 / 3 <= STEP_WORK or n_parameters > LARGEST_SYSTEM
    if n_parameters > max(n_rows, small) and affordable:
        return Form(True, n_rows, n_rows**2 * (n_rows / 3 + KERNEL_WORK))
    order = min(n_parameters, max(int(np.sqrt(STEP_WORK / n_rows)), LEAST_DRAWN))
    return Form(False, order, order**2 * (n_rows + order / 3))


class NewtonSystem:
    """The equations at one point. The matrix is built once, and factorised for each damping."""

    def __init__(
        self,
        residuals: Residuals,
        point: Evaluation,
        hessian: tuple[Floats, LinearForm | None],
        multipliers: Floats | None,
        decay: Floats | None,
        rng: np.random.Generator,
    ) -> None:
        """Build the matrix. `hessian` is the loss's: the diagonal `D`, and any row for the level.

        Without `multipliers`, `S` is left out.
        """
        self._diagonal, self._border = hessian
        self.derivatives, second_derivatives = residuals.derivatives(point.forward)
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
            # A smoothed kink has a huge σ″. Where that curves the loss down, the step leaves the
            # kink anyway, so only upward curvature is kept.
            convex = isinstance(residuals.activations[0], Rounded)
            self.derivatives.add_curvature(
                self._matrix, multipliers, second_derivatives, convex=convex
            )
        if decay is not None:
            # A stride of order + 1 through the flattened matrix is its diagonal.
            self._matrix.ravel()[:: form.order + 1] += self._chosen(decay)

    def factorise(self, damping: float) -> Solve | None:
        """A solver by Cholesky's factor, or None if this damping leaves the matrix indefinite."""
        matrix, shift = self._matrix.copy(), damping + self._decay
        added = shift if self._over_rows else shift / self._chosen(self.scales)
        matrix.ravel()[:: len(matrix) + 1] += added
        factor, failed = dpotrf(matrix.T, overwrite_a=True, clean=False)
        if failed:
            return None
        to_parameters, border = self.derivatives.transpose_times, self._border

        # Both forms give the step for the gradient Jᵀ rows + direct, where `direct` is the
        # penalty's.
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
        """The entries of `values` for the parameters that this step moves."""
        return values if self._moving is None else values[self._moving]


def _step_scales(residuals: Residuals, parameters: Floats) -> Floats:
    """The diagonal of `C`, `√(1 + weight²)`, with which larger weights may take longer steps.

    Many minima lie far out along a ray. A hidden unit's weights and bias share one scale.
    """
    squares = parameters * parameters
    tables = residuals.tables(squares)
    for table in tables[:-1] or tables:
        table[:] = table.sum(axis=1, keepdims=True)
    return np.sqrt(1 + squares)


def _as_damping(residuals: Residuals, decay: Floats) -> tuple[float, Floats]:
    """Write the weight decay as a damping: `λ` and `scales` with `λ / scales = decay`.

    Biases have no decay, and are damped like the weights of their layer.
    """
    rates = decay.copy()
    for table in residuals.tables(rates):
        table[:] = table.max() or decay.max()
    return float(rates[0]), rates[0] / rates


class _Point(NamedTuple):
    """An iterate, whose `value` is the objective.

    The loss is a sum of smoothed absolute values `sizes = √(terms² + width²)`, and the `terms` are
    linear in the residuals and the `level`.
    """

    evaluation: Evaluation
    level: float
    terms: Floats
    sizes: Floats
    value: float


class _Step(NamedTuple):
    """A change of the parameters and of the level."""

    parameters: Floats
    level: float
    terms: Floats
    """The change of the loss's terms, to first order."""
    gain: float
    """The fall of the objective that the quadratic model predicts."""


class Newton:
    """One descent. Its damping and dual estimates carry over when the smoothing is narrowed."""

    def __init__(
        self,
        residuals: Residuals,
        loss: SmoothLoss,
        parameters: Floats,
        damping: float,
        rng: np.random.Generator,
    ) -> None:
        self.residuals, self.loss, self.damping, self._rng = residuals, loss, damping, rng
        self.decay: Floats | None = None
        """The objective is `loss + ½ Σ decay_p θ_p²`."""
        self._point = self._evaluate(parameters, 0.0)
        self._duals: Floats | None = None

    @property
    def evaluation(self) -> Evaluation:
        return self._point.evaluation

    @property
    def value(self) -> float:
        """The smoothed loss plus the penalty."""
        return self._point.value

    @property
    def loss_value(self) -> float:
        return self.loss.value(self._point.terms, self._point.sizes, self._point.level)

    def retarget(self, loss: SmoothLoss, decay: Floats | None, level: float | None = None) -> None:
        """Go on with another objective, and from another level if one is given."""
        self.loss, self.decay = loss, decay
        level = self._point.level if level is None else level
        self._point = self._evaluate(self.evaluation.parameters, level)

    def advance(self, enough: float, *, exact: bool) -> bool:
        """Take one step, and say whether more than `enough` may still be gained.

        If not `exact`, it is a Gauss–Newton step on reweighted least squares.
        """
        point, loss = self._point, self.loss
        slopes = point.terms / point.sizes
        # Just after sharpening, the slopes are far off while the old duals are nearly right.
        duals = slopes if self._duals is None else self._duals
        curvatures = dual_curvatures(duals, slopes, point.sizes) if exact else 1 / point.sizes
        multipliers = loss.gradient(duals).rows if exact else None
        hessian = loss.hessian(curvatures)
        system = NewtonSystem(
            self.residuals, point.evaluation, hessian, multipliers, self.decay, self._rng
        )
        gradient = loss.gradient(slopes)
        # The penalty's gradient, which is in the parameters and not in the residuals.
        direct = None if self.decay is None else self.decay * point.evaluation.parameters

        for _ in range(_ATTEMPTS):
            if solve := system.factorise(self.damping):
                change, level = solve(gradient, direct)
                moves = system.derivatives.times(change)
                # With (H + λC⁻¹) s = −g, the model gains −g·s − ½ sᵀHs = ½ (λ sᵀC⁻¹s − g·s).
                damped = self.damping * float(change @ (change / system.scales))
                gain = (damped - float(gradient.rows @ moves) - gradient.level * level) / 2
                if direct is not None:
                    gain -= float(direct @ change) / 2
                if abs(gain) < _RESOLUTION * abs(point.value):
                    return False
                step = _Step(change, level, loss.terms(moves, level), gain)
                if gain > 0 and (found := self._search(step, solve, curvatures)):
                    break
                if 0 < gain < enough:
                    return False
            self.damping *= 4
        else:
            return False

        self._point, agreement = found
        if exact:
            self._duals = stepped_duals(duals, slopes + curvatures * step.terms)
            self.residuals.follow(point.evaluation.forward, self.evaluation.forward)
        if agreement > GOOD:
            self.damping = max(self.damping / 3, SMALLEST_DAMPING)
        elif agreement < POOR:
            self.damping *= 2
        return not (gain < enough and agreement > GOOD and damped < LIGHTLY_DAMPED * gain)

    def _search(self, step: _Step, solve: Solve, curvatures: Floats) -> tuple[_Point, float] | None:
        """Search along `step` for a lower point, and return it with its agreement; None if none.

        A shortened step is given the agreement 0, so that the damping rises.
        """
        start = self._point
        for length in LENGTHS:
            predicted = step.gain * length * (2 - length)
            parameters = start.evaluation.parameters + length * step.parameters
            trial = self._evaluate(parameters, start.level + length * step.level)
            # The valleys are narrow and curved: steer the terms back to their linear forecast.
            for _ in range(CORRECTIONS):
                if not start.value - trial.value < NEEDS_NO_CORRECTION * predicted:
                    break
                drift = trial.terms - start.terms - length * step.terms
                change, level = solve(self.loss.transposed(curvatures * drift), None)
                parameters = trial.evaluation.parameters + change
                corrected = self._evaluate(parameters, trial.level + level)
                if not corrected.value < trial.value:
                    break
                trial = corrected
            agreement = (start.value - trial.value) / predicted
            if agreement > ACCEPTED:
                return trial, agreement if length == 1 else 0.0
        return None

    def _evaluate(self, parameters: Floats, level: float) -> _Point:
        evaluation = self.residuals(parameters)
        terms = self.loss.terms(evaluation.residuals, level)
        sizes = np.sqrt(terms * terms + self.loss.width**2)
        value = self.loss.value(terms, sizes, level)
        if self.decay is not None:
            value += float(parameters @ (self.decay * parameters)) / 2
        return _Point(evaluation, level, terms, sizes, value)
