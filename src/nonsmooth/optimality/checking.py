"""The optimality check as users call it."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nonsmooth.core.activations import Activation
from nonsmooth.core.losses import (
    NONSMOOTH_LOSSES,
)
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InputError
from nonsmooth.optimality.conditions import check_network
from nonsmooth.optimality.foreign import read_problem
from nonsmooth.optimality.verdict import Verdict, Verdicts


def check_optimality(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | None = None,
    activation: str | Activation | None = None,
    tol: float | None = None,
    rcond: float | None = None,
) -> Verdict | Verdicts:
    """Check the KKT conditions of `model` on `X` and `y`, from its weights alone.

    Parameters
    ----------
    model
        A fitted estimator of this package; a fitted scikit-learn linear regressor, or
        `MLPRegressor` with one hidden layer; a `Network`, or a list with one per output;
        `(coef, intercept)`; or `(weights, biases, outer, offset)`, with a row of `weights`
        for each hidden unit.
    loss
        "uniform" or "manhattan". By default the estimator's own, and otherwise "uniform".
    activation
        For plain weights. `(coef, intercept)` defaults to "identity".
    tol
        Deviations this close count as equal. By default 1e-9 of the targets' spread.
    rcond
        Leave out directions of the centred, scaled inputs that are this much weaker than
        the strongest. By default the estimator's own, and otherwise machine precision.

    Returns
    -------
    A `Verdict`, or `Verdicts` for several outputs, each of which is checked on its own.
    """
    if loss is not None and loss not in list(NONSMOOTH_LOSSES):
        raise InputError(f"Unknown loss {loss!r}. Use 'uniform' or 'manhattan'.")
    for name, value, limit in ("tol", tol, np.inf), ("rcond", rcond, 1):
        if value is not None and not (isinstance(value, Real) and 0 <= value < limit):
            raise InputError(f"{name} must be a number in [0, {limit}), not {value!r}.")
    if activation is not None and not isinstance(model, tuple | list):
        raise InputError("This model has its own activation. Pass `activation` only with weights.")

    if hasattr(model, "optimality_problems"):
        problems = model.optimality_problems(X, y)
    else:
        networks, inputs, targets = read_problem(model, X, y, activation)
        problems = (
            (network, Problem(inputs, column, NONSMOOTH_LOSSES["uniform"], network.activation))
            for network, column in zip(networks, targets.T, strict=True)
        )
    given: dict[str, Any] = {} if loss is None else {"loss": NONSMOOTH_LOSSES[loss]}
    given |= {} if rcond is None else {"rcond": rcond}
    verdicts = Verdicts(
        check_network(network, replace(problem, **given), tol=tol) for network, problem in problems
    )
    return verdicts[0] if len(verdicts) == 1 else verdicts
