"""Rivals: scikit-learn or sktime estimators that the config names by their import path.

They are built, seeded and fitted here, so that they meet the same rows as the library's own models.
This module is apart from `training.py` because scikit-learn takes over a second to import.
"""

import logging
import sys
import warnings
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from nonsmooth.arrays import Floats, Labels
from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import Rival


def build_estimator(rival: Rival, seed: int, *, classifier: bool = True) -> Any:
    """An unfitted scikit-learn or sktime estimator, seeded unless `params` says how."""
    # A module beside the Snakefile can be named too.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    params = rival.arguments
    try:
        estimator = resolve_name(rival.path)(**params)
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(
            f"cannot build {rival.path}: {error}. Correct `import` or `params`, or install "
            "what it needs."
        ) from error
    wanted, other = ("classifier", RegressorMixin) if classifier else ("regressor", ClassifierMixin)
    usable = all(hasattr(estimator, method) for method in ("fit", "predict", "get_params"))
    if not usable or isinstance(estimator, other):
        raise InputError(f"{rival.path} is not a scikit-learn or sktime {wanted}. Name one.")
    if "random_state" in estimator.get_params() and "random_state" not in params:
        estimator.set_params(random_state=seed)
    if rival.standardize:
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        return make_pipeline(StandardScaler(), estimator)
    return estimator


def _weight_argument(estimator: Any) -> str:
    """The keyword by which its `fit` takes row weights. A pipeline's last step gets them."""
    if steps := getattr(estimator, "steps", None):
        return f"{steps[-1][0]}__{_weight_argument(steps[-1][1])}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(f"{type(estimator).__name__} takes no sample_weight. Remove `weighted`.")
    return "sample_weight"


def fit_estimator(estimator: Any, X: Floats, labels: Labels, weights: Floats | None = None) -> str:
    """Fit it, and return "warned" if it says that it has not converged."""
    arguments = {} if weights is None else {_weight_argument(estimator): weights.copy()}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        # Copies, because an estimator may work in place and the next seed needs these rows.
        estimator.fit(X.copy(), labels.copy(), **arguments)
    for warning in caught:
        logging.getLogger("nonsmooth").warning("%s", warning.message)
    warned = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    return "warned" if warned else "converged"
