"""One start, followed through ever sharper stand-ins for the loss."""

import time
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.hidden.layer import Layer
from nonsmooth.solvers.hidden.newton import Newton
from nonsmooth.solvers.hidden.smoothing import SmoothManhattan, SmoothUniform, without_kinks
from nonsmooth.solvers.solution import Status

WARM_UP_STEPS = 100
WARM_UP_WIDTH = 2.0
"""So wide, on standardised targets, that the stand-in is nearly the squared error."""
WIDTHS = (0.3, 0.03, 3e-3, 3e-4, 3e-5, 1e-6, 1e-8)
"""Relative to the loss at the start of each stage."""
STAGE_STEPS = 200
STAGE_ACCURACY = 1e-5
SETTLED = 1e-2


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


def train(
    layer: Layer,
    start: Floats,
    loss: Literal["uniform", "manhattan"],
    limits: Limits,
    *,
    warm_up: bool,
    widths: tuple[float, ...] = WIDTHS,
) -> Run:
    rows = len(layer.targets)
    descent = _Descent(Newton(layer, SmoothManhattan(WARM_UP_WIDTH), start, 0.01 * rows), limits)
    newton = descent.newton
    if warm_up:
        descent.run(WARM_UP_STEPS, 1e-12 * rows, exact=False)

    for share in widths:
        if descent.ended:
            break
        errors = np.abs(newton.forward.deviations)
        size = float(errors.max() if loss == "uniform" else np.minimum(errors, 10).mean())
        width = max(share * size, 1e-17)
        first = share == widths[0]
        if first:
            newton.damping *= WARM_UP_WIDTH / width / (rows if loss == "uniform" else 1)
        if loss == "uniform":
            level = size + 0.15 * width * np.sqrt(rows) if first else None
            newton.retarget(layer, SmoothUniform(0.3 * width), level)
        else:
            newton.retarget(_rounded(layer, start, width), SmoothManhattan(width))
        descent.run(STAGE_STEPS, STAGE_ACCURACY * width, exact=True)
    return Run(newton.forward.parameters, descent.ended or "converged", descent.n_iter)


def _rounded(layer: Layer, parameters: Floats, width: float) -> Layer:
    if not layer.activation.kinks:
        return layer
    outer = float(layer.table(parameters)[0, -1])
    return replace(layer, activation=without_kinks(layer.activation, width / outer))


@dataclass
class _Descent:
    newton: Newton
    limits: Limits
    n_iter: int = 0
    ended: Status | None = None

    def run(self, steps: int, enough: float, *, exact: bool) -> None:
        for _ in range(steps):
            if np.abs(self.newton.forward.deviations).max() <= self.limits.zero:
                self.ended = "converged"
            elif self.n_iter >= self.limits.max_iter:
                self.ended = "max_iter"
            elif time.monotonic() >= self.limits.deadline:
                self.ended = "time_limit"
            if self.ended:
                return
            self.n_iter += 1
            if not self.newton.advance(enough, exact=exact):
                return
