"""The optimality check as users call it."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nonsmooth.core.activations import Activation
from nonsmooth.core.losses import NONSMOOTH_LOSSES
from nonsmooth.errors import InputError
from nonsmooth.optimality.conditions import check_network
from nonsmooth.optimality.foreign import read_model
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
    fit_intercept: bool | None = None,
    weight_decay: float | None = None,
) -> Verdict | Verdicts:
    """Check the KKT conditions of `model` on `X` and `y`, from its weights alone.

    Parameters
    ----------
    model
        A fitted estimator of this package; a fitted scikit-learn linear regressor or
        `MLPRegressor`; a PyTorch `Sequential`; a `Network`, or a list with one per output;
        `(coef, intercept)`; or `(weights, biases, outer, offset)`, with a row of `weights`
        for each hidden unit.
    loss
        "uniform" or "manhattan". By default the model's own, and otherwise "uniform".
    activation
        For plain weights. `(coef, intercept)` defaults to "identity".
    tol
        Deviations this close count as equal. By default at most 1e-4 of the typical deviation,
        or else their rounding error.
    rcond
        Leave out directions of the centred, scaled inputs that are this much weaker than
        the strongest. By default those that the estimator leaves out, and otherwise none.
    fit_intercept
        False holds the output's bias where it is. By default the model's own, and otherwise True.
    weight_decay
        Check the loss plus this package's penalty on the weights. By default the estimator's
        own, and otherwise 0.

    Returns
    -------
    A `Verdict`, or `Verdicts` for several outputs, each of which is checked on its own.
    """
    if loss is not None and loss not in list(NONSMOOTH_LOSSES):
        raise InputError(f"Unknown loss {loss!r}. Use 'uniform' or 'manhattan'.")
    numbers = ("tol", tol, np.inf), ("rcond", rcond, 1), ("weight_decay", weight_decay, np.inf)
    for name, value, limit in numbers:
        if value is not None and not (isinstance(value, Real) and 0 <= value < limit):
            raise InputError(f"{name} must be a number in [0, {limit}), not {value!r}.")
    if not isinstance(fit_intercept, bool | np.bool_ | None):
        raise InputError(f"fit_intercept must be True or False, not {fit_intercept!r}.")
    if activation is not None and not isinstance(model, tuple | list):
        raise InputError("This model has its own activation. Pass `activation` only with weights.")

    given = {
        "loss": None if loss is None else NONSMOOTH_LOSSES[loss],
        "rcond": rcond,
        "fit_intercept": fit_intercept,
        "weight_decay": weight_decay,
    }
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    unbiased: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    if hasattr(model, "optimality_problems"):
        problems = model.optimality_problems(X, y)
    else:
        foreign = read_model(model, activation, changes.get("loss"))
        problems, unbiased, notes = foreign.problems(X, y), foreign.unbiased, foreign.notes
    verdicts = Verdicts(
        replace(
            check_network(network, replace(problem, **changes), tol=tol, unbiased=unbiased),
            notes=notes,
        )
        for network, problem in problems
    )
    return verdicts[0] if len(verdicts) == 1 else verdicts
