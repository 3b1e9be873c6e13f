"""Fitting a model: choose the solver, and run it on each output."""

import time
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.precision import EXACT, Precision
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.models.coding import ALL_ROWS, NOISE, ClassCoding, Rows
from nonsmooth.models.model import Model, outputs_of
from nonsmooth.models.settings import CLASSIFIER_RCOND, Settings
from nonsmooth.solvers.table import KINDS


def fit_regressor(X: Floats, y: Floats, settings: Settings, precision: Precision = EXACT) -> Model:
    """Fit finite `X` to `y`, which has one value or one row of values for each row."""
    columns = y.reshape(len(y), -1).T
    targets = ((ALL_ROWS, np.ascontiguousarray(column)) for column in columns)
    solutions = _fit_outputs(X, targets, len(columns), settings, precision, classifier=False)
    return Model(settings, solutions, precision=precision)


def fit_classifier(
    X: Floats, labels: Labels, settings: Settings, precision: Precision = EXACT
) -> Model:
    solver = settings.solver(classifier=True)
    activation = settings.chosen_activation(classifier=True)
    if settings.rcond is None:
        settings = replace(settings, rcond=CLASSIFIER_RCOND)
    coding = ClassCoding.of(
        labels,
        *solver.class_targets(activation, settings.chosen_hidden_units),
        in_pairs=settings.multiclass == "one_vs_one" and not solver.joint,
    )
    targets = coding.targets(labels)
    solutions = _fit_outputs(X, targets, coding.n_outputs, settings, precision, classifier=True)
    collapsed = _collapsed(solutions, X, labels, coding, settings)
    return Model(settings, solutions, coding, collapsed, precision=precision)


def _collapsed(
    solutions: tuple[Solution, ...],
    X: Floats,
    labels: Labels,
    coding: ClassCoding,
    settings: Settings,
) -> tuple[bool, ...]:
    """Whether each output is a constant, or no better than one that always attains its loss."""
    if (constant_loss := KINDS[settings.kind].constant_loss) is not None:
        return tuple(each.loss >= (constant_loss - NOISE) * coding.gap for each in solutions)
    ranges = [
        np.ptp(outputs_of(solution.network, X[rows]), axis=0)
        # A joint solution has all outputs, and they share their rows.
        for solution, (rows, _) in zip(solutions, coding.targets(labels), strict=False)
    ]
    return tuple((np.concatenate(ranges) <= NOISE * coding.gap).tolist())


def _fit_outputs(
    X: Floats,
    targets: Iterable[tuple[Rows, Floats]],
    count: int,
    settings: Settings,
    precision: Precision,
    *,
    classifier: bool,
) -> tuple[Solution, ...]:
    solver = settings.solver(classifier=classifier)
    activation = settings.chosen_activation(classifier=classifier)
    arguments = settings.arguments(solver, classifier=classifier)
    if solver.joint:
        targets, count = [(ALL_ROWS, np.column_stack([y for _, y in targets]))], 1
    if settings.progress and count > 1:
        from tqdm.auto import tqdm

        targets = tqdm(targets, desc="Outputs", total=count)
        arguments.pop("progress", None)
    loss = KINDS[settings.kind].loss
    start, solutions = time.monotonic(), []
    for done, (rows, y) in enumerate(targets):
        if settings.time_limit is not None and "time_limit" in arguments:
            left = max(settings.time_limit - (time.monotonic() - start), 0.0)
            arguments["time_limit"] = left / (count - done)
        problem = Problem(X[rows], y, loss, activation, settings.rcond, precision)
        solutions.append(solver(problem, **arguments))
    return tuple(solutions)
