"""The paper's baseline: a network trained by the documented defaults of MATLAB's toolbox.

It is a tanh network on the mean squared error, with inputs scaled to [−1, 1]. It starts from
Nguyen and Widrow's random weights, descends by scaled conjugate gradients, and stops early on
held-out rows. docs/replication.md states the recipe. It was not checked against MATLAB.

M. F. Møller, "A scaled conjugate gradient algorithm for fast supervised learning", Neural
Networks 6 (1993).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import ACTIVATIONS, IDENTITY, Activation
from nonsmooth.core.losses import SQUARED
from nonsmooth.core.network import Layer, Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution, Status

HELD_OUT_PERCENT = 15
"""The percentage of the rows that is kept for validation. As many again are kept for the toolbox's
own test."""
PATIENCE = 6
"""Training stops after this many steps with a validation error above the least so far, counted
since that least was reached."""
NGUYEN_WIDROW_FACTOR = 1.4
"""A unit's weights have this length times `units^(1/inputs)`, so that steep parts overlap."""
DIFFERENCE_STEP = 5e-5
"""Møller's σ: the length of the step that measures curvature."""
FIRST_DAMPING = 5e-7
"""Møller's λ at the start."""
VANISHED_GRADIENT = 1e-6
"""The gradient's norm below which the descent ends."""
POOR_AGREEMENT, GOOD_AGREEMENT = 0.25, 0.75
"""A step's decrease over the predicted one, below and above which the damping changes."""

Objective = Callable[[Floats], tuple[float, Floats]]
"""The value and the gradient at a point."""

HiddenUnits = int | Sequence[int]


def class_targets(activation: Activation, hidden_units: HiddenUnits) -> tuple[float, float]:
    """The two values that classes are fitted to: the ends of the output's range, if it has any."""
    output = output_activation(activation, hidden_units, classifier=True)
    return output.range if np.isfinite(output.range).all() else output.class_targets


def solve(
    problem: Problem,
    *,
    hidden_units: HiddenUnits,
    classifier: bool = False,
    seed: int | None = 0,
    max_iter: int = 1000,
) -> Solution:
    """Train one network with an output for each column of `y`, on the mean squared error.

    The rows are divided 70/15/15 at random: the first part drives the descent, the second stops
    it, and the third (a toolbox's own test rows) is not used. If no step improves the second
    part, the random start is the answer, with the status "untrained".
    """
    X, y = problem.X, problem.y.reshape(len(problem.y), -1)
    rng = np.random.default_rng(seed)
    held_out = (HELD_OUT_PERCENT * len(y) + 50) // 100  # Rounded to the nearest row.
    used = rng.permutation(len(y))[: len(y) - held_out]

    output = output_activation(problem.activation, hidden_units, classifier)
    layers, inputs = [], X.shape[1]
    for units in np.ravel(hidden_units) if hidden_units else ():
        layers.append(nguyen_widrow(problem.activation, int(units), inputs, rng))
        inputs = int(units)
    start = Network.of_layers([*layers, nguyen_widrow(output, y.shape[1], inputs, rng)])

    centre, radius = _centre_and_radius(X)
    gain = np.divide(1, radius, out=np.zeros_like(radius), where=radius > 0)
    scaled = X[used]
    scaled -= centre
    scaled *= gain
    # Only a linear output can take back a change of the targets' scale.
    y_centre, y_radius = _centre_and_radius(y) if output.is_identity else (np.zeros(1), np.ones(1))
    targets = (y[used] - y_centre) / np.where(y_radius > 0, y_radius, 1.0)

    # With at least twice as many features as rows, it is cheaper to work in the rows' span.
    train = _train_in_row_space if 2 * len(used) <= X.shape[1] else _train
    trained, status, n_iter = train(start, scaled, targets, held_out, max_iter)

    # Take the scaling of inputs and targets into the weights, so that the network takes raw rows.
    layers = list(trained.layers)
    weights = layers[0].weights * gain
    layers[0] = replace(layers[0], weights=weights, biases=layers[0].biases - weights @ centre)
    last = layers[-1]
    layers[-1] = Layer(output, y_radius[:, None] * last.weights, y_radius * last.biases + y_centre)
    network = Network.of_layers(layers)
    return Solution(network, SQUARED(network.outputs(X) - y), status=status, n_iter=n_iter)


def nguyen_widrow(
    activation: Activation, units: int, inputs: int, rng: np.random.Generator
) -> Layer:
    """A random layer whose units' steep parts share out `[−1, 1]^inputs` (Nguyen and Widrow)."""
    length = NGUYEN_WIDROW_FACTOR * units ** (1 / inputs)
    weights = rng.uniform(-1, 1, (units, inputs))
    weights *= length / np.linalg.norm(weights, axis=1, keepdims=True)
    steps = np.linspace(-length, length, units) if units > 1 else np.zeros(1)
    return Layer(activation, weights, steps * np.sign(weights[:, 0]))


def output_activation(
    activation: Activation, hidden_units: HiddenUnits, classifier: bool
) -> Activation:
    """After hidden layers, tanh for classes and the identity for a regression."""
    if not hidden_units:
        return activation
    return ACTIVATIONS["tanh"] if classifier else IDENTITY


def _centre_and_radius(columns: Floats) -> tuple[Floats, Floats]:
    """Each column's midrange and half range. Halving first keeps them from overflowing."""
    low, high = columns.min(axis=0) / 2, columns.max(axis=0) / 2
    return low + high, high - low


