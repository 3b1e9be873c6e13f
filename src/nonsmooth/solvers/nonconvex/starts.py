"""Where training begins, and how a network trades a weak unit for a new one.

A hidden unit is useful only if it bends where there are rows, so each new one is centred on a
random row, with a slope that suits the spread of its inputs. The output's weights are linear given
the units, and come from ridge regression.

Most poor minima waste a unit: two do one job, or one is flat on all rows. No small step mends that.
A *redraw* removes the unit that the others can best stand in for, as in pruning, and adds the
random one that promises the largest fall of the squared error, as in forward selection.
"""

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.nonconvex.scaling import Evaluation, ScaledProblem, preimages
from nonsmooth.solvers.nonconvex.smoothing import OUTLIER

SLOPES = (0.3, 1.5)
"""The range of a new tanh unit's slope, along a direction of unit variance."""
SUBSETS = 4
"""The random subsets of the rows that are fitted for one start without a hidden layer."""
CANDIDATES = 32
"""The number of random units of which a redraw takes the most promising."""
JITTER = 1.0
"""The standard deviation of noise on the logarithm of a unit's worth, so that redraws do not keep
removing the same one."""
TURNING_SWEEPS = 2
"""Passes over a layer's ReLU units, in which each may turn round: `σ(z)` becomes `σ(−z)`."""
LEAST_NOVELTY = 1e-5
"""The least share of a candidate's squared norm that counts as new, or rounding would decide."""
LEAST_SPREAD = 1e-8
"""A preactivation whose standard deviation is below this is a constant."""
START_RIDGE, REDRAW_RIDGE = 1e-4, 1e-7
"""The ridge terms, as shares of the normal equations' diagonal. A start wants small weights, while
a redraw only needs a solvable system."""
LEAST_ROW_WEIGHT = 1e-3
"""A row's least weight in `single_start`, as a share of the largest, so that rows where the
activation is flat still count a little."""


def hidden_start(problem: ScaledProblem, rng: np.random.Generator) -> Floats:
    """Draw first parameters for a network with hidden layers.

    Layer by layer, units are centred on random rows. The output comes from ridge regression.
    """
    inputs, tables = problem.residuals.inputs, []
    for depth, (units, _) in enumerate(problem.residuals.shapes[:-1]):
        tables.append(_random_units(problem, depth, inputs, rng, units))
        inputs = np.vstack([problem.activations[depth].value(tables[-1] @ inputs), inputs[-1]])
    inputs[-1] = problem.residuals.fit_intercept
    middle = np.median(problem.residuals.targets)
    targets = np.clip(problem.residuals.targets, middle - OUTLIER, middle + OUTLIER)
    tables.append(_ridge_inverse(inputs, START_RIDGE) @ (inputs @ targets))
    return np.concatenate([table.ravel() for table in tables])


def with_weakest_unit_redrawn(
    problem: ScaledProblem, point: Evaluation, rng: np.random.Generator
) -> Floats:
    """Replace the unit that the others can best stand in for by the best of some random ones."""
    residuals = problem.residuals
    parameters, depth, unit = _without_weakest_unit(problem, point, rng)
    _, forward, errors = residuals(parameters)
    derivatives, inputs = residuals.derivatives(forward)[0], forward.inputs[depth]
    # The most promising unit tends to lead to the same minimum, so some are left to chance.
    count = CANDIDATES if problem.activations[0].kinks or rng.random() < 0.5 else 1
    candidates = _random_units(problem, depth, inputs, rng, count)
    # Each is tried as an input of one unit of the next layer, which adds a column c to J.
    deltas = derivatives.deltas[depth + 1]
    columns = problem.activations[depth].quick_value(candidates @ inputs)
    columns = columns * deltas[rng.integers(len(deltas), size=count)]
    # With c⊥ its part outside the span of J, the squared error can fall by (c⊥·r)² / ‖c⊥‖².
    transposed = derivatives.jacobian().T
    new = columns - (columns @ transposed.T) @ _ridge_inverse(transposed, REDRAW_RIDGE) @ transposed
    sizes = np.sum(new * new + LEAST_NOVELTY * columns * columns, axis=1) + np.finfo(float).tiny
    gains = (new @ np.clip(errors, -OUTLIER, OUTLIER)) ** 2 / sizes
    residuals.tables(parameters)[depth][unit] = candidates[np.argmax(gains)]
    return parameters


