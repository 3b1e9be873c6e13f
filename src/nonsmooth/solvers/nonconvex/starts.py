"""Where training begins."""

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.solvers.nonconvex.scaling import ScaledProblem, preimages
from nonsmooth.solvers.nonconvex.smoothing import OUTLIER

SLOPES = (0.3, 1.5)
"""The range of a new tanh unit's slope, along a direction of unit variance."""
SUBSETS = 4
START_RIDGE, REDRAW_RIDGE = 1e-4, 1e-7
LEAST_ROW_WEIGHT = 1e-3


def hidden_start(problem: ScaledProblem, rng: np.random.Generator) -> Floats:
    """Units centred on random rows, with outer weights by ridge regression."""
    inner = _random_units(problem, rng, problem.residuals.shapes[0][0])
    return np.append(inner, _ridge(problem, inner, START_RIDGE)[0])


def with_weakest_unit_redrawn(
    problem: ScaledProblem, rng: np.random.Generator, parameters: Floats
) -> Floats:
    """The unit that the others can best stand in for gives way to a new one."""
    inner = problem.residuals.tables(parameters)[0].copy()
    outer, inverse = _ridge(problem, inner, REDRAW_RIDGE)
    costs_of_removal = (outer**2 / np.diag(inverse))[:-1]
    inner[np.argmin(costs_of_removal)] = _random_units(problem, rng, 1)[0]
    return np.append(inner, _ridge(problem, inner, REDRAW_RIDGE)[0])


def single_start(problem: ScaledProblem, rng: np.random.Generator, *, all_rows: bool) -> Floats:
    """With no hidden layer: least squares on the targets' preimages.

    Unless on `all_rows`, it is the best of a few fits to just enough rows, as minima pass
    through that many.
    """
    residuals, activation = problem.residuals, problem.activations[0]
    z = preimages(activation, residuals.targets, problem.scale)
    # Where the activation is flat, an error in z costs little.
    weights = np.abs(activation.derivative(z))
    weights = (
        np.maximum(weights, LEAST_ROW_WEIGHT * weights.max()) if weights.any() else np.ones(len(z))
    )

    def fitted(rows: Ints) -> Floats:
        system = (residuals.inputs[:, rows] * weights[rows]).T
        return np.asarray(np.linalg.lstsq(system, (z * weights)[rows])[0])

    if all_rows:
        return fitted(np.arange(len(z)))
    fits = (
        fitted(rng.choice(len(z), len(residuals.inputs), replace=False)) for _ in range(SUBSETS)
    )
    return min(fits, key=lambda fit: np.abs(residuals(fit).residuals).sum())


def _random_units(problem: ScaledProblem, rng: np.random.Generator, count: int) -> Floats:
    X, columns = problem.X, problem.residuals.inputs[:-1].T
    # Random in the columns as given, so that weak directions start with weak weights.
    ranges = np.ptp(X, axis=0)
    mixtures = (rng.normal(size=(count, len(ranges))) / np.where(ranges > 0, ranges, np.inf)) @ X.T
    directions = (mixtures - mixtures[:, :1]) @ columns
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + np.finfo(float).tiny
    slopes = SLOPES[0] * (SLOPES[1] / SLOPES[0]) ** rng.random((count, 1))
    # Sigmoid and softplus bend over twice the distance that tanh does.
    stretch = 1 if problem.activations[0] is ACTIVATIONS["tanh"] else 2
    weights = stretch * slopes * directions
    centres = columns[rng.choice(len(X), count, replace=count > len(X))]
    return np.column_stack([weights, -np.sum(weights * centres, axis=1)])


def _ridge(problem: ScaledProblem, inner: Floats, penalty: float) -> tuple[Floats, Floats]:
    """The outer weights and offset, and the inverse of their normal equations."""
    residuals, activation = problem.residuals, problem.activations[0]
    values = np.vstack([activation.value(inner @ residuals.inputs), residuals.inputs[-1]])
    normal = values @ values.T
    normal += penalty * np.diag(np.maximum(np.diag(normal), values.shape[1]))
    inverse = np.linalg.inv(normal).astype(float)
    return inverse @ (values @ np.clip(residuals.targets, -OUTLIER, OUTLIER)), inverse
