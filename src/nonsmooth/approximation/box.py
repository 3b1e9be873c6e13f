"""Approximate a function of several inputs on a box, by choosing the rows to fit.

A max-norm fit is decided by the few points where its error peaks, and a design that is fixed in
advance misses them. So this is an exchange method, as Remez's is in one variable: fit some rows,
search the box for larger errors, add those points as rows, and fit again.

1. The first rows are the corners and a Sobol design that is pushed towards the faces, where errors
   are usually largest.
2. Each round calls the function in three ways: where the rows so far determine the model least;
   where an interpolant of the calls forecasts a large error; and on random climbs from the largest
   errors found.
3. The worst new points join the rows, and none leaves. A network goes on from its last weights.
4. The last round only searches. Of all the rounds' models, the one with the lowest error over all
   calls is returned. Each has met calls that it was not fitted to, so the error reported is not
   just its loss.

The shares and counts below were tuned on the twelve older functions of the deep benchmarks.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.linalg import solve_triangular
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from tqdm.auto import tqdm

from nonsmooth.approximation.box_points import Calls, Function, Sampler, Weight
from nonsmooth.arrays import Floats, Ints
from nonsmooth.errors import InputError
from nonsmooth.estimators import UniformRegressor

MOST_CALLS, MOST_INPUTS = 10_000_000, 1000
"""Limits on the problem. Every call is kept, at some 200 bytes."""
LEAST_CALLS_PER_INPUT = 16
"""Fewer leave too few first rows to interpolate."""

ENOUGH_CALLS_PER_WEIGHT = 4
"""With fewer, the model can follow nearly every call, and the error found says little."""

FIRST_ROWS, FIRST_ROWS_PER_WEIGHT = 1024, 5
"""The first fit has the larger of these counts, but at most half of the calls."""
SHORT, LONG = 60, 400
NEWTON_STEPS = (SHORT, SHORT, LONG, SHORT, SHORT, LONG, SHORT, SHORT)
"""Of a network's refit in each round. Long refits lower the loss, but open new peaks between the
rows; short ones flatten the peaks."""
ROUNDS = len(NEWTON_STEPS)
ADDED_ROWS = 200
"""In each round, or the number of weights if that is larger."""
NEAR_LOSS = 0.9
"""A point is worth adding if its error is this share of the loss, since the refit will move."""
MUCH_WORSE = 2.0
"""A long refit that ends at this many times the first fit's loss is taken to have stalled."""

EXPLORING, FORECASTING = 0.25, 0.5
"""Shares of a round's calls. The rest go to climbs."""
CANDIDATES, MOST_CHOSEN = 2048, 128
"""Leverage and forecasts choose few points among many, since choosing costs time."""
INTERPOLATED_ROWS = 1024
"""The most in a forecast, whose cost grows with their cube."""
RIDGE = 1e-8
"""Beside a unit diagonal. It bounds the leverage of directions that no row determines."""
MOST_CLIMBING_STEPS = 40
"""Beyond this, more calls buy more climbs."""


class StoppedEarlyWarning(UserWarning):
    """`fit_function` was interrupted, or its function failed.

    Attributes
    ----------
    fit : FunctionFit
        What `fit_function` returns, for callers who turn warnings into errors.

    Examples
    --------
    This function fails on its second batch.

    >>> import warnings
    >>> from nonsmooth import UniformRegressor, fit_function
    >>> batches = [lambda X: X[:, 0] ** 2]
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     fit = fit_function(UniformRegressor(), lambda X: batches.pop()(X), [(0, 1)])
    >>> caught[-1].category.__name__, caught[-1].message.fit is fit
    ('StoppedEarlyWarning', True)
    """

    fit: "FunctionFit"


