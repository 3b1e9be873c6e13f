"""Damped primal-dual Newton steps on a smoothed loss."""

from typing import NamedTuple

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.nonconvex.layer import Forward, Layer, Tangent
from nonsmooth.solvers.nonconvex.smoothing import SmoothLoss
from nonsmooth.solvers.nonconvex.systems import NewtonSystem, Solve

CORRECTIONS = 2
LENGTHS = (1.0, 0.3, 0.09)
SMALLEST_DAMPING = 1e-18
_ATTEMPTS = 40
_RESOLUTION = 1e-15


class _Point(NamedTuple):
    forward: Forward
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
    """What the quadratic model promises."""


class Newton:
    """One descent. Its damping and dual estimates carry over when the loss is sharpened."""

    def __init__(self, layer: Layer, loss: SmoothLoss, parameters: Floats, damping: float) -> None:
        self.layer, self.loss, self.damping = layer, loss, damping
        self._point = self._evaluate(parameters, 0.0)
        self._duals: Floats | None = None

    @property
    def forward(self) -> Forward:
        return self._point.forward

    @property
    def value(self) -> float:
        return self._point.value

    def retarget(self, layer: Layer, loss: SmoothLoss, level: float | None = None) -> None:
        self.layer, self.loss = layer, loss
        level = self._point.level if level is None else level
        self._point = self._evaluate(self.forward.parameters, level)

    def advance(self, enough: float, *, exact: bool) -> bool:
        """Take one step, and say whether more than `enough` may still be gained.

        If not `exact`, it is a Gauss–Newton step on reweighted least squares.
        """
        point, loss = self._point, self.loss
        slopes = point.terms / point.sizes
        # Just after sharpening, the slopes are far off while the old duals are nearly right.
        duals = slopes if self._duals is None else self._duals
        curvatures = (np.maximum(1 - duals * slopes, 1e-30) if exact else 1) / point.sizes
        tangent = Tangent(self.layer, point.forward)
        multipliers = loss.fold(duals).rows if exact else None
        system = NewtonSystem(tangent, *loss.hessian(curvatures), multipliers)
        gradient = loss.gradient(slopes)

        for _ in range(_ATTEMPTS):
            if solve := system.factorise(self.damping):
                change, level = solve(gradient)
                moves = tangent.push(change)
                held_back = self.damping * float(change @ (change / system.reach))
                gain = (held_back - float(gradient.rows @ moves) - gradient.level * level) / 2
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
            wanted = slopes + curvatures * step.terms
            self._duals = np.clip(wanted, 0.01 * duals - 0.99, 0.01 * duals + 0.99)
        if agreement > 0.5:
            self.damping = max(self.damping / 3, SMALLEST_DAMPING)
        elif agreement < 0.2:
            self.damping *= 2
        return not (gain < enough and agreement > 0.5 and held_back < 0.3 * gain)

    def _search(self, step: _Step, solve: Solve, curvatures: Floats) -> tuple[_Point, float] | None:
        """A lower point, and the share of the promised gain if the full step reached it."""
        start = self._point
        for length in LENGTHS:
            promised = step.gain * length * (2 - length)
            parameters = start.forward.parameters + length * step.parameters
            trial = self._evaluate(parameters, start.level + length * step.level)
            # The valleys are narrow and curved: steer the terms back to their linear forecast.
            for _ in range(CORRECTIONS):
                if not start.value - trial.value < 0.75 * promised:
                    break
                drift = trial.terms - start.terms - length * step.terms
                change, level = solve(self.loss.fold(curvatures * drift))
                corrected = self._evaluate(trial.forward.parameters + change, trial.level + level)
                if not corrected.value < trial.value:
                    break
                trial = corrected
            agreement = (start.value - trial.value) / promised
            if agreement > 1e-3:
                return trial, agreement if length == 1 else 0.0
        return None

    def _evaluate(self, parameters: Floats, level: float) -> _Point:
        forward = self.layer.forward(parameters)
        terms = self.loss.terms(forward.deviations, level)
        sizes = np.sqrt(terms * terms + self.loss.width**2)
        return _Point(forward, level, terms, sizes, self.loss.value(terms, sizes, level))