def _train(
    start: Network, X: Floats, y: Floats, held_out: int, max_iter: int, restart_every: int = 0
) -> tuple[Network, Status, int]:
    """Descend on all but the last `held_out` rows, and return the weights that fit those best.

    The conjugate directions restart after `restart_every` steps; 0 means the number of weights.
    """
    descent = slice(len(y) - held_out)
    validation = slice(-held_out, None)  # All rows, if they are too few to hold any out.

    def validation_error(network: Network) -> float:
        return SQUARED(network.outputs(X[validation]) - y[validation])

    points = scaled_conjugate_gradients(
        partial(_error_and_gradient, start, X[descent], y[descent]),
        start.parameters,
        restart_every or len(start.parameters),
    )
    best, least_error, failures, iteration = start, validation_error(start), 0, 0
    for point in islice(points, max_iter):
        iteration += 1
        network = start.with_parameters(point)
        if (error := validation_error(network)) < least_error:
            best, least_error, failures = network, error, 0
        elif error > least_error:
            # A tie is no failure: a refused step repeats the point, and with it the error.
            failures += 1
            if failures == PATIENCE:
                break
    if best is start:
        return best, "untrained", iteration
    return best, "max_iter" if iteration == max_iter else "converged", iteration


def _train_in_row_space(
    start: Network, X: Floats, y: Floats, held_out: int, max_iter: int
) -> tuple[Network, Status, int]:
    """Take the same steps as `_train`, in coordinates that need no more inputs than rows.

    Every step of the first layer's weights is a combination of rows. With `X Xᵀ = L Lᵀ`, the rows
    of `L` are those of `X` in the orthonormal basis `Q = L⁻¹ X`, in which lengths are the same.
    """
    factor, pivots, rank, _ = dpstrf(X @ X.T, lower=True)
    if not rank:
        return _train(start, X, y, held_out, max_iter)
    coordinates = np.tril(factor[:, :rank])
    triangle, independent = coordinates[:rank], pivots[:rank] - 1
    first, *others = start.layers
    # The first layer's weights W in that basis: C = W Qᵀ.
    before = solve_triangular(triangle, (X @ first.weights.T)[independent], lower=True).T
    trained, status, n_iter = _train(
        Network.of_layers([replace(first, weights=before), *others]),
        coordinates[np.argsort(pivots)],
        y,
        held_out,
        max_iter,
        restart_every=len(start.parameters),
    )
    # Training changed C to C′, and nothing outside the rows' span: W′ = W + (C′ − C) Q.
    mix = np.zeros((len(X), len(before)))
    mix[independent] = solve_triangular(triangle, (trained.weights - before).T, "T", lower=True)
    first = replace(trained.layers[0], weights=first.weights + mix.T @ X)
    return Network.of_layers([first, *trained.layers[1:]]), status, n_iter


def _error_and_gradient(
    layout: Network, X: Floats, y: Floats, parameters: Floats
) -> tuple[float, Floats]:
    """The mean squared error and its gradient, for the network `layout` with these parameters."""
    network = layout.with_parameters(parameters)
    z = network.preactivations(X)
    residuals = network.forward(z)[1][-1] - y
    return SQUARED(residuals), network.gradient(X, 2 * residuals / residuals.size, z)


def scaled_conjugate_gradients(
    objective: Objective, point: Floats, restart_every: int
) -> Iterator[Floats]:
    """Yield the point after each iteration of Møller's method, until the gradient vanishes.

    In place of a line search, each step minimises a damped quadratic model along its direction. A
    refused step yields the same point again. In the comments, `E` is the objective, `H` its
    Hessian, `w` the point, `p` the direction and `λ` the damping.
    """
    value, gradient = objective(point)
    direction, damping, curvature, iteration = -gradient, FIRST_DAMPING, None, 0
    while np.linalg.norm(gradient) >= VANISHED_GRADIENT:
        iteration += 1
        squared_length, slope = float(direction @ direction), -float(direction @ gradient)
        if not slope:
            direction, curvature = -gradient, None
            continue
        if curvature is None:
            # pᵀHp ≈ pᵀ(∇E(w + hp) − ∇E(w)) / h, with h = σ / ‖p‖
            h = DIFFERENCE_STEP / np.sqrt(squared_length)
            curvature = float(direction @ (objective(point + h * direction)[1] - gradient) / h)
        if curvature + damping * squared_length <= 0:
            damping = -2 * curvature / squared_length
        # δ = pᵀHp + λ‖p‖² > 0, and the model's minimum lies at w + (μ / δ) p, with μ = −pᵀ∇E
        damped = curvature + damping * squared_length
        trial = point + slope / damped * direction
        trial_value, trial_gradient = objective(trial)
        # Δ: the decrease, over the μ² / 2δ that the model predicts
        agreement = 2 * damped * (value - trial_value) / slope**2
        if agreement >= 0:
            # β = ∇E′ᵀ(∇E′ − ∇E) / μ
            beta = trial_gradient @ (trial_gradient - gradient) / slope
            direction = (beta if iteration % restart_every else 0.0) * direction - trial_gradient
            point, value, gradient, curvature = trial, trial_value, trial_gradient, None
        if agreement >= GOOD_AGREEMENT:
            damping /= 4
        elif agreement < POOR_AGREEMENT:
            damping += damped * (1 - agreement) / squared_length
        yield point
