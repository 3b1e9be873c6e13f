"""What all scikit-learn estimators share: running a fit, and the fitted attributes.

The fitting itself is done by `nonsmooth.models`, which the command line uses too. An estimator is a
dataclass, whose fields are its parameters. `fit` turns them into `Settings` and keeps the resulting
`Model` as `model_`; every other fitted attribute is read from that. A model has a `Solution` for
each *output*: each column of `y`, or each pair of classes, or each class.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.core.activations import Activation
from nonsmooth.core.network import Network
from nonsmooth.core.precision import Precision, dropped_message
from nonsmooth.core.problem import Problem
from nonsmooth.estimators.checks import checked_rows, settings_of
from nonsmooth.models.class_coding import ALL_ROWS, Rows
from nonsmooth.models.model import Model, column_names
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import save_model

_CHOOSE_SOLVER = ("activation", "hidden_units", "tie_break")
"""The parameters that decide the solver, and so whether sparse inputs are taken."""
_WHY_STOPPED = {
    "max_iter": "reached max_iter; raise it to go on",
    "time_limit": "reached time_limit; raise it to go on",
    "stalled": "stalled before it could confirm its optimum, or its tie-break among optima",
}


class CollapseWarning(UserWarning):
    """An output of a classifier is no better than a constant.

    Examples
    --------
    No line separates these classes.

    >>> import warnings
    >>> from nonsmooth import UniformClassifier
    >>> with warnings.catch_warnings(action="error", category=CollapseWarning):
    ...     UniformClassifier().fit([[0], [1], [2]], ["a", "b", "a"])
    Traceback (most recent call last):
    nonsmooth.estimators.base.CollapseWarning: ...
    """


class DroppedDirectionWarning(UserWarning):
    """A fit left out a direction of the inputs as rounding noise, so it proves no lower bound.

    Examples
    --------
    High powers of `x` are nearly dependent. A basis of Chebyshev polynomials would not be.

    >>> import warnings
    >>> import numpy as np
    >>> from nonsmooth import UniformRegressor
    >>> x = np.linspace(0, 1, 200)
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     model = UniformRegressor().fit(x[:, None] ** np.arange(1, 30), np.sqrt(x))
    >>> DroppedDirectionWarning in [each.category for each in caught], model.lower_bound_
    (True, 0.0)
    """


class Estimator(BaseEstimator, ABC):  # type: ignore[misc]
    """The base of all estimators. Fitted attributes read `model_`, so none outlives a refit."""

    _kind: ClassVar[str]
    """The kind of model that a subclass fits, such as "uniform"."""
    model_: Model

    @abstractmethod
    def _fit_model(
        self, X: Floats, y: Labels, settings: Settings, precision: Precision, weights: Any
    ) -> Model: ...

    def _fit(self, X: Any, y: Any, weights: Any, **options: Any) -> Self:
        """Check the arguments, fit, and warn of a poor result. `weights` are those of the rows."""
        # A failed refit must not leave the old weights beside the new columns.
        self.__dict__.pop("model_", None)
        settings = settings_of(self, self._kind)
        inputs, y = checked_rows(self, X, y, reset=True)
        self._n_rows = len(y)
        # `inputs` are doubles by now. Only the user's `X` shows if they were, say, float32, whose
        # rounding noise the fit must not take for information.
        model = self._fit_model(inputs, y, settings, Precision.of(X), weights, **options)
        # A frame made from an array has no names of its own, only 0, 1, 2, …
        if (names := column_names(X)) and names != [str(at) for at in range(len(names))]:
            model = replace(model, inputs={"feature_names": names})
        self.model_ = model
        if model.status != "converged":
            warnings.warn(
                f"{type(self).__name__} {_WHY_STOPPED[model.status]}. It keeps the best weights "
                f"so far: their loss is {model.loss:.9g}, and the proven lower bound is "
                f"{model.lower_bound:.9g}.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if model.n_dropped:
            warnings.warn(dropped_message(model.n_dropped), DroppedDirectionWarning, stacklevel=3)
        return self

    def save(self, path: str | Path) -> None:
        """Write the fitted model as JSON, for `load_model` and `nonsmooth predict`.

        Parameters
        ----------
        path : str or Path
            The file to write, whole or not at all. One that exists is replaced.
        """
        model = self._fitted
        # A saved estimator always has the key "feature_names"; null says that `X` had no names.
        save_model(replace(model, inputs={"feature_names": None, **model.inputs}), path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Bad parameters are for `fit` to report.
        with suppress(TypeError, ValueError):
            shape = {name: getattr(self, name) for name in _CHOOSE_SOLVER if hasattr(self, name)}
            classifier = isinstance(self, ClassifierMixin)
            solver = Settings(self._kind, **shape).solver(classifier=classifier)
            tags.input_tags.sparse = solver.heeds("sparse")
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    @property
    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)  # For its error; asking it every time is slow.
        return self.model_

    def _of_each_output(self, field: str) -> Any:
        """A field of the solution; with several outputs, a list of them."""
        values = [getattr(solution, field) for solution in self._fitted.solutions]
        return values if len(values) > 1 else values[0]

    def _linear_networks(self) -> list[Network]:
        """Each output's network, if it has no hidden layer and so has coefficients."""
        if self.networks_[0].hidden_units:
            raise AttributeError(
                "A model with a hidden layer has no coef_ or intercept_. Use networks_."
            )
        return self.networks_

    @property
    def networks_(self) -> list[Network]:
        return [solution.network for solution in self._fitted.solutions]

    @property
    def coef_(self) -> Floats:
        return np.vstack([network.weights for network in self._linear_networks()])

    @property
    def intercept_(self) -> Any:
        return np.concatenate([network.biases for network in self._linear_networks()])

    @property
    def loss_(self) -> float:
        return self._fitted.loss

    @property
    def lower_bound_(self) -> float:
        return self._fitted.lower_bound

    def _multipliers(self) -> Iterator[tuple[Rows, Floats]]:
        """Each output's training rows, and their multipliers."""
        return ((ALL_ROWS, solution.multipliers) for solution in self._fitted.solutions)

    @property
    def multipliers_(self) -> Floats:
        """Each training row's Lagrange multiplier in each output; 0 if the row does not bind."""
        table = np.zeros((len(self._fitted.solutions), self._n_rows))
        for line, (rows, multipliers) in zip(table, self._multipliers(), strict=True):
            line[rows] = multipliers
        return table if len(table) > 1 else table[0]

    @property
    def support_(self) -> Ints:
        """The training rows that have a nonzero multiplier in any output."""
        outputs = self._multipliers()
        supported = np.zeros(self._n_rows, dtype=bool)
        for rows, multipliers in outputs:
            supported[rows] |= multipliers != 0
        return np.flatnonzero(supported)

    @property
    def n_iter_(self) -> int:
        return sum(solution.n_iter for solution in self._fitted.solutions)

    @property
    def n_dropped_(self) -> int:
        """How many weak directions of the inputs were left out as rounding noise."""
        return self._fitted.n_dropped

    @property
    def rank_(self) -> int | None:
        """The numerical rank of the centred inputs; None if the solver does not compute one."""
        ranks = [solution.rank for solution in self._fitted.solutions]
        return max((rank for rank in ranks if rank is not None), default=None)


