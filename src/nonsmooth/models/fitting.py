"""Fitting a model, and judging the fit.

`fit_regressor` and `fit_classifier` pose one `Problem` for each output and hand it to the solver
that the settings choose. `collapse_note` and `verdict` then say what the result is worth.

An *output* is fitted to one column of `y`, or to one pair of classes, or to one class against the
rest. A classifier's output has *collapsed* if it is no better than a constant. A *local* solver
finds only a local minimum, and a *joint* one fits all outputs as a single network.
"""

import time
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import compress, islice
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.network import Network
from nonsmooth.core.precision import EXACT, Precision
from nonsmooth.core.solution import Solution
from nonsmooth.core.weights import WEIGHT_NAMES, checked_weights
from nonsmooth.errors import InputError
from nonsmooth.models.class_coding import ALL_ROWS, NOISE, ClassCoding, Rows, on_rows
from nonsmooth.models.model import Model
from nonsmooth.models.settings import Settings
from nonsmooth.solvers.table import KINDS

MAX_PAIRS = 500_000
"""The most pairs of classes, each of which gets an output: 1,000 classes make this many."""
MAX_WEIGHTS_OF_PAIRS = 250_000_000
"""The most weights in all pairs together. As doubles, they take 2 GB."""
_MOST_NAMED = 5
"""The most collapsed outputs that a message names."""


def fit_regressor(
    X: Floats,
    y: Floats,
    settings: Settings,
    precision: Precision = EXACT,
    weights: Any = None,
    starts: Sequence[Network] = (),
) -> Model:
    """Fit finite `X`, dense or a `csr_array`, to one value or one row of values for each row.

    `weights` are the rows' `error_weight` or `sample_weight`, whichever the loss has.
    Given `starts`, one for each output, a local solver goes on from them, not from random ones.
    """
    columns = y.reshape(len(y), -1).T
    targets = ((ALL_ROWS, np.ascontiguousarray(column)) for column in columns)
    withheld = []
    if weights is not None:
        name = WEIGHT_NAMES.get(settings.kind, "weights")
        if not settings.solver(classifier=False).heeds("weights"):
            raise InputError(
                f"{name} {settings.unsupported(classifier=False)}. Remove one of them."
            )
        weights = checked_weights(weights, name, *columns.T.shape)
        withheld.append(name)
    solutions = _fit_outputs(
        X,
        targets,
        len(columns),
        settings,
        precision,
        classifier=False,
        weights=weights,
        starts=starts,
    )
    if settings.bounds is not None or settings.constraints is not None:
        # The caller may go on to change these arrays.
        bounds, constraints = deepcopy((settings.bounds, settings.constraints))
        settings = replace(settings, bounds=bounds, constraints=constraints)
    return Model(settings, solutions, withheld=tuple(withheld))


def fit_classifier(
    X: Floats, labels: Labels, settings: Settings, precision: Precision = EXACT
) -> Model:
    """Fit finite `X`, dense or a `csr_array`, to the class targets of its rows' labels."""
    solver = settings.solver(classifier=True)
    coding = ClassCoding.of(
        labels,
        *settings.class_targets,
        in_pairs=settings.multiclass == "one_vs_one" and not solver.joint,
    )
    if coding.in_pairs:
        first_layer = np.ravel(settings.chosen_hidden_units or 1)[0]
        _check_size_of_pairs(coding, X.shape[1] * int(first_layer))
    targets = coding.targets(labels)
    solutions = _fit_outputs(X, targets, coding.n_outputs, settings, precision, classifier=True)
    collapsed = _collapsed(solutions, X, labels, coding, settings)
    return Model(settings, solutions, coding, collapsed)


def _check_size_of_pairs(coding: ClassCoding, weights_each: int) -> None:
    if coding.n_outputs > MAX_PAIRS or coding.n_outputs * weights_each > MAX_WEIGHTS_OF_PAIRS:
        raise InputError(
            f"{len(coding.classes):,} classes make {coding.n_outputs:,} pairs of {weights_each:,} "
            f"weights, past the limit of {MAX_PAIRS:,} pairs or {MAX_WEIGHTS_OF_PAIRS:,} weights "
            "in all. Set `multiclass: one_vs_rest`."
        )


