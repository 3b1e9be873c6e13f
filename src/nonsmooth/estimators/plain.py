"""The estimators that minimise the uniform or the Manhattan loss and nothing else."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.utils import Tags

from nonsmooth.core.activations import Activation
from nonsmooth.core.network import Network
from nonsmooth.core.precision import Precision
from nonsmooth.core.problem import Problem
from nonsmooth.estimators.base import Classifier, Estimator, Regressor
from nonsmooth.estimators.checks import checked_rows
from nonsmooth.estimators.parameters import documented
from nonsmooth.models.settings import Settings

_ATTRIBUTES = """
    coef_, intercept_ : ndarray
        The weights inside the activation; only without a hidden layer.
    networks_ : list of Network
        All weights, one network for each output.
    loss_, lower_bound_ : float
        The training loss, and a proven bound below which no weights can go.
    multipliers_, support_ : ndarray
        Each training row's multiplier, and the rows where it is not zero.
    n_iter_, trace_
        Iterations, and the bisection's brackets.
    rank_, n_dropped_
        The directions of the inputs that were kept, and the weak ones that were left out.
    classes_, collapsed_
        A classifier's labels, and whether an output is no better than a constant.
    """


@dataclass(eq=False, repr=False)
class _Plain(Estimator):
    activation: str | Activation | None = None
    _: KW_ONLY
    tie_break: str = Settings.tie_break
    hidden_units: int = 0
    n_starts: int | None = None
    random_state: int | np.random.RandomState | None = Settings.seed
    tol: float | None = None
    tolerance: float | None = None
    rcond: float | None = None
    max_iter: int | None = None
    time_limit: float | None = None
    verbose: bool = Settings.progress

    def optimality_problems(self, X: Any, y: Any) -> Iterator[tuple[Network, Problem]]:
        """For `check_optimality`: each output's network, and the problem that it should solve."""
        return self._fitted.problems(*checked_rows(self, X, y, reset=False), Precision.of(X))

    @property
    def trace_(self) -> Any:
        return self._of_each_output("trace")


@dataclass(eq=False, repr=False, kw_only=True)
class _PlainClassifier(Classifier, _Plain):
    multiclass: str = Settings.multiclass


@documented(_ATTRIBUTES)
class UniformRegressor(Regressor, _Plain):
    """Minimax regression: minimise `max_i |f(x_i) − y_i|`, for each output separately.

    Without a hidden layer `f(x) = σ(w·x + b)`, and the fit is a proven global optimum.
    """

    _kind = "uniform"


@documented(_ATTRIBUTES)
class UniformClassifier(_PlainClassifier):
    """Classify by the minimax fit of two target values, for each pair of classes.

    Classes that the model cannot separate make it collapse: see `collapsed_`.
    """

    _kind = "uniform"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # One row on the wrong side is enough to make the optimum a constant.
        tags.classifier_tags.poor_score = True
        return tags


@documented(_ATTRIBUTES)
class ManhattanRegressor(Regressor, _Plain):
    """Least absolute deviations: minimise `Σ_i |f(x_i) − y_i|`, for each output separately.

    With the identity and no hidden layer, the fit is a proven global optimum.
    """

    _kind = "manhattan"


@documented(_ATTRIBUTES)
class ManhattanClassifier(_PlainClassifier):
    """Classify by the least-absolute-deviation fit of two target values, for each pair of classes.

    A class that is rare or overlaps another can make it collapse: see `collapsed_`.
    """

    _kind = "manhattan"
