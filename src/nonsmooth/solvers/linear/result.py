"""What the linear solvers share in setting a tolerance and reporting a fit."""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InputError, SolverError
from nonsmooth.solvers.linear.dense import EPS

RELATIVE_GAP = 1e-10
"""A summed or weighted loss may be far larger than the targets' range, and so may its rounding."""
_TARGET_ROUNDING = 48 * EPS
_LARGEST_ALLOWANCE = 1e-5
"""A share of the targets' range. Predictions that round by more than this deserve a warning."""


def check_tie_break(tie_break: str, known: tuple[str, ...]) -> None:
    if tie_break not in known:
        raise InputError(f"Unknown tie_break {tie_break!r}. Use one of {', '.join(known)}.")


def target_range(y: Floats) -> float:
    """The range of the targets; for equal targets, their size."""
    return float(y.max() - y.min()) or abs(float(y[0])) or 1.0


def target_centre(problem: Problem) -> float:
    """What an intercept can take off the targets: their midrange, or the heaviest row's."""
    y, weights = problem.y, problem.loss.weights
    if not problem.fit_intercept:
        return 0.0
    return float(y.min() / 2 + y.max() / 2 if weights is None else y[weights.argmax()])


def loss_tolerance(problem: Problem, tol: float, atol: float | None) -> float:
    """`atol`, or else `tol` of the targets' range, weighted as a typical error is."""
    y, weights = problem.y, problem.loss.weights
    if atol is not None:
        return atol
    if weights is None:
        return tol * target_range(y)
    typical = target_range(y) * float(np.median(weights[weights > 0]))
    # Weights for a relative error shrink just the large targets that set the range.
    about_heaviest = 2 * float((weights * np.abs(y - y[weights.argmax()])).max())
    return tol * min(typical, about_heaviest or typical)


def linear_network(activation: Activation, weights: Floats, bias: float) -> Network:
    if not (np.isfinite(weights).all() and np.isfinite(bias)):
        raise SolverError("The weights overflow. Bring the inputs and targets closer in scale.")
    return Network(activation, weights[None], np.array([bias]))


def rounding_allowance(rounding: float, y: Floats) -> float:
    """How much of a gap between the bounds may be put down to `rounding` without a warning."""
    representable = _TARGET_ROUNDING * float(np.abs(y).max())
    return min(4 * rounding, _LARGEST_ALLOWANCE * target_range(y)) + representable
