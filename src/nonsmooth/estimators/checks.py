"""Checks of the arrays that users hand to an estimator."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from nonsmooth.arrays import Floats, Labels
from nonsmooth.errors import InputError

_AS_FLOATS = {"dtype": np.float64, "ensure_all_finite": False}

_LARGEST_OFFSET = 1e3
"""In standard deviations. One column far from zero must not cost the others their rank."""


def checked_inputs(estimator: BaseEstimator, X: Any) -> Floats:
    """New rows for a fitted estimator, as finite floats. Copies only to convert."""
    with _as_input_error():
        X = validate_data(estimator, X, reset=False, skip_check_array=_ready(X, 2), **_AS_FLOATS)
    return _finite(X, "X")


def checked_rows(estimator: BaseEstimator, X: Any, y: Any, *, reset: bool) -> tuple[Floats, Labels]:
    """Inputs with their targets or labels. `reset` records the columns in the estimator."""
    numeric = isinstance(estimator, RegressorMixin)
    ready = _ready(X, 2) and _ready(y, 1) and len(X) == len(y)
    with _as_input_error():
        if not numeric:
            _refuse_mixed_labels(y)
        if ready and reset and not hasattr(estimator, "feature_names_in_"):
            estimator.n_features_in_ = X.shape[1]
        else:
            X, y = validate_data(estimator, X, y, reset=reset, multi_output=numeric, **_AS_FLOATS)
        if numeric or ready:
            y = _finite(np.asarray(y, dtype=np.float64), "y")
        if not numeric:
            check_classification_targets(y)
    return _finite(X, "X"), y


def rcond_of_rounding(given: Any, X: Floats) -> float | None:
    """For inputs in single precision, the `rcond` that drops the directions of their rounding."""
    types = [given.dtype] if isinstance(given, np.ndarray) else getattr(given, "dtypes", ())
    if not any(str(dtype).lower() == "float32" for dtype in types):
        return None
    # Rounding follows a column's size, and the rank is decided relative to its spread.
    deviation = X.std(axis=0)
    ratios = np.abs(X.mean(axis=0))[deviation > 0] / deviation[deviation > 0]
    return float(np.finfo(np.float32).eps * min(1 + ratios.max(initial=0.0), _LARGEST_OFFSET))


def _ready(values: Any, ndim: int) -> bool:
    """Whether to skip scikit-learn's conversion, a noticeable part of a small fit."""
    return (
        type(values) is np.ndarray
        and (values.dtype, values.ndim) == (np.float64, ndim)
        and values.size > 0
    )


def _refuse_mixed_labels(y: Any) -> None:
    """Conversion would turn a NaN among text labels into a class called "nan"."""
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
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
    except np.exceptions.DTypePromotionError:
        raise InputError(
            "X has a column of dates or durations. Convert it to numbers, or drop it."
        ) from None


def _finite(values: Floats, name: str) -> Floats:
    finite = np.isfinite(values)
    if finite.all():
        return values
    where = np.unravel_index(finite.argmin(), finite.shape)
    what = "NaN" if np.isnan(values[where]) else "infinity"
    raise InputError(
        f"{name} contains {what}, first at {name}[{', '.join(map(str, where))}]. "
        "Drop such rows, or fill the values in."
    )