@dataclass(eq=False, repr=False)
class LossMinimizer(Estimator):
    """An estimator that minimises the uniform or the Manhattan loss.

    So `check_optimality` can test its weights against that loss's optimality conditions. The public
    subclasses document the parameters.
    """

    activation: str | Activation | None = None
    _: KW_ONLY
    slope: float | None = None
    tie_break: str = Settings.tie_break
    hidden_units: int | Sequence[int] = 0
    weight_decay: float | None = None
    n_starts: int | None = None
    random_state: int | np.random.RandomState | None = Settings.seed
    tol: float | None = None
    """The accuracy to stop at, relative to the spread of the targets."""
    tolerance: float | None = None
    """In place of `tol`: the gap between loss and lower bound to stop at, in the loss's units."""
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
        return self._fitted.problems(inputs, y, Precision.of(self._fitted.in_order(X)), weights)

    @property
    def loss_name(self) -> str:
        """The loss that it minimises: "uniform" or "manhattan"."""
        return self._kind

    @property
    def weight_decay_(self) -> float | list[float]:
        """The strength of weight decay that each output was trained with."""
        used = [each.settings.get("weight_decay", 0.0) for each in self._fitted.solutions]
        return used if len(used) > 1 else used[0]

    @property
    def trace_(self) -> Any:
        """The lower and the upper bound on the loss at each step of an exact fit."""
        return self._of_each_output("trace")
