"""One start, followed through ever sharper stand-ins for the loss."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.losses import (
    UNIFORM,
    Loss,
)
from nonsmooth.core.solution import Status
from nonsmooth.solvers.nonconvex.layer import Layer
from nonsmooth.solvers.nonconvex.newton import Newton
from nonsmooth.solvers.nonconvex.smoothing import Rounded, SmoothManhattan, SmoothUniform

CREEP_STEPS = 10


class Stage(NamedTuple):
    width: float
    """Of the smoothing, relative to the loss when the stage begins."""
    steps: int
    accuracy: float
    """The stage ends when a step promises less than this share of the width,"""
    creep: float
    """or when `CREEP_STEPS` steps gain less than this share of the loss."""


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
    """A deviation that counts as none, in the layer's units."""
    max_iter: float = np.inf
    deadline: float = np.inf


@dataclass(frozen=True, eq=False)
class Run:
    parameters: Floats
    status: Status
    n_iter: int


class Training:
    def __init__(self, layer: Layer, start: Floats, limits: Limits) -> None:
        self._layer, self._limits, self._rows = layer, limits, len(layer.targets)
        self._newton = self._begin(start)
        self._n_iter = 0
        self._ended: Status | None = None

    def warm_up(self, redraw: Callable[[Floats], Floats]) -> None:
        """Cheap steps on the squared error. Most poor minima waste a unit, so try others."""
        self._run(self._newton, WARM_UP)
        for _ in range(REDRAWS):
            if self._ended:
                return
            rival = self._begin(redraw(self._newton.forward.parameters))
            self._run(rival, WARM_UP)
            self._newton = min(self._newton, rival, key=lambda newton: newton.value)
        self._run(self._newton, WARM_UP)

    def sharpen(self, loss: Loss, *, skip: int = 0, effort: float = 1.0) -> Run:
        """Run all `STAGES` but the first `skip`, with that share of their steps."""
        newton = self._newton
        for index, stage in enumerate(STAGES[skip:]):
            if self._ended:
                break
            errors = np.abs(newton.forward.deviations)
            size = float(errors.max() if loss == UNIFORM else np.minimum(errors, 10).mean())
            width = max(stage.width * size, 1e-17)
            if index == 0:
                newton.damping *= WARM_UP.width / width / (self._rows if loss == UNIFORM else 1)
            if loss == UNIFORM:
                # At this level the rows' multipliers sum to about 1.
                level = size + 0.15 * width * np.sqrt(self._rows) if index == 0 else None
                newton.retarget(self._layer, SmoothUniform(0.3 * width), level)
            else:
                newton.retarget(self._rounded_layer(width), SmoothManhattan(width))
            self._run(newton, stage._replace(width=width, steps=round(effort * stage.steps)))
        return Run(newton.forward.parameters, self._ended or "converged", self._n_iter)

    def _begin(self, start: Floats) -> Newton:
        return Newton(self._layer, SmoothManhattan(WARM_UP.width), start, 0.01 * self._rows)

    def _rounded_layer(self, width: float) -> Layer:
        layer = self._layer
        if not layer.activation.kinks:
            return layer
        outer = float(layer.table(self._newton.forward.parameters)[0, -1])
        return replace(layer, rounded=Rounded(layer.activation, width / outer))

    # A trial step may overflow; its loss is then not lower, and it is rejected.
    @np.errstate(over="ignore", invalid="ignore")
    def _run(self, newton: Newton, stage: Stage) -> None:
        values = deque([np.inf], maxlen=CREEP_STEPS + 1)
        for _ in range(stage.steps):
            if np.abs(newton.forward.deviations).max() <= self._limits.zero:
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
            if values[0] - values[-1] < stage.creep * values[-1]:
                return