@dataclass(frozen=True, eq=False, repr=False)
class FunctionFit:
    """What `fit_function` returns.

    Attributes
    ----------
    model : UniformRegressor or sklearn.pipeline.Pipeline
        A fitted copy of the model given. None if the search stopped before it had a usable one.
    error : float
        The model's largest error over all calls, weighted if a weight was given. It is not
        proven: a larger one may lie where the function was not called.
    X : ndarray of shape (n_calls, n_inputs)
        Every point at which the function was called, in order.
    y : ndarray of shape (n_calls,) or (n_calls, n_outputs)
        The function's values there.
    training_rows : ndarray of int
        The rows of `X` that `model` was fitted to.
    stopped : BaseException or None
        The failure or interrupt that ended the search early.

    Examples
    --------
    >>> from nonsmooth import UniformRegressor, fit_function
    >>> fit = fit_function(UniformRegressor(), lambda X: X[:, 0] ** 2, [(0, 1)], max_calls=100)
    >>> round(fit.error, 3), fit.n_calls <= 100, fit.stopped
    (0.125, True, None)
    """

    model: Any
    error: float
    X: Floats
    y: Floats
    training_rows: Ints
    stopped: BaseException | None

    @property
    def n_calls(self) -> int:
        """The number of rows of `X`."""
        return len(self.X)

    def __repr__(self) -> str:
        found = "no model" if self.model is None else f"largest error found {self.error:.3g}"
        stopped = f", stopped by {type(self.stopped).__name__}" if self.stopped else ""
        return f"<FunctionFit: {found} in {self.n_calls:,} calls{stopped}>"


def fit_function(
    model: Any,
    function: Function,
    box: Any,
    max_calls: int = 20_000,
    *,
    weight: Weight = None,
    known: tuple[Any, Any] | None = None,
    batch_size: int = 64,
    random_state: int | None = 0,
    verbose: bool | None = None,
) -> FunctionFit:
    """Fit a model to a function on a box, so that its largest error there is small.

    Parameters
    ----------
    model : UniformRegressor or sklearn.pipeline.Pipeline
        With or without hidden layers, or a pipeline that ends in one. It is copied, not changed.
        A pipeline's earlier steps are fitted to the first rows, and kept for the refits.
        Its `max_iter` and `time_limit` hold for each of the nine or more fits.
    function : callable
        Takes an array of rows × inputs, and returns a value or a row of values for each row.
        It must give the same value for the same row, and is never called twice with one.
    box : sequence of (float, float)
        The lowest and the highest value of each input. The function is called at these too.
    max_calls : int, default=20000
        The most rows to call the function with, `known` ones included.
    weight : "relative" or callable, optional
        The error is `weight(X) · |model(X) − function(X)|`. "relative" divides by the size of
        the function, which then must have no zero in the box.
    known : (X, y), optional
        Calls that were made earlier, such as `(fit.X, fit.y)` of a search that stopped.
    batch_size : int, default=64
        The most rows in one call. Only the batch in progress is lost if the function raises.
    random_state : int or None, default=0
        Fixes the choice of rows. The model's own `random_state` fixes its starts.
    verbose : bool, optional
        Whether to show a progress bar. By default it shows in a terminal or a notebook.

    Returns
    -------
    FunctionFit
        The fitted model, the largest error found, and all calls.

    Warns
    -----
    StoppedEarlyWarning
        If the function raises or returns a value that is not finite, or on Ctrl-C. The result
        then has the calls and the best model so far. A fault in the first batch is raised;
        if some of its values were good, the error's attribute `fit` has them.
    UserWarning
        Before any call, if there are fewer than four calls for each of the model's weights.

    See Also
    --------
    approximate : The best polynomial or rational in one variable, with a proven lower bound.

    Examples
    --------
    >>> import numpy as np
    >>> from nonsmooth import UniformRegressor, fit_function
    >>> plane = UniformRegressor()
    >>> fit = fit_function(plane, lambda X: X[:, 0] * X[:, 1], [(0, 1), (0, 1)], max_calls=200)
    >>> round(fit.error, 6)
    0.25
    >>> fit.model.coef_.round(6)
    array([0.5, 0.5])
    """
    limits = _checked_box(box)
    _check_count("max_calls", max_calls, LEAST_CALLS_PER_INPUT * len(limits), MOST_CALLS)
    _check_count("batch_size", batch_size, 1, MOST_CALLS)
    if random_state is not None:
        _check_count("random_state", random_state, 0, 2**32 - 1)
    calls = Calls(function, weight, len(limits), max_calls, batch_size)
    if known is not None:
        calls.add_known(known, limits)
    exchange = _Exchange(model, calls, Sampler(limits, random_state))
    if max_calls < (enough := ENOUGH_CALLS_PER_WEIGHT * exchange.n_weights):
        warnings.warn(
            f"max_calls is {max_calls:,}, and the model has {exchange.n_weights:,} weights. It can "
            "follow nearly every call, so the error found may be far below the true one. Give at "
            f"least {enough:,} calls, or a smaller model.",
            stacklevel=2,
        )
    hidden = None if verbose is None else not verbose
    try:
        with tqdm(desc="Calls", total=max_calls, initial=len(calls), disable=hidden) as bar:
            calls.on_batch = bar.update
            return exchange.run(bar.set_postfix_str)
    # A simulator that was written as a script fails by `sys.exit`.
    except (Exception, KeyboardInterrupt, SystemExit) as failure:
        fit = exchange.result(failure)
        if not calls.has_worked:
            if isinstance(failure, InputError) and fit.n_calls:
                vars(failure)["fit"] = fit
                failure.add_note(
                    f"This error's attribute `fit` has the {fit.n_calls:,} good calls."
                )
            raise
    kept = "there is no model" if fit.model is None else "so is the best model so far"
    warning = StoppedEarlyWarning(
        f"fit_function stopped early, on {fit.stopped!r}. Its {fit.n_calls:,} calls are in the "
        f"result, and {kept}. Pass known=(fit.X, fit.y) to go on."
    )
    # For callers who turn warnings into errors, and so never get the result.
    warning.fit = fit
    warnings.warn(warning, stacklevel=2)
    return fit