def _collapsed(
    solutions: tuple[Solution, ...],
    X: Floats,
    labels: Labels,
    coding: ClassCoding,
    settings: Settings,
) -> tuple[bool, ...]:
    """Whether each output of a classifier is no better than a constant.

    Under the uniform loss the best constant has a known loss, half the gap between the targets, and
    the fit's loss is compared with that. Otherwise the output must be constant on its rows.
    """
    if (constant_loss := KINDS[settings.kind].constant_loss) is not None:
        return tuple(each.loss >= (constant_loss - NOISE) * coding.gap for each in solutions)
    ranges = [
        np.ptp(solution.network.outputs(on_rows(X, rows)), axis=0)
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
    weights: Floats | None = None,
    starts: Sequence[Network] = (),
) -> tuple[Solution, ...]:
    """Solve the `count` outputs' problems. They are posed one by one, as each copies its rows."""
    solver = settings.solver(classifier=classifier)
    if not isinstance(X, np.ndarray) and not solver.heeds("sparse"):
        raise InputError(
            f"A sparse X {settings.unsupported(classifier=classifier)}. Pass X.toarray()."
        )
    arguments = settings.arguments(solver, classifier=classifier)
    if solver.joint:
        targets, count = [(ALL_ROWS, np.column_stack([y for _, y in targets]))], 1
    if settings.progress and count > 1:
        from tqdm.auto import tqdm

        targets = tqdm(targets, desc="Outputs", total=count, leave=False)
        arguments.pop("progress", None)
    pose = partial(settings.problem, precision=precision, classifier=classifier)
    problems = (
        pose(on_rows(X, rows), y, weights=None if weights is None else weights[index])
        for index, (rows, y) in enumerate(targets)
    )
    if solver.batched:
        return solver.many(problems, **arguments)
    if solver.shares_basis:
        arguments["shared"] = {}
    start, solutions = time.monotonic(), []
    for done, problem in enumerate(problems):
        if settings.time_limit is not None and "time_limit" in arguments:
            # Each output gets an equal share of the time that is left.
            left = max(settings.time_limit - (time.monotonic() - start), 0.0)
            arguments["time_limit"] = left / (count - done)
        if starts and solver.local:
            arguments["start"] = starts[done]
        solution = solver(problem, **arguments)
        if solver.local:
            from nonsmooth.models.confirming import confirmed

            solution = confirmed(solution, problem, settings.tol)
        solutions.append(solution)
    return tuple(solutions)


def collapse_note(model: Model, regularized: str) -> str:
    """Tell the user which outputs are no better than a constant; empty if none is.

    `regularized` is what that user's interface calls the regularised model.
    """
    coding, count = model.coding, sum(model.collapsed)
    if coding is None or not count:
        return ""
    named = ", ".join(islice(compress(coding.titles(), model.collapsed), _MOST_NAMED))
    if count > _MOST_NAMED:
        named += f" and {count - _MOST_NAMED:,} more"
    if count == coding.n_outputs:
        effect = "so the model predicts the most frequent class"
    elif coding.in_pairs:
        effect = f"so the other {coding.n_outputs - count:,} of {coding.n_outputs:,} pairs decide"
    else:
        effect = "so such a class gets only the rows that no other class claims"
    remedy = (
        "The classes have the same mean, or the tail share is too low, or the penalty too high."
        if model.settings.solver(classifier=True).heeds("tail_share")
        else f"For classes that overlap or are rare, use {regularized}."
    )
    cause = f"Under the {model.loss_name} loss, the fit of {named} is no better than a constant"
    return f"{cause}, {effect}. {remedy}"


def verdict(
    model: Model, X: Floats, y: Labels, tol: float | None = None, weights: Floats | None = None
) -> str:
    """Check each output against the optimality conditions, and say what the weakest check proves.

    The text is empty for a kind of model that the conditions do not cover.
    """
    if not KINDS[model.kind].checkable:
        return ""
    from nonsmooth.optimality.conditions import check_network
    from nonsmooth.optimality.verdict import Verdicts

    model.require_weights(weights)
    problems = model.problems(X, y, weights=weights)
    return Verdicts(check_network(*each, tol=tol) for each in problems).proves
