"""Operations on a matrix of inputs that work alike on dense arrays and SciPy's sparse matrices."""

from typing import Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.errors import InputError


def finite(values: Any, name: str) -> Floats:
    """Return `values`, or refuse their first NaN or infinity in an error that calls them `name`.

    A sparse matrix comes back as a `csr_array` of doubles that stores each entry once.
    """
    if isinstance(values, np.ndarray):
        entries = checked = values
    else:
        from scipy.sparse import csr_array

        checked = csr_array(values, dtype=np.float64)
        if not checked.has_canonical_format:
            checked = checked.copy()
            checked.sum_duplicates()
        entries = checked.data
    usable = np.isfinite(entries)
    if usable.all():
        return checked
    first = where = np.unravel_index(usable.argmin(), usable.shape)
    if entries is not checked:
        where = tuple(axis[first] for axis in checked.tocoo().coords)  # type: ignore[attr-defined]
    what = "NaN" if np.isnan(entries[first]) else "infinity"
    raise InputError(
        f"{name} contains {what}, first at {name}[{', '.join(map(str, where))}]. "
        "Drop such rows, or fill the values in."
    )


def column_moments(X: Any) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, safe from overflow and from large offsets."""
    n_rows, width = X.shape
    if isinstance(X, np.ndarray):
        low, high = X.min(axis=0), X.max(axis=0)
        span = np.where(high > low, high - low, 1.0)
        scaled = (X - low) / span
        return low + span * scaled.mean(axis=0), span * scaled.std(axis=0)
    # Sparse: scale each column by its largest entry, and count the zeros that are not stored.
    columns, span = X.indices, np.full(width, np.finfo(float).tiny)
    np.maximum.at(span, columns, np.abs(X.data))
    entries = X.data / span[columns]
    means = np.bincount(columns, entries, width) / n_rows
    squares = np.bincount(columns, (entries - means[columns]) ** 2, width)
    absent = n_rows - np.bincount(columns, minlength=width)
    return span * means, span * np.sqrt((squares + absent * means**2) / n_rows)


def with_ones(X: Any) -> Any:
    """Append a column of ones, for the intercept."""
    ones = np.ones((X.shape[0], 1))
    if isinstance(X, np.ndarray):
        return np.concatenate([X, ones], axis=1)
    from scipy.sparse import csr_array, hstack

    return hstack([X, csr_array(ones)], format="csr")


def gram(X: Any, weights: Floats) -> Floats:
    """`Xᵀ diag(weights) X` as a dense array, for weights that are not negative.

    A dense `X` may be a stack of matrices; `weights` then has a row for each of them.
    """
    if isinstance(X, np.ndarray):
        scaled = X * np.sqrt(weights)[..., None]
        return np.asarray(scaled.mT @ scaled)
    return np.asarray((X.T @ (X * weights.reshape(-1, 1))).toarray())
