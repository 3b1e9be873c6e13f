"""The optimality check as users call it."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nonsmooth.core.activations import Activation
from nonsmooth.core.losses import NONSMOOTH_LOSSES, ManhattanLoss
from nonsmooth.core.problem import Problem
from nonsmooth.core.weights import WEIGHT_NAMES
from nonsmooth.core.written_limits import read_bounds, read_constraints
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
    error_weight: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    quantile: float | None = None,
    alpha: float | None = None,
    bounds: Any = None,
    constraints: Any = None,
) -> Verdict | Verdicts:
    """Check the KKT conditions of `model` on `X` and `y`, from its weights alone.

    Parameters
    ----------
    model : estimator, Model, Network, torch.nn.Sequential, tuple or list
        A fitted estimator or a loaded model of this package; a fitted scikit-learn linear regressor
        or `MLPRegressor`; a PyTorch `Sequential`; a `Network`, or a list with one per output;
        `(coef, intercept)`; or `(weights, biases, outer, offset)`, with a row of `weights` for each
        hidden unit.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The training rows.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Their targets, or a classifier's labels.
    loss : {'uniform', 'manhattan'}, optional
        By default the model's own, or the one that the other arguments belong to, and otherwise
        'uniform'.
    activation : str or Activation, optional
        For plain weights. `(coef, intercept)` defaults to 'identity'.
    tol : float, optional
        Deviations this close count as equal. By default at most 1e-4 of the typical deviation,
        or else their rounding error.
    rcond : float, optional
        Leave out directions of the centred, scaled inputs that are this much weaker than
        the strongest. By default those that the estimator leaves out, and otherwise none.
    fit_intercept : bool, optional
        False holds the output's bias where it is. By default the model's own, and otherwise True.
    weight_decay : float, optional
        Check the loss plus this package's penalty on the weights. By default the estimator's
        own, and otherwise 0.
    error_weight, sample_weight : array-like of shape (n_samples,), optional
        The rows' weights under the uniform and the Manhattan loss. No model keeps them.
    quantile, alpha : float, optional
        As in `ManhattanRegressor`. By default the model's own.
    bounds : (lower, upper) or scipy.optimize.Bounds, optional
        As in the regressors. By default the model's own.
    constraints : scipy.optimize.LinearConstraint or list of them, optional
        Likewise. A saved model keeps none, so pass them again.

    Returns
    -------
    Verdict or Verdicts
        The latter for several outputs, each of which is checked on its own.

    Examples
    --------
    The best line through `x²` on [0, 1] is `x − 1/8`.

    >>> import numpy as np
    >>> from nonsmooth import check_optimality
    >>> x = np.linspace(0, 1, 101)
    >>> check_optimality(([1.0], -0.125), x[:, None], x**2).proves
    'global optimum'
    >>> check_optimality(([1.0], -0.1), x[:, None], x**2).proves
    'not optimal'
    """
    if loss is not None and loss not in list(NONSMOOTH_LOSSES):
        raise InputError(f"Unknown loss {loss!r}. Use 'uniform' or 'manhattan'.")
    numbers = {"tol": tol, "rcond": rcond, "weight_decay": weight_decay, "alpha": alpha}
    for name, value in numbers.items():
        limit = 1 if name == "rcond" else np.inf
        if value is not None and not (isinstance(value, Real) and 0 <= value < limit):
            raise InputError(f"{name} must be a number in [0, {limit}), not {value!r}.")
    if quantile is not None and not (isinstance(quantile, Real) and 0 < quantile < 1):
        raise InputError(f"quantile must be a number in (0, 1), not {quantile!r}.")
    if not isinstance(fit_intercept, bool | np.bool_ | None):
        raise InputError(f"fit_intercept must be True or False, not {fit_intercept!r}.")
    if activation is not None and not isinstance(model, tuple | list):
        raise InputError("This model has its own activation. Pass `activation` only with weights.")

    loss = loss or getattr(model, "loss_name", None)
    loss = _implied_loss(
        loss, error_weight=error_weight, sample_weight=sample_weight, quantile=quantile, alpha=alpha
    )
    weights = sample_weight if error_weight is None else error_weight
    given = {
        "rcond": rcond,
        "fit_intercept": fit_intercept,
        "weight_decay": weight_decay,
        "alpha": alpha,
    }
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}

    def as_asked(problem: Problem) -> Problem:
        if loss not in (None, problem.loss.name):
            other = replace(NONSMOOTH_LOSSES[loss], weights=problem.loss.weights)
            problem = replace(problem, loss=other, alpha=0.0)
        if quantile is not None:
            problem = replace(problem, loss=ManhattanLoss(problem.loss.weights, float(quantile)))
        problem, width = replace(problem, **changes), problem.X.shape[1]
        if bounds is not None:
            problem = replace(problem, bounds=read_bounds(bounds, width))
        if constraints is not None:
            read = read_constraints(constraints, width, problem.fit_intercept)
            problem = replace(problem, constraints=read)
        return problem

    unbiased: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    if hasattr(model, "optimality_problems"):
        problems = model.optimality_problems(X, y, weights, constraints)
    else:
        foreign = read_model(model, activation, NONSMOOTH_LOSSES.get(loss or ""))
        if loss not in (None, foreign.loss.name):
            foreign = replace(foreign, loss=NONSMOOTH_LOSSES[loss])
        problems, unbiased, notes = foreign.problems(X, y, weights), foreign.unbiased, foreign.notes
    verdicts = Verdicts(
        replace(
            check_network(network, as_asked(problem), tol=tol, unbiased=unbiased),
            notes=notes,
        )
        for network, problem in problems
    )
    return verdicts[0] if len(verdicts) == 1 else verdicts


def _implied_loss(loss: str | None, **arguments: Any) -> str | None:
    """The loss that was asked for, or the one that the arguments in use belong to."""
    cause = f"the {loss} loss"
    for name in (name for name, value in arguments.items() if value is not None):
        own = "uniform" if name == WEIGHT_NAMES["uniform"] else "manhattan"
        if loss not in (None, own):
            raise InputError(f"{name} belongs to the {own} loss, and cannot go with {cause}.")
        loss, cause = own, name
    return loss
