"""The problems and the peers of the hidden-layer benchmark."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from nonsmooth.data.functions import FUNCTIONS

# The largest error and the mean absolute error to reach.
TARGETS = {
    "cusp": (2.6e-2, 3.9e-3),
    "runge": (1.9e-3, 1.1e-3),
    "abs": (3.2e-3, 7.0e-4),
    "wave": (5.5e-5, 2.0e-5),
    "bump": (8.0e-3, 2.7e-3),
}


@dataclass(frozen=True)
class Case:
    name: str
    units: int
    X: np.ndarray
    y: np.ndarray
    fresh: tuple[np.ndarray, np.ndarray]
    """Other points, and the function's values there without noise."""
    targets: tuple[float, float] | None = None


def standard_cases():
    for key, problem in FUNCTIONS.items():
        name = f"`{problem.formula}`"
        yield Case(name, problem.units, *problem.grid(), problem.fine_grid(), TARGETS[key])


def untuned_cases():
    """Problems that had no part in choosing the trainer's settings."""
    rng = np.random.default_rng(0)

    def case(name, function, box, rows, units, noise=0.0):
        X, fresh = (rng.uniform(*np.transpose(box), size=(n, len(box))) for n in (rows, 5000))
        return Case(name, units, X, function(*X.T) + noise, (fresh, function(*fresh.T)))

    yield case("Friedman 1, 5 inputs, noise", friedman, [(0, 1)] * 5, 500, 8, rng.normal(size=500))
    heavy = 0.02 * rng.standard_t(2, size=400)
    yield case("Franke, 2 inputs, heavy-tailed noise", franke, [(0, 1)] * 2, 400, 8, heavy)
    yield case("Borehole, 8 inputs from 0.05 to 115,600", borehole, BOREHOLE_BOX, 400, 5)
    yield case("Chirp `sin(30 x^2)`", lambda x: np.sin(30 * x**2), [(0, 1)], 500, 20)
    yield case("Damped wave, x near 1.7e9", damped_wave, [(1.7e9, 1.7e9 + 3600)], 300, 6)


def friedman(a, b, c, d, e):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def franke(x, y):
    x, y = 9 * x, 9 * y
    return (
        0.75 * np.exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4)
        + 0.75 * np.exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
        + 0.5 * np.exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4)
        - 0.2 * np.exp(-((x - 4) ** 2) - (y - 7) ** 2)
    )


BOREHOLE_BOX = [
    (0.05, 0.15),
    (100, 50_000),
    (63_070, 115_600),
    (990, 1110),
    (63.1, 116),
    (700, 820),
    (1120, 1680),
    (9855, 12_045),
]


def borehole(radius, influence, upper, upper_head, lower, lower_head, length, conductivity):
    log_ratio = np.log(influence / radius)
    resistance = 1 + 2 * length * upper / (log_ratio * radius**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (log_ratio * resistance)


def damped_wave(seconds):
    hours = (seconds - 1.7e9) / 3600
    return 1000 + 50 * np.exp(-3 * hours) * np.cos(15 * hours)


def slsqp(residuals, start, loss, max_iter):
    """The lowest-loss iterate of SLSQP on the epigraph form, with analytic Jacobians.

    It minimises `Σ t` subject to `−t ≤ r ≤ t`, with one `t` for all rows (uniform) or one each.
    """
    size, rows = len(start), len(residuals.targets)
    bounding = np.ones((rows, 1)) if loss == "uniform" else np.eye(rows)
    total = np.max if loss == "uniform" else np.sum
    cost = np.append(np.zeros(size), np.full(bounding.shape[1], 1 / bounding.shape[1]))
    best = (np.inf, start)

    def constraints(point):
        nonlocal best
        deviations = residuals(point[:size]).residuals
        if (reached := total(np.abs(deviations))) < best[0]:
            best = (reached, point[:size].copy())
        bounds = bounding @ point[size:]
        return np.concatenate([bounds - deviations, bounds + deviations])

    def jacobian(point):
        gradients = residuals.derivatives(residuals(point[:size]).forward)[0].jacobian()
        return np.block([[-gradients, bounding], [gradients, bounding]])

    errors = np.abs(residuals(start).residuals)
    minimize(
        lambda point: cost @ point,
        np.append(start, errors.max() if loss == "uniform" else errors),
        jac=lambda point: cost,
        constraints={"type": "ineq", "fun": constraints, "jac": jacobian},
        method="SLSQP",
        options={"maxiter": max_iter, "ftol": 1e-10},
    )
    return best[1]


def perceptron_errors(case, fits=10):
    """Each fit's absolute errors: tanh, L-BFGS, no penalty, on standardised data."""
    X = (case.X - case.X.mean(axis=0)) / case.X.std(axis=0)
    y = (case.y - case.y.mean()) / case.y.std()
    settings = {"activation": "tanh", "solver": "lbfgs", "alpha": 0, "tol": 1e-9, "max_iter": 2000}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        models = [
            MLPRegressor(hidden_layer_sizes=(case.units,), random_state=seed, **settings).fit(X, y)
            for seed in range(fits)
        ]
    return [case.y.std() * np.abs(model.predict(X) - y) for model in models]