def _checked_box(box: Any) -> Floats:
    try:
        limits = np.array(box, dtype=float, ndmin=2)
    except (TypeError, ValueError):
        limits = np.zeros(0)
    if limits.shape[1:] != (2,) or not 1 <= len(limits) <= MOST_INPUTS:
        raise InputError(
            f"box must have a pair (low, high) for each of 1 to {MOST_INPUTS:,} inputs, such as "
            "[(0, 1), (-2, 2)]."
        )
    for index, (low, high) in enumerate(limits.tolist()):
        if not 0 < high - low < np.inf:
            raise InputError(
                f"box[{index}] is ({low:g}, {high:g}). Give two finite numbers, the lower first, "
                "and fix a constant input inside the function."
            )
    return limits


def _check_count(name: str, value: Any, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} is {value!r}. Give a whole number from {least:,} to {most:,}.")


class _Exchange:
    """The rounds of searching and refitting."""

    def __init__(self, model: Any, calls: Calls, sampler: Sampler) -> None:
        if not isinstance(last := _regressor(model), UniformRegressor):
            found = "a class" if isinstance(last, type) else f"a {type(last).__name__}"
            raise InputError(
                f"The model {'ends in' if isinstance(model, Pipeline) else 'is'} {found}. Give a "
                "UniformRegressor(...), or a Pipeline whose last step is one."
            )
        self._unfitted, self._calls, self._sampler = clone(model), calls, sampler
        self.n_weights = self._count_weights()
        self._fits: list[tuple[Any, Ints]] = []
        """The model of each round, and the calls that were its rows."""

    def run(self, report: Callable[[str], Any]) -> FunctionFit:
        """Spend the budget. `report` is given a few words for the progress bar."""
        calls = self._calls
        count = min(max(FIRST_ROWS, FIRST_ROWS_PER_WEIGHT * self.n_weights), calls.budget // 2)
        known = self._sampler.rng.permutation(len(calls))[:count]
        rows = np.union1d(known, calls.at(self._sampler.first_design(count)))
        report("first fit")
        self._fits.append((self._fitted(rows), rows))
        for done, steps in enumerate(NEWTON_STEPS):
            before = len(calls)
            # An equal share of what is left, with one share kept for the last search.
            self._search((calls.budget - before) // (ROUNDS - done + 1))
            errors = calls.errors(self._fits[-1][0])
            report(f"round {done + 1} of {ROUNDS}, error {errors.max():.3g}")
            self._refit(self._more_rows(errors, np.arange(before, len(calls))), steps)
        self._search(calls.budget - len(calls))
        fit = self.result(None)
        report(f"error {fit.error:.3g}")
        return fit

    def result(self, stopped: BaseException | None) -> FunctionFit:
        """The model with the lowest error over all calls; of equals, the latest."""
        model, rows, error = None, np.zeros(0, dtype=int), np.inf
        for candidate, its_rows in self._fits:
            # Neither a pipeline's failure nor a second Ctrl-C must cost the calls here.
            with suppress(Exception, KeyboardInterrupt) if stopped else nullcontext():
                if (found := float(self._calls.errors(candidate).max())) <= error:
                    model, rows, error = candidate, its_rows, found
        return FunctionFit(model, error, self._calls.X.copy(), self._calls.y.copy(), rows, stopped)

    def _count_weights(self) -> int:
        """From a fit to made-up targets, which also finds bad settings before any costly call."""
        X = Sampler(self._sampler.limits, 0).evenly(min(FIRST_ROWS, self._calls.budget // 2))
        trial = clone(self._unfitted)
        if np.any(np.asarray(_regressor(trial).hidden_units) != 0):
            _regressor(trial).set_params(time_limit=0, verbose=False)
        with warnings.catch_warnings(action="ignore"):
            trial.fit(X, self._sampler.in_cube(X).mean(axis=1))
        return len(_regressor(trial).networks_[0].parameters)

    def _fitted(self, rows: Ints) -> Any:
        """A new model of `rows`; for a network, the best of its random starts."""
        X, y, weights = self._calls.training_set(rows)
        model = clone(self._unfitted)
        if _has_earlier_steps(model):
            # A slice is a new pipeline, which may fit copies of the steps: take those.
            model.steps[:-1] = model[:-1].fit(X, y).steps
        with _unconverged_allowed():
            _regressor(model).fit(_features(model, X), y, weights)
        return model

    def _more_rows(self, errors: Floats, new: Ints) -> Ints:
        """The last rows, the `new` calls if they are few, and the highest peaks of `errors`."""
        model, rows = self._fits[-1]
        count = max(ADDED_ROWS, self.n_weights)
        if 0 < len(new) <= count:
            rows = np.union1d(rows, new)
        large = np.setdiff1d(np.flatnonzero(errors > NEAR_LOSS * _regressor(model).loss_), rows)
        peaks = self._sampler.peaks(self._calls.X[large], errors[large], count)
        return np.union1d(rows, large[peaks])

    def _refit(self, rows: Ints, steps: int) -> None:
        """Fit `rows` from the last weights, or from new random starts if those lead nowhere."""
        last = _regressor(self._fits[-1][0])
        model = deepcopy(self._fits[-1][0])
        regressor, (X, y, weights) = _regressor(model), self._calls.training_set(rows)
        is_network = bool(last.networks_[0].hidden_units)
        if is_network:
            regressor.max_iter = min(steps, last.max_iter or steps)
        with _unconverged_allowed():
            regressor._refit(_features(model, X), y, weights, last.networks_)
        regressor.max_iter = last.max_iter
        # New rows can show a feature that no unit is near, and no small step then helps.
        first = _regressor(self._fits[0][0])
        if is_network and steps == LONG and regressor.loss_ > MUCH_WORSE * first.loss_:
            model = min(model, self._fitted(rows), key=lambda each: _regressor(each).loss_)
        self._fits.append((model, rows))

    def _search(self, budget: int) -> None:
        """Spend up to `budget` calls on finding large errors of the latest model."""
        calls, (model, rows) = self._calls, self._fits[-1]
        end = len(calls) + budget
        # Of several outputs, the one with the largest error guides the choice of points.
        residuals = calls.residuals(model, rows)
        output = int(np.abs(residuals).max(axis=0).argmax())
        exploring = int(EXPLORING * budget)
        calls.at(self._by_leverage(min(exploring, MOST_CHOSEN), output))
        calls.at(self._sampler.towards_faces(max(exploring - MOST_CHOSEN, 0)))
        calls.at(self._by_forecast(min(int(FORECASTING * budget), MOST_CHOSEN), output))
        self._climb(end - len(calls))

    def _by_leverage(self, count: int, output: int) -> Floats:
        """Points where the rows determine the model least, as in a G-optimal design.

        With `J` the Jacobian of the predictions at the rows in the weights, and `j` that at a
        point, the leverage `jᵀ (JᵀJ)⁻¹ j` tells how far the model can move at the point while it
        hardly moves at the rows. It is `‖v‖²` for `v = L⁻¹ j`, where `L Lᵀ = JᵀJ`.
        """
        model, rows = self._fits[-1]
        candidates = self._calls.unseen(self._sampler.on_faces(CANDIDATES))
        if not (count := min(count, len(candidates))):
            return candidates[:0]
        network = _regressor(model).networks_[output]
        at_rows, at_candidates = (
            network.jacobian(_dense(_features(model, X))) for X in (self._calls.X[rows], candidates)
        )
        sizes = np.linalg.norm(at_rows, axis=0)
        sizes[sizes == 0] = 1.0
        at_rows = at_rows / sizes
        factor = np.linalg.cholesky(at_rows.T @ at_rows + RIDGE * np.eye(len(sizes)))
        V = solve_triangular(factor, (at_candidates / sizes).T, lower=True).T
        leverages = np.einsum("ij,ij->i", V, V)
        # A chosen point becomes a row, and lowers the others' leverage (Sherman and Morrison).
        # That is a Cholesky factorisation of I + V Vᵀ, a column for each point.
        columns, chosen = np.zeros((len(V), count)), []
        for done in range(count):
            chosen.append(best := int(leverages.argmax()))
            column = V @ V[best] - columns[:, :done] @ columns[best, :done]
            columns[:, done] = column / np.sqrt(1 + max(leverages[best], 0.0))
            leverages -= columns[:, done] ** 2
            leverages[best] = -np.inf
        return candidates[chosen]

    def _by_forecast(self, count: int, output: int) -> Floats:
        """Points where a cubic radial interpolant of the rows forecasts a large error.

        Interpolating the residuals shows the peaks of a smooth error. Interpolating the function,
        and subtracting the model, shows those at kinks of either. The two take turns.
        """
        calls, sampler, (model, rows) = self._calls, self._sampler, self._fits[-1]
        candidates = np.vstack([sampler.evenly(CANDIDATES), sampler.on_faces(CANDIDATES)])
        candidates = calls.unseen(candidates)
        if not count or not len(candidates):
            return candidates[:0]
        rows = sampler.rng.permutation(rows)[:INTERPOLATED_ROWS]
        values = calls.y[rows].reshape(len(rows), -1)[:, output]
        interpolant = RBFInterpolator(
            sampler.in_cube(calls.X[rows]),
            np.column_stack([values, calls.residuals(model, rows)[:, output]]),
            kernel="cubic",
            smoothing=1e-12,  # Climbs end in rows that nearly coincide.
        )
        forecasts = interpolant(sampler.in_cube(candidates))
        forecasts[:, 0] -= model.predict(candidates).reshape(len(candidates), -1)[:, output]
        ranks = np.abs(forecasts).argsort(axis=0).argsort(axis=0).max(axis=1)
        return candidates[sampler.peaks(candidates, ranks, count)]

    def _climb(self, budget: int) -> None:
        """From the highest peaks of the error, try random steps and keep those that go up."""
        if not budget:
            return
        calls, sampler, (model, rows) = self._calls, self._sampler, self._fits[-1]
        # More calls buy both more climbs and longer ones.
        n_steps = int(np.clip(np.sqrt(budget) / 2, 1, MOST_CLIMBING_STEPS))
        errors = calls.errors(model)
        at = sampler.peaks(calls.X, errors, budget // n_steps)
        heights = errors[at]
        # At first, half the spacing of the rows. A success lengthens the steps, a miss shortens.
        distances = np.full(len(at), len(rows) ** (-1 / sampler.n_inputs) / 2)
        for _ in range(n_steps):
            tried = calls.at(sampler.near(calls.X[at], distances))
            found = calls.errors(model, tried)
            factors = np.select([found > heights, tried == at], [1.5, 1.0], 0.8)
            distances = np.minimum(distances * factors, 0.5)
            at, heights = np.where(found > heights, tried, at), np.maximum(found, heights)


def _regressor(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def _has_earlier_steps(model: Any) -> bool:
    return isinstance(model, Pipeline) and len(model) > 1


def _features(model: Any, X: Floats) -> Any:
    """What the regressor sees of `X`."""
    return model[:-1].transform(X) if _has_earlier_steps(model) else X


def _dense(features: Any) -> Floats:
    return np.asarray(features.toarray() if issparse(features) else features, dtype=float)


@contextmanager
def _unconverged_allowed() -> Iterator[None]:
    """A model is judged by its error at the calls, whether or not its training had converged."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield
