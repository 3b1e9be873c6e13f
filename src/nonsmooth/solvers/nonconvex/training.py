"""One start, followed through ever sharper stand-ins for the loss."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.solution import Status
from nonsmooth.solvers.nonconvex.newton import Newton
from nonsmooth.solvers.nonconvex.residuals import Residuals
from nonsmooth.solvers.nonconvex.smoothing import Rounded, SmoothLoss, SmoothManhattan

STALL_STEPS = 10
FIRST_DAMPING = 0.01
"""For each row."""


class Stage(NamedTuple):
    width: float
    """Of the smoothing, relative to the loss when the stage begins."""
    steps: int
    accuracy: float
    """The stage ends when a step is predicted to gain less than this share of the width,"""
    stall: float
    """or when `STALL_STEPS` steps gain less than this share of the loss."""


WARM_UP = Stage(2.0, 35, 1e-12, 1e-2)
"""Its width is absolute: so wide, on standardised targets, that it gives the squared error."""
REDRAWS = 3
STAGES = (
    Stage(0.2, 50, 1e-3, 1e-7),
    Stage(0.02, 200, 1e-5, 1e-7),
    Stage(2e-3, 300, 1e-5, 1e-7),
    Stage(1e-4, 300, 1e-6, 1e-7),
    Stage(2e-6, 200, 1e-8, 1e-8),
    Stage(1e-8, 100, 1e-8, 1e-10),
)


@dataclass(frozen=True)
class Limits:
    zero: float
    """A scaled residual that counts as none."""
    max_iter: float = np.inf
    deadline: float = np.inf


@dataclass(frozen=True, eq=False)
class Run:
    parameters: Floats
    status: Status
    n_iter: int


class Training:
    def __init__(self, residuals: Residuals, start: Floats, limits: Limits) -> None:
        self._residuals, self._limits, self._rows = residuals, limits, len(residuals.targets)
        self._newton = self._begin(start)
        self._n_iter = 0
        self._ended: Status | None = None

    def warm_up(self, redraw: Callable[[Floats], Floats]) -> None:
        """Cheap steps on the squared error. Most poor minima waste a unit, so try others."""
        self._run(self._newton, WARM_UP)
        for _ in range(REDRAWS):
            if self._ended:
                return
            rival = self._begin(redraw(self._newton.evaluation.parameters))
            self._run(rival, WARM_UP)
            self._newton = min(self._newton, rival, key=lambda newton: newton.value)
        self._run(self._newton, WARM_UP)

    def sharpen(self, loss: SmoothLoss, *, skip: int = 0, effort: float = 1.0) -> Run:
        """Run all `STAGES` but the first `skip`, with that share of their steps."""
        newton = self._newton
        for index, stage in enumerate(STAGES[skip:]):
            if self._ended:
                break
            errors, level = newton.evaluation.residuals, None
            loss = loss.sharpened(errors, stage.width)
            if index == 0:
                # The damping follows the loss's curvature, which is about its slope over its width.
                slope = loss.total_slope(self._rows) / self._rows
                newton.damping *= slope * WARM_UP.width / loss.width
                level = loss.first_level(errors)
            newton.retarget(self._rounded(loss.width), loss, level)
            self._run(newton, stage._replace(width=loss.width, steps=round(effort * stage.steps)))
        return Run(newton.evaluation.parameters, self._ended or "converged", self._n_iter)

    def _begin(self, start: Floats) -> Newton:
        loss = SmoothManhattan(WARM_UP.width)
        return Newton(self._residuals, loss, start, FIRST_DAMPING * self._rows)

    def _rounded(self, width: float) -> Residuals:
        residuals, activation = self._residuals, self._residuals.activations[0]
        if isinstance(activation, Rounded) or not activation.kinks:
            return residuals
        return replace(residuals, activations=(Rounded(activation, width / residuals.weights[0]),))

    # A trial step may overflow; its loss is then not lower, and it is rejected.
    @np.errstate(over="ignore", invalid="ignore")
    def _run(self, newton: Newton, stage: Stage) -> None:
        values = deque([np.inf], maxlen=STALL_STEPS + 1)
        for _ in range(stage.steps):
            if np.abs(newton.evaluation.residuals).max() <= self._limits.zero:
                self._ended = "converged"
            elif self._n_iter >= self._limits.max_iter:
                self._ended = "max_iter"
            elif time.monotonic() >= self._limits.deadline:
                self._ended = "time_limit"
            if self._ended:
                return
            self._n_iter += 1
            if not newton.advance(stage.accuracy * stage.width, exact=stage is not WARM_UP):
                return
            values.append(newton.value)
            if values[0] - values[-1] < stage.stall * values[-1]:
                return
