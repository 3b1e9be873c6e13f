"""The estimators that minimise the uniform or the Manhattan loss and nothing else."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import Tags, check_random_state

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.core.network import Network
from nonsmooth.errors import InputError
from nonsmooth.estimators.base import Classifier, Estimator, Regressor
from nonsmooth.estimators.checks import checked_rows
from nonsmooth.models.settings import Settings

_REFERENCE = """
    Parameters
    ----------
    activation : str, Activation or None
        identity, leaky_relu, relu, sigmoid, tanh, softplus, or your own monotone function. None
        is tanh with a hidden layer, else leaky_relu for UniformClassifier and identity otherwise.
    tie_break : {"min_norm", "basic", "solver"}
        Which optimum to return when there are many: the smallest weights, few nonzero weights,
        or (uniform loss only) the one that the paper's literal procedure ends at. It applies to
        the exact fits.
    hidden_units : int
        Units in the hidden layer; 0 for none.
    n_starts : int or None
        Random starts of a nonconvex fit.
    random_state : int, RandomState or None
        Fixes those starts.
    tol : float or None
        The accuracy to stop at, relative to the spread of the targets.
    rcond : float or None
        Directions of the centred, scaled columns that are weaker than this are dropped. None is
        1e-7 for classifiers and machine precision for regressors; float32 inputs raise it.
    max_iter : int or None
        Iterations for each output.
    time_limit : float or None
        Seconds for all outputs together. Either limit ends the fit with the best weights so far
        and a ConvergenceWarning.
    verbose : bool
        Show a progress bar over the starts of a nonconvex fit.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        The weights inside the activation; only without a hidden layer.
    networks_ : list of Network
        All weights, one network for each output.
    loss_, lower_bound_ : float
        The training loss, and a proven bound below which no weights can go.
    multipliers_, support_ : ndarray
        Each training row's multiplier, and the rows where it is not zero.
    n_iter_, rank_, trace_
        Iterations, the retained rank of the inputs, and the bisection's brackets.
    classes_, collapsed_
        A classifier's labels, and whether an output is no better than a constant.
    """


class _Plain(Estimator):
    _loss: str

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__doc__ = f"{cls.__doc__ or ''}{_REFERENCE}"

    def __init__(
        self,
        activation: str | Activation | None = None,
        *,
        tie_break: str = "min_norm",
        hidden_units: int = 0,
        n_starts: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        tol: float | None = None,
        rcond: float | None = None,
        max_iter: int | None = None,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.activation = activation
        self.tie_break = tie_break
        self.hidden_units = hidden_units
        self.n_starts = n_starts
        self.random_state = random_state
        self.tol = tol
        self.rcond = rcond
        self.max_iter = max_iter
        self.time_limit = time_limit
        self.verbose = verbose

    def _settings(self) -> Settings:
        state = self.random_state
        seed = state if isinstance(state, Integral) else check_random_state(state).randint(2**31)
        return Settings(
            kind=self._loss,
            activation=self.activation,
            hidden_units=int(self.hidden_units),
            tie_break=self.tie_break,
            n_starts=self.n_starts,
            seed=int(seed),
            tol=self.tol,
            rcond=self.rcond,
            max_iter=self.max_iter,
            time_limit=self.time_limit,
            progress=bool(self.verbose),
        )

    def optimality_problem(
        self, X: Any, y: Any
    ) -> tuple[list[Network], Floats, Floats, str, float | None]:
        """For `check_optimality`: networks, inputs, targets (rows × outputs), loss and rcond."""
        model = self._fitted
        X, y = checked_rows(self, X, y, reset=False)
        targets = model.targets(y)
        if targets.shape[1] != len(model.solutions):
            raise InputError(
                f"y has {targets.shape[1]} columns, but the model has {len(model.solutions)} "
                "outputs. Pass the targets that it was fitted to."
            )
        return self.networks_, X, targets, self._loss, model.rcond

    @property
    def trace_(self) -> Any:
        return self._of_each_output("trace")


class UniformRegressor(Regressor, _Plain):
    """Minimax regression: minimise `max_i |f(x_i) − y_i|`, for each output separately.

    Without a hidden layer `f(x) = σ(w·x + b)`, and the fit is a proven global optimum.
    """

    _loss = "uniform"


class UniformClassifier(Classifier, _Plain):
    """Classify by the minimax fit of two target values, one class against the rest.

    Classes that the model cannot separate make it collapse: see `collapsed_`.
    """

    _loss = "uniform"
    _collapse_remedy = "The classes overlap; RegularizedUniformClassifier copes with that."

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # One row on the wrong side is enough to make the optimum a constant.
        tags.classifier_tags.poor_score = True
        return tags


class ManhattanRegressor(Regressor, _Plain):
    """Least absolute deviations: minimise `Σ_i |f(x_i) − y_i|`, for each output separately.

    With the identity and no hidden layer, the fit is a proven global optimum.
    """

    _loss = "manhattan"


class ManhattanClassifier(Classifier, _Plain):
    """Classify by the least-absolute-deviation fit of two target values, one against the rest.

    A class that is rare or overlaps the others can make it collapse: see `collapsed_`.
    """

    _loss = "manhattan"
    _collapse_remedy = "RegularizedUniformClassifier copes with rare and overlapping classes."
