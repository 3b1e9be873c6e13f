"""Bisection on the level of a quasiconvex loss."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.dense import EPS

# Shared by the dense and the general search for the level:
TARGET_ROUNDING = 16 * EPS
ASYMPTOTE_INSET = 0.01
SPEED_RATIO = 1e4
"""The most by which the scales of two constraints may differ."""
SAME_LEVEL = 1e-11
LEAST_DIFFERENCE_STEP = 1e-7
LEAST_PROGRESS = 0.75

_DESCENTS = 6
_WIDE = 0.01
"""A bracket, as a share of its upper end."""
_ROOT_WIDTH = 1e-13
"""A share of the level."""
_EVEN = np.linspace(0.0, 1.0, 17)
_CLOSE = np.outer([-1.0, 1.0], 10 ** -np.arange(1.0, 13.0)).ravel()


@dataclass
class Bracket:
    """The optimal loss lies between `lower` and `upper`."""

    lower: float
    upper: float

    @property
    def width(self) -> float:
        return self.upper - self.lower


@dataclass(frozen=True, eq=False)
class Proof:
    """Every model has `Σ u_i z_i + offset ≥ 0` for its inputs `z` to the rising activation."""

    activation: Activation
    y: Floats
    weights: Floats | float
    multipliers: Floats
    offset: float

    def last_infeasible(self, bracket: Bracket, resolution: float) -> tuple[float, float]:
        """The last level at which no `z` in the band does so, and the first at which one does."""
        upper = self.multipliers > 0
        below, above = bracket.lower, bracket.upper
        proven, guess = -np.inf, 0.5
        while True:
            # An even grid copes with jumps; one crowded round the secant's root is quick.
            grid = np.sort(np.concatenate([_EVEN, guess + _CLOSE])).clip(0.0, 1.0)
            levels = (below + (above - below) * grid)[:, None]
            errors = levels / self.weights
            low, high = self.activation.preimage(self.y - errors, self.y + errors)
            largest = np.where(upper, high, low) @ self.multipliers + self.offset
            count = int((largest < 0).argmin())
            if largest[count] < 0:
                return above, above
            if count == 0:
                return proven, above
            proven = below = float(levels[count - 1, 0])
            above = float(levels[count, 0])
            if above - below <= max(resolution / 4, _ROOT_WIDTH * above):
                return proven, above
            before, after = float(largest[count - 1]), float(largest[count])
            guess = before / (before - after) if np.isfinite(before - after) else 0.5


def first_bracket(problem: Problem) -> Bracket:
    """From zero to the loss of zero weights."""
    return Bracket(0.0, problem.loss(problem.activation.value(np.zeros(1)) - problem.y))


def ending_in(trace: Floats, lower: float, upper: float) -> Floats:
    """The trace with the reported bounds as its last step, and no step tighter than those."""
    earlier = trace[: max(len(trace) - 1, 1)].tolist()
    steps = [(min(low, lower), max(high, upper)) for low, high in earlier]
    return np.array([*steps, (lower, upper)])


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
        if bracket.width > LEAST_PROGRESS * width:
            break  # Rounding or a failed solve; neither is a verdict on the level.
    return np.array(trace)


def descend(
    bracket: Bracket, test_level: Callable[[float], None], tolerance: float, budget: Budget
) -> None:
    """Where bisection has failed with a wide bracket, lower its upper end in shorter steps.

    Once a band leaves the activation's range, lower levels need ever larger weights. So a level
    near the upper end can still be solved when the midpoint cannot.
    """
    share = 1 / 4
    for _ in range(_DESCENTS):
        if budget.exceeded or bracket.width <= max(tolerance, _WIDE * bracket.upper):
            return
        level = bracket.upper - share * bracket.width
        test_level(level)
        if bracket.lower < level < bracket.upper:
            share /= 2
