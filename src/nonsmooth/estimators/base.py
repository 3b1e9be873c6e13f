"""What all estimators share: fitting through the model layer, and reading the fit."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.core.network import Network
from nonsmooth.estimators.checks import (
    check_parameters,
    checked_inputs,
    checked_rows,
    rcond_of_rounding,
)
from nonsmooth.models.fitting import fit_classifier, fit_regressor
from nonsmooth.models.model import Model
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import save_model

_WHY_STOPPED = {
    "max_iter": "reached max_iter; raise it to go on",
    "time_limit": "reached time_limit; raise it to go on",
    "stalled": "stalled before it could confirm its optimum, or its tie-break among optima",
}


class CollapseWarning(UserWarning):
    """A classifier's fit is no better than a constant."""


class Estimator(BaseEstimator, ABC):  # type: ignore[misc]
    """The fitted attributes are views of `model_`, so that none outlives a refit."""

    model_: Model

    @abstractmethod
    def _settings(self) -> Settings: ...

    @abstractmethod
    def _fit(self, X: Floats, y: Labels, settings: Settings) -> Model: ...

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the rows of `X` to `y`, and return the estimator."""
        # A failed refit must not leave the old weights beside the new columns.
        self.__dict__.pop("model_", None)
        check_parameters(self)
        inputs, y = checked_rows(self, X, y, reset=True)
        settings = self._settings()
        if settings.rcond is None and (rcond := rcond_of_rounding(X, inputs)):
            settings = replace(settings, rcond=rcond)
        model = self.model_ = self._fit(inputs, y, settings)
        if model.status != "converged":
            warnings.warn(
                f"{type(self).__name__} {_WHY_STOPPED[model.status]}. It keeps the best weights "
                f"so far: their loss is {model.loss:.9g}, and the proven lower bound is "
                f"{model.lower_bound:.9g}.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def save(self, path: str | Path) -> None:
        """Write the fitted model as JSON, for `nonsmooth.models.store.load_model`."""
        names = getattr(self, "feature_names_in_", None)
        inputs = {"feature_names": None if names is None else names.tolist()}
        save_model(replace(self._fitted, inputs=inputs), path)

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
        if self.networks_[0].outer is not None:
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

    @property
    def multipliers_(self) -> Floats:
        return np.asarray(self._of_each_output("multipliers"))

    @property
    def support_(self) -> Ints:
        return np.unique(np.concatenate([solution.support for solution in self._fitted.solutions]))

    @property
    def n_iter_(self) -> int:
        return sum(solution.n_iter for solution in self._fitted.solutions)

    @property
    def rank_(self) -> int | None:
        return self._fitted.solutions[0].rank


class Regressor(MultiOutputMixin, RegressorMixin, Estimator):  # type: ignore[misc]
    def _fit(self, X: Floats, y: Labels, settings: Settings) -> Model:
        self._flat_targets = y.ndim == 1
        return fit_regressor(X, y, settings)

    def predict(self, X: Any) -> Floats:
        """One value for each row, or one row of values if `y` had columns."""
        outputs = self._fitted.outputs(checked_inputs(self, X))
        return outputs[:, 0] if self._flat_targets else outputs

    @property
    def coef_(self) -> Floats:
        weights = super().coef_
        return weights[0] if self._flat_targets else weights

    @property
    def intercept_(self) -> Any:
        biases = super().intercept_
        return float(biases[0]) if self._flat_targets else biases


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    _collapse_remedy: str

    def _fit(self, X: Floats, y: Labels, settings: Settings) -> Model:
        model = fit_classifier(X, y, settings)
        assert model.coding is not None
        if any(model.collapsed):
            classes = model.coding.classes
            effect = (
                "it predicts the most frequent class"
                if all(model.collapsed)
                else f"it predicts {classes[list(model.collapsed)].tolist()} only for rows that "
                "no other class claims, and then the most frequent of them"
            )
            warnings.warn(
                f"{type(self).__name__} collapsed to a constant, so {effect}. "
                f"{self._collapse_remedy}",
                CollapseWarning,
                stacklevel=3,
            )
        return model

    def decision_function(self, X: Any) -> Floats:
        """Each output less the threshold, half-way between the two class targets.

        With two classes there is one value for each row, positive for `classes_[1]`. With more
        there is a column for each class, and the largest wins.
        """
        margins = self._fitted.margins(checked_inputs(self, X))
        return margins[:, 0] if margins.shape[1] == 1 else margins

    def predict(self, X: Any) -> Labels:
        """The class of each row."""
        return self._fitted.predict(checked_inputs(self, X))

    @property
    def classes_(self) -> Labels:
        coding = self._fitted.coding
        assert coding is not None
        return coding.classes

    @property
    def collapsed_(self) -> bool:
        return any(self._fitted.collapsed)
