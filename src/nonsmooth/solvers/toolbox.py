"""The paper's baseline: mean squared error, conjugate gradients and early stopping."""

import numpy as np
from scipy.optimize import minimize

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution, Status

HELD_OUT_SHARE = 0.15
PATIENCE = 6
INITIAL_SCALE = 0.01


def solve(
    problem: Problem,
    *,
    hidden_units: int = 0,
    seed: int | None = 0,
    max_iter: int = 1000,
) -> Solution:
    """Train as a neural network toolbox does by default.

    Inputs are scaled to [−1, 1]. The rows are divided 70/15/15 at random: the first part drives
    the descent, the second stops it, and the third (a toolbox's own test rows) is not used. If no
    step improves the second part, the random start is the answer, with the status "untrained".
    """
    X, y, activation = problem.X, problem.y, problem.activation
    rng = np.random.default_rng(seed)
    low, high = X.min(axis=0), X.max(axis=0)
    centre = (low + high) / 2
    gain = np.divide(2, high - low, out=np.zeros_like(low), where=high > low)

    order = rng.permutation(len(y))
    held_out = round(HELD_OUT_SHARE * len(y))
    n_descent = len(y) - 2 * held_out
    descent = order[:n_descent]
    validation = order[n_descent : n_descent + held_out] if held_out else descent
    X_descent, X_validation = X[descent], X[validation]
    for part in (X_descent, X_validation):
        part -= centre
        part *= gain

    layout = _Layout(activation, X.shape[1], hidden_units)
    best = start = layout.start(rng)
    best_error = _squared_error(layout.network(best), X_validation, y[validation])
    failures = 0

    def validate(parameters: Floats) -> None:
        nonlocal best, best_error, failures
        error = _squared_error(layout.network(parameters), X_validation, y[validation])
        if error < best_error:
            best, best_error, failures = parameters.copy(), error, 0
        elif (failures := failures + 1) == PATIENCE:
            raise StopIteration

    result = minimize(
        layout.error_and_gradient,
        best,
        args=(X_descent, y[descent]),
        jac=True,
        method="CG",
        callback=validate,
        options={"maxiter": max_iter},
    )
    scaled = layout.network(best)
    weights = scaled.weights * gain
    network = Network(
        activation, weights, scaled.biases - weights @ centre, scaled.outer, scaled.offset
    )
    status: Status = "max_iter" if result.nit >= max_iter else "converged"
    if best is start:
        status = "untrained"
    return Solution(network, _squared_error(network, X, y), status=status, n_iter=result.nit)


def _squared_error(network: Network, X: Floats, y: Floats) -> float:
    return float(np.mean((network.predict(X) - y) ** 2))


class _Layout:
    """A network's parameters as one vector: weights, biases, then outer weights and offset."""

    def __init__(self, activation: Activation, n_features: int, hidden_units: int) -> None:
        self.activation = activation
        self.hidden_units = hidden_units
        self.shape = (max(hidden_units, 1), n_features)
        self.n_weights = self.shape[0] * n_features
        self.n_inner = self.n_weights + self.shape[0]

    def start(self, rng: np.random.Generator) -> Floats:
        inner = rng.normal(scale=INITIAL_SCALE, size=self.n_inner)
        if not self.hidden_units:
            return inner
        # Outer weights as small as the inner ones would leave the gradient next to zero.
        outer = rng.normal(scale=self.hidden_units**-0.5, size=self.hidden_units)
        return np.concatenate([inner, outer, [np.mean(self.activation.class_targets)]])

    def network(self, parameters: Floats) -> Network:
        weights = parameters[: self.n_weights].reshape(self.shape)
        biases = parameters[self.n_weights : self.n_inner]
        if not self.hidden_units:
            return Network(self.activation, weights, biases)
        outer, offset = parameters[self.n_inner : -1], float(parameters[-1])
        return Network(self.activation, weights, biases, outer, offset)

    def error_and_gradient(self, parameters: Floats, X: Floats, y: Floats) -> tuple[float, Floats]:
        network = self.network(parameters)
        preactivations = network.preactivations(X)
        units = self.activation.value(preactivations)
        outer = np.ones(1) if network.outer is None else network.outer
        residuals = units @ outer + network.offset - y
        pull = 2 * residuals / len(y)
        inner = self.activation.derivative(preactivations) * np.outer(pull, outer)
        gradient = [(inner.T @ X).ravel(), inner.sum(axis=0)]
        if self.hidden_units:
            gradient += [pull @ units, pull.sum(keepdims=True)]
        return float(np.mean(residuals**2)), np.concatenate(gradient)
