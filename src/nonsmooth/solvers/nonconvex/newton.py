"""Damped primal-dual Newton steps on a smoothed loss.

The damping is of the Levenberg–Marquardt kind. The slopes `e / √(e² + μ²)` are kept as dual
variables of their own, which lets the steps stay long as `μ` falls: the primal-dual method of Chan,
Golub and Mulet for total variation. Second-order corrections bend each step along the valley.
"""

from typing import NamedTuple

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.nonconvex.residuals import Evaluation, Residuals
from nonsmooth.solvers.nonconvex.smoothing import SmoothLoss, dual_curvatures, stepped_duals
from nonsmooth.solvers.nonconvex.systems import NewtonSystem, Solve

CORRECTIONS = 2
LENGTHS = (1.0, 0.3, 0.09)
SMALLEST_DAMPING = 1e-18
# Shares of the gain that the quadratic model predicts.
ACCEPTED, POOR, GOOD, NEEDS_NO_CORRECTION = 1e-3, 0.2, 0.5, 0.75
LIGHTLY_DAMPED = 0.3
_ATTEMPTS = 40
_RESOLUTION = 1e-15


class _Point(NamedTuple):
    evaluation: Evaluation
    level: float
    terms: Floats
    sizes: Floats
    value: float


class _Step(NamedTuple):
    parameters: Floats
    level: float
    terms: Floats
    """Their change, to first order."""
    gain: float
    """What the quadratic model predicts."""


class Newton:
    """One descent. Its damping and dual estimates carry over when the loss is sharpened."""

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
        return self._point.value

    @property
    def loss_value(self) -> float:
        return self.loss.value(self._point.terms, self._point.sizes, self._point.level)

    def retarget(self, loss: SmoothLoss, decay: Floats | None, *, new_level: bool = False) -> None:
        self.loss, self.decay = loss, decay
        parameters, level = self.evaluation.parameters, self._point.level
        if new_level:
            level = loss.first_level(self.residuals(parameters).residuals)
        self._point = self._evaluate(parameters, level)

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
        """A lower point, and the share of the predicted gain if the full step reached it."""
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