def _without_weakest_unit(
    problem: ScaledProblem, point: Evaluation, rng: np.random.Generator
) -> tuple[Floats, int, int]:
    """Pass the weakest unit's work to the others of its layer.

    Return the new parameters, and that unit's layer and index.

    Turning a ReLU unit round adds a linear function: `σ(−z) = σ(z) − z`. Units are often wasted on
    undoing that, so half of the time the others may turn round to stand in for one.
    """
    activation, forward = problem.activations[0], point.forward
    turning = bool(activation.kinks) and rng.random() < 0.5
    sensitivities = problem.residuals.derivatives(forward)[0].sensitivities
    costs = []
    for depth, z in enumerate(forward.z[:-1]):
        features = (
            np.vstack([forward.inputs[depth + 1], z]) if turning else forward.inputs[depth + 1]
        )
        # Regressing unit k on the other features leaves the squared error 1 / inverse_kk.
        errors = 1 / np.diag(_ridge_inverse(features, REDRAW_RIDGE))[: len(z)]
        cost = errors * np.square(sensitivities[depth]).mean(axis=1)
        costs.append(cost * rng.lognormal(sigma=JITTER, size=len(cost)))
    depth = int(np.argmin([cost.min() for cost in costs]))
    unit, count = int(np.argmin(costs[depth])), len(costs[depth])

    # The next layer's preactivations are regressed on the units that are kept, and the constant.
    features = np.vstack([forward.inputs[depth + 1], activation.quick_value(-forward.z[depth])])
    normal, right = _ridge_normal(features, REDRAW_RIDGE), features @ forward.z[depth + 1].T
    others = np.delete(np.arange(count + 1), unit)

    def regressed(turned: Floats) -> tuple[float, Floats]:
        """The explained sum of squares and the weights, with the units of sign −1 turned."""
        # `features` has the units and the constant, and count + 1 places later the turned units.
        kept = others + (count + 1) * (turned[others] < 0)
        weights = np.linalg.solve(normal[np.ix_(kept, kept)], right[kept])
        return float(np.vdot(weights, right[kept])), weights

    signs = np.ones(count + 1)
    explained, weights = regressed(signs)
    sweeps = TURNING_SWEEPS if turning else 0
    for other in np.tile(rng.permutation(others[:-1]), sweeps):
        signs[other] *= -1
        if (trial := regressed(signs))[0] > explained:
            explained, weights = trial
        else:
            signs[other] *= -1
    parameters = point.parameters.copy()
    tables = problem.residuals.tables(parameters)
    tables[depth] *= signs[:-1, None]
    tables[depth + 1][:, others], tables[depth + 1][:, unit] = weights.T, 0.0
    return parameters, depth, unit


def single_start(problem: ScaledProblem, rng: np.random.Generator, *, all_rows: bool) -> Floats:
    """Find first parameters for a single unit, by least squares on the targets' `σ⁻¹(y)`.

    Unless `all_rows` are fitted, it takes the best of a few exact fits to as many random rows as
    there are parameters, since a minimum of the Manhattan loss passes through that many.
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
    fits = (fitted(rng.permutation(len(z))[: len(residuals.inputs)]) for _ in range(SUBSETS))
    return min(fits, key=lambda fit: np.abs(residuals(fit).residuals).sum())


def _random_units(
    problem: ScaledProblem, depth: int, inputs: Floats, rng: np.random.Generator, count: int
) -> Floats:
    """Draw `count` units `(w, b)` for the layer at `depth`, each with `z = 0` at some row."""
    columns = inputs[:-1].T
    if depth or problem.penalty:
        directions = rng.normal(size=(count, columns.shape[1]))
    else:
        # Random in the columns as given, so that weak directions start with weak weights.
        X, ranges = problem.X, np.ptp(problem.X, axis=0)
        given = rng.normal(size=(count, len(ranges))) / np.where(ranges > 0, ranges, np.inf)
        mixtures = given @ X.T
        directions = (mixtures - mixtures[:, :1]) @ columns
    spreads = (directions @ columns.T).std(axis=1, keepdims=True)
    slopes = SLOPES[0] * (SLOPES[1] / SLOPES[0]) ** rng.random((count, 1))
    if problem.activations[0].kinks:
        slopes[:] = 1.0
    elif problem.activations[0].value is not np.tanh:
        slopes *= 2  # Sigmoid and softplus bend over twice the distance that tanh does.
    weights = slopes * directions / np.where(spreads > LEAST_SPREAD, spreads, np.inf)
    centres = columns[rng.choice(len(columns), count, replace=count > len(columns))]
    return np.column_stack([weights, -np.sum(weights * centres, axis=1)])


def _ridge_normal(features: Floats, ridge: float) -> Floats:
    """The normal equations of ridge regression on features × rows."""
    normal: Floats = features @ features.T
    normal += ridge * np.diag(np.maximum(np.diag(normal), features.shape[1]))
    return normal


def _ridge_inverse(features: Floats, ridge: float) -> Floats:
    return np.linalg.inv(_ridge_normal(features, ridge)).astype(float)
