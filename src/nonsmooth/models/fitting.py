"""Fitting a model: choose the solver, and run it on each output.

Solvers are imported when chosen, because a short job spends most of its time on imports.
"""

import time
from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.activations import Activation
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.models.coding import NOISE, ClassCoding
from nonsmooth.models.model import Model
from nonsmooth.models.settings import CLASSIFIER_RCOND, LOSS_OF_KIND, Settings
from nonsmooth.solvers.table import SOLVERS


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
    solver = SOLVERS[settings.solver(activation)]
    problem = Problem(X, y, LOSS_OF_KIND[settings.kind], activation, settings.rcond)
    return solver(problem, **settings.given(*solver.settings), **settings.regularization)
