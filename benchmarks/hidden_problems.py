"""The problems and the peers of the hidden-layer benchmark."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from nonsmooth.data.functions import FUNCTIONS

PERCEPTRON_FITS = 5


@dataclass(frozen=True)
class Case:
    name: str
    units: int
    X: np.ndarray
    y: np.ndarray
    fresh: tuple[np.ndarray, np.ndarray]
    """Other points, and the function's values there without noise."""


def standard_cases():
    for problem in FUNCTIONS.values():
        name = f"`{problem.formula}`"
        yield Case(name, problem.units, *problem.grid(), problem.fine_grid())


def scattered_cases():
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


def slsqp(residuals, start, max_iter):
    """The lowest-loss iterate of SLSQP on: minimise `t` subject to `−t ≤ r ≤ t`."""
    cost, ones = np.append(np.zeros(len(start)), 1.0), np.ones((len(residuals.targets), 1))
    best = (np.abs(residuals(start).residuals).max(), start)

    def constraints(point):
        nonlocal best
        errors = residuals(point[:-1]).residuals
        if (reached := np.abs(errors).max()) < best[0]:
            best = (reached, point[:-1].copy())
        return np.concatenate([point[-1] - errors, point[-1] + errors])

    def jacobian(point):
        gradients = residuals.derivatives(residuals(point[:-1]).forward)[0].jacobian()
        return np.block([[-gradients, ones], [gradients, ones]])

    minimize(
        lambda point: point[-1],
        np.append(start, best[0]),
        jac=lambda point: cost,
        constraints={"type": "ineq", "fun": constraints, "jac": jacobian},
        method="SLSQP",
        options={"maxiter": max_iter, "ftol": 1e-10},
    )
    return best[1]


def perceptron_errors(case):
    """Each fit's absolute errors: tanh, L-BFGS, no penalty, on standardised data."""
    X = (case.X - case.X.mean(axis=0)) / case.X.std(axis=0)
    y = (case.y - case.y.mean()) / case.y.std()
    settings = {"activation": "tanh", "solver": "lbfgs", "alpha": 0, "tol": 1e-9, "max_iter": 2000}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        models = [
            MLPRegressor(hidden_layer_sizes=(case.units,), random_state=seed, **settings).fit(X, y)
            for seed in range(PERCEPTRON_FITS)
        ]
    return [case.y.std() * np.abs(model.predict(X) - y) for model in models]
