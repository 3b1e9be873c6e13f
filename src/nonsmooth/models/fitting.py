"""Fitting a model: choose the solver, and run it on each output.

Solvers are imported when chosen, because a short job spends most of its time on imports.
"""

import time
from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.activations import Activation
from nonsmooth.core.solution import Solution
from nonsmooth.errors import InputError
from nonsmooth.models.coding import NOISE, ClassCoding
from nonsmooth.models.model import Model
from nonsmooth.models.settings import CLASSIFIER_RCOND, Settings


def fit_regressor(X: Floats, y: Floats, settings: Settings) -> Model:
    """Fit finite `X` to `y`, which has one value or one row of values for each row."""
    activation = settings.chosen_activation(classifier=False)
    solutions = _fit_outputs(X, y.reshape(len(y), -1), activation, settings)
    return Model(settings.kind, solutions, settings.rcond)


def fit_classifier(X: Floats, labels: Labels, settings: Settings) -> Model:
    if settings.rcond is None:
        settings = replace(settings, rcond=CLASSIFIER_RCOND)
    activation = settings.chosen_activation(classifier=True)
    coding = ClassCoding.of(labels, *_class_targets(activation, settings))
    solutions = _fit_outputs(X, coding.targets(labels), activation, settings)
    collapsed = tuple(_collapsed(solution, X, coding, settings.kind) for solution in solutions)
    return Model(settings.kind, solutions, settings.rcond, coding, collapsed)


def _class_targets(activation: Activation, settings: Settings) -> tuple[float, float]:
    # The baseline aims at the ends of a bounded output, as neural network toolboxes do.
    if settings.kind == "mse" and not settings.hidden_units and np.isfinite(activation.range).all():
        return activation.range
    return activation.class_targets


def _collapsed(solution: Solution, X: Floats, coding: ClassCoding, kind: str) -> bool:
    """Whether an output is a constant, or in the max-norm no better than the half-way one."""
    if kind == "uniform":
        return solution.loss >= (0.5 - NOISE) * coding.gap
    return bool(np.ptp(solution.network.predict(X)) <= NOISE * coding.gap)


def _fit_outputs(
    X: Floats, targets: Floats, activation: Activation, settings: Settings
) -> tuple[Solution, ...]:
    start, limit = time.monotonic(), settings.time_limit
    solutions = []
    for done, column in enumerate(targets.T):
        if limit is not None:
            left = max(limit - (time.monotonic() - start), 0.0)
            settings = replace(settings, time_limit=left / (targets.shape[1] - done))
        solutions.append(_fit_output(X, np.ascontiguousarray(column), activation, settings))
    return tuple(solutions)


def _fit_output(X: Floats, y: Floats, activation: Activation, settings: Settings) -> Solution:
    limits = settings.given("tol", "rcond", "max_iter", "time_limit")
    exact = limits | settings.given("tie_break", "atol")
    match settings.solver(activation):
        case "uniform":
            from nonsmooth.solvers.uniform import fit_uniform

            return fit_uniform(X, y, activation, **exact)
        case "manhattan":
            from nonsmooth.solvers.manhattan import fit_manhattan

            return fit_manhattan(X, y, **exact)
        case "hidden":
            from nonsmooth.models.nonconvex import fit_and_check

            search = limits | settings.given("hidden_units", "n_starts", "progress")
            return fit_and_check(X, y, activation, settings.kind, seed=settings.seed, **search)
        case "regularized_uniform":
            from nonsmooth.solvers.regularized.fit import fit_regularized

            return fit_regularized(X, y, **settings.given("rcond"), **settings.regularization)
        case "least_squares":
            from nonsmooth.solvers.least_squares import fit_least_squares

            return fit_least_squares(X, y, rcond=settings.rcond)
        case "early_stopping":
            from nonsmooth.solvers.toolbox import fit_early_stopped

            options = settings.given("hidden_units", "max_iter")
            return fit_early_stopped(X, y, activation, seed=settings.seed, **options)
    raise InputError(f"Unknown kind of model {settings.kind!r}.")
