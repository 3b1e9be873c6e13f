"""Checks of what users hand to an estimator: its parameters, and arrays.

scikit-learn's own checks cost as much as a small fit, so plain NumPy arrays skip them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.classes import are_measurements
from nonsmooth.core.matrices import finite
from nonsmooth.errors import InputError
from nonsmooth.models.settings import Settings, checked_settings

SETTING_OF_PARAMETER = {"random_state": "seed", "verbose": "progress"}
"""The model setting behind each parameter for which scikit-learn has a name of its own."""
_PARAMETER_OF_SETTING = {setting: name for name, setting in SETTING_OF_PARAMETER.items()}
_AS_FLOATS = {"dtype": np.float64, "ensure_all_finite": False, "accept_sparse": "csr"}
"""Options of scikit-learn's conversion. `finite` checks for NaN instead, as it names the row."""


@lru_cache
def _defaults(estimator_type: Any) -> list[tuple[str, Any]]:
    return [(each.name, each.default) for each in fields(estimator_type)]


def settings_of(estimator: Any, kind: str) -> Settings:
    """Turn an estimator's parameters, which are its dataclass fields, into checked `Settings`.

    A parameter that has its default counts as not given, and so is never refused.
    """
    given = {"kind": kind}
    for name, default in _defaults(estimator.__class__):
        value = getattr(estimator, name)
        if value is default or (isinstance(value, str | Integral) and value == default):
            continue
        if name == "random_state" and isinstance(value, np.random.RandomState | None):
            value = check_random_state(value).randint(2**31)
        elif name == "verbose":
            value = bool(value)
        elif name == "time_limit" and value == np.inf:
            continue
        given[SETTING_OF_PARAMETER.get(name, name)] = value
    return checked_settings(
        given,
        classifier=isinstance(estimator, ClassifierMixin),
        spell=lambda name: _PARAMETER_OF_SETTING.get(name, name),
    )


def checked_inputs(estimator: BaseEstimator, X: Any) -> Floats:
    """Convert new rows for a fitted estimator to floats. Its model checks that they are finite."""
    named = hasattr(estimator, "feature_names_in_")
    if _ready(X, 2) and not named and X.shape[1] == estimator.n_features_in_:
        return np.asarray(X)
    with _as_input_error():
        X = _in_order(estimator, X)
        rows: Floats = validate_data(
            estimator, X, reset=False, skip_check_array=_ready(X, 2), **_AS_FLOATS
        )
    return rows


def _in_order(estimator: BaseEstimator, X: Any) -> Any:
    """Match a data frame's columns to those of the fit, where scikit-learn will not.

    It compares only names that are text, and not numbers such as years or wavelengths.
    """
    return X if hasattr(estimator, "feature_names_in_") else estimator.model_.in_order(X)


def checked_rows(estimator: BaseEstimator, X: Any, y: Any, *, reset: bool) -> tuple[Floats, Labels]:
    """Check and convert inputs with their targets or labels.

    `reset` is true in a fit, and records the columns in the estimator, as in scikit-learn.
    """
    numeric = isinstance(estimator, RegressorMixin)
    plain_labels = not numeric and _plain_labels(y)
    ready = _ready(X, 2) and (plain_labels or _ready(y, 1)) and len(X) == len(y)
    with _as_input_error():
        if not (numeric or plain_labels):
            _refuse_mixed_labels(y)
        if not reset:
            X = _in_order(estimator, X)
        if ready and reset and not hasattr(estimator, "feature_names_in_"):
            estimator.n_features_in_ = X.shape[1]
        else:
            X, y = validate_data(estimator, X, y, reset=reset, multi_output=numeric, **_AS_FLOATS)
        if hasattr(y, "toarray"):
            raise ValueError("y is sparse. Pass y.toarray().")
        if numeric or (ready and not plain_labels):
            y = finite(np.asarray(y, dtype=np.float64), "y")
        if not (numeric or plain_labels):
            check_classification_targets(y)
        if reset and not numeric and are_measurements(y):
            raise InputError(
                f"y has {len(np.unique(y)):,} different numbers in {len(y):,} rows, like a "
                "measurement. Use a regressor or, if these are classes, pass them as text: "
                "y.astype(str)."
            )
    return finite(X, "X"), y


def _ready(values: Any, ndim: int) -> bool:
    """Whether `values` is already an array of doubles with `ndim` axes, and needs no conversion."""
    return (
        type(values) is np.ndarray
        and (values.dtype, values.ndim) == (np.float64, ndim)
        and values.size > 0
    )


def _plain_labels(y: Any) -> bool:
    """Whether `y` is a vector of text or whole numbers, which scikit-learn would take as it is."""
    if type(y) is not np.ndarray or y.ndim != 1:
        return False
    if y.dtype == np.float64:
        return bool(((y == np.rint(y)) & (np.abs(y) < 2**53)).all())
    return y.dtype.kind in "biuU"


def _refuse_mixed_labels(y: Any) -> None:
    """Refuse labels of which only some are text. NumPy would make a class "nan" of a NaN."""
    if np.asarray(y).dtype.kind not in "OU":
        return
    labels = np.asarray(y, dtype=object).ravel()
    text = np.array([isinstance(label, str) for label in labels])
    if text.any() and not text.all():
        row = text.argmin()
        raise InputError(
            f"y[{row}] is {labels[row]!r}, but other labels are text. Drop the row, or give it a "
            "text label."
        )


@contextmanager
def _as_input_error() -> Iterator[None]:
    """Raise scikit-learn's and NumPy's complaints about the arrays as `InputError`."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
    except np.exceptions.DTypePromotionError:
        raise InputError(
            "X has a column of dates or durations. Convert it to numbers, or drop it."
        ) from None
