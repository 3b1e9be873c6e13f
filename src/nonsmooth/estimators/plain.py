"""The estimators that minimise the uniform or the Manhattan loss and nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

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
    weight_decay_ : float
        The strength of the penalty that was used; it is not part of `loss_`.
    multipliers_, support_ : ndarray
        Each training row's multiplier, and the rows where it is not zero.
    bound_multipliers_, constraint_multipliers_ : ndarray
        Of a regressor's limits: positive at an upper one, and negative at a lower one.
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
    slope: float | None = None
    tie_break: str = Settings.tie_break
    hidden_units: int | Sequence[int] = 0
    weight_decay: float | None = None
    n_starts: int | None = None
    random_state: int | np.random.RandomState | None = Settings.seed
    tol: float | None = None
    tolerance: float | None = None
    rcond: float | None = None
    max_iter: int | None = None
    time_limit: float | None = None
    verbose: bool = Settings.progress

    def optimality_problems(
        self, X: Any, y: Any, weights: Any = None, constraints: Any = None
    ) -> Iterator[tuple[Network, Problem]]:
        """For `check_optimality`: each output's network, and the problem that it should solve."""
        self._fitted.require_weights(weights)
        inputs, y = checked_rows(self, X, y, reset=False)
        return self._fitted.problems(inputs, y, Precision.of(X), weights)

    @property
    def loss_name(self) -> str:
        return self._kind

    @property
    def weight_decay_(self) -> float | list[float]:
        used = [each.settings.get("weight_decay", 0.0) for each in self._fitted.solutions]
        return used if len(used) > 1 else used[0]

    @property
    def trace_(self) -> Any:
        return self._of_each_output("trace")


@dataclass(eq=False, repr=False, kw_only=True)
class _PlainClassifier(Classifier, _Plain):
    multiclass: str = Settings.multiclass
    targets: Sequence[float] | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class _PlainRegressor(Regressor, _Plain):
    fit_intercept: bool = Settings.fit_intercept
    bounds: Any = None
    constraints: Any = None


@documented(_ATTRIBUTES)
class UniformRegressor(_PlainRegressor):
    """Minimax regression: minimise `max_i e_i |f(x_i) − y_i|`, for each output separately.

    Without a hidden layer `f(x) = σ(w·x + b)`, and the fit is a proven global optimum.
    """

    _kind = "uniform"

    def fit(self, X: Any, y: Any, error_weight: Any = None) -> Self:
        """Fit the rows of `X` to `y`, and return the estimator.

        `error_weight` holds `e_i` for each row, or for each entry of `y`: `1 / abs(y)` makes the
        errors relative, and 0 leaves a row out.
        """
        return self._fit(X, y, error_weight)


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
@dataclass(eq=False, repr=False, kw_only=True)
class ManhattanRegressor(_PlainRegressor):
    """Least absolute deviations and quantile regression, for each output separately.

    It minimises `2 Σ_i s_i ρ(y_i − f(x_i)) + 2 alpha (Σ_i s_i) ‖coef‖₁`, with the pinball loss `ρ`
    of the quantile; by default that is `Σ_i |f(x_i) − y_i|`. With the identity and no hidden
    layer, the fit is a proven global optimum, and an optimum of scikit-learn's `QuantileRegressor`.
    """

    _kind = "manhattan"

    quantile: float = Settings.quantile
    alpha: float = Settings.alpha

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the rows of `X` to `y`, and return the estimator.

        `sample_weight` holds `s_i`: a row of weight 2 counts like two rows.
        """
        return self._fit(X, y, sample_weight)


@documented(_ATTRIBUTES)
class ManhattanClassifier(_PlainClassifier):
    """Classify by the least-absolute-deviation fit of two target values, for each pair of classes.

    A class that is rare or overlaps another can make it collapse: see `collapsed_`.
    """

    _kind = "manhattan"
