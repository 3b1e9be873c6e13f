"""Bisection on the level of a quasiconvex loss."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.budget import Budget

_LEAST_PROGRESS = 0.75


@dataclass
class Bracket:
    """The optimal loss lies between `lower` and `upper`."""

    lower: float
    upper: float

    @property
    def width(self) -> float:
        return self.upper - self.lower


def first_bracket(problem: Problem) -> Bracket:
    """From zero to the loss of zero weights."""
    return Bracket(0.0, problem.loss(problem.activation.value(np.zeros(1)) - problem.y))


def ending_in(trace: Floats, lower: float, upper: float) -> Floats:
    """The trace with the reported bounds as its last step, and no step tighter than those."""
    steps = np.vstack([trace[: max(len(trace) - 1, 1)], [lower, upper]])
    steps[:, 0], steps[:, 1] = np.minimum(steps[:, 0], lower), np.maximum(steps[:, 1], upper)
    return steps


def bisect(
    bracket: Bracket,
    test_level: Callable[[float], None],
    tolerance: float,
    budget: Budget,
    shortcut: Callable[[], None] | None = None,
) -> Floats:
    """Halve `bracket` until it is narrower than `tolerance`, and return its bounds at each step.

    `test_level` moves a bound at least as far as the level that it is given. Each step first
    tries `shortcut`, and tests the midpoint unless that has halved the bracket already.
    """
    trace = [(bracket.lower, bracket.upper)]
    while bracket.width > tolerance and not budget.exceeded:
        width = bracket.width
        if shortcut is not None:
            shortcut()
        if bracket.width > max(width / 2, tolerance) and not budget.exceeded:
            test_level(bracket.lower + bracket.width / 2)
        if bracket.width < width:
            trace.append((bracket.lower, bracket.upper))
        if bracket.width > _LEAST_PROGRESS * width:
            break  # Rounding or a failed solve; neither is a verdict on the level.
    return np.array(trace)
