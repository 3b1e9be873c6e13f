"""Bounds and linear constraints on the weights of a network without hidden layers.

The weights are the coefficients `w` in `σ(w·x + b)`. Users give bounds and constraints in SciPy's
forms, which are checked here and turned into arrays.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.errors import InfeasibleError, InputError


@dataclass(frozen=True, eq=False)
class Limits:
    """A lower and an upper limit on each entry of a vector. An absent limit is infinite."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, bounds: Any, count: int, name: str = "bounds") -> Self:
        """Read the limits on `count` entries. Errors call them `name`.

        `bounds` is SciPy's `Bounds` or `LinearConstraint`, or a pair `(low, high)` of which each is
        a number, an array or None.
        """
        try:
            pair = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
            low, high = (
                np.broadcast_to(np.asarray(absent if side is None else side, dtype=float), count)
                for side, absent in zip(pair, (-np.inf, np.inf), strict=True)
            )
        except (TypeError, ValueError):
            raise InputError(
                f"{name} must have a lower and an upper limit, each one number or {count} numbers."
            ) from None
        if np.isnan(low).any() or np.isnan(high).any():
            raise InputError(f"{name} has a limit that is NaN. For no limit, use ±np.inf.")
        if (crossed := (low > high) | (low == np.inf) | (high == -np.inf)).any():
            at = int(crossed.argmax())
            raise InfeasibleError(
                f"{name} cannot be met: entry {at} must lie from {low[at]:g} to {high[at]:g}. "
                "Give the lower limit first."
            )
        return cls(low, high)


@dataclass(frozen=True, eq=False)
class Constraints:
    """The linear constraints `limits.low ≤ matrix @ (w, b) ≤ limits.high`."""

    matrix: Floats
    """Dense or a `csr_array`. Its last column is the intercept's, and is always there."""
    limits: Limits

    @classmethod
    def of(cls, constraints: Any, n_features: int, fit_intercept: bool) -> Self | None:
        """Stack SciPy's `LinearConstraint`, or a list of them. None if they constrain nothing."""
        from scipy import sparse

        listed = constraints if isinstance(constraints, list | tuple) else [constraints]
        widest = n_features + 1 if fit_intercept else n_features
        matrices, limits = [], []
        for number, each in enumerate(listed):
            name = f"constraints[{number}]" if listed is constraints else "constraints"
            if not all(hasattr(each, part) for part in ("A", "lb", "ub")):
                raise InputError(f"{name} must be a scipy.optimize.LinearConstraint.")
            matrix = sparse.csr_array(each.A, dtype=np.float64, copy=True)
            count, width = matrix.shape
            if not n_features <= width <= widest:
                more = ", and at most one more for the intercept" if fit_intercept else ""
                raise InputError(
                    f"{name} has {width} columns. Give one for each of X's {n_features}{more}."
                )
            if not np.isfinite(matrix.data).all():
                raise InputError(f"{name} has NaN or infinity in its matrix. Give finite numbers.")
            matrix.resize(count, n_features + 1)
            matrices.append(matrix)
            limits.append(Limits.of(each, count, name))
        if not sum(matrix.shape[0] for matrix in matrices):
            return None
        stacked = sparse.vstack(matrices, format="csr")
        low = np.concatenate([each.low for each in limits])
        high = np.concatenate([each.high for each in limits])
        dense = not any(sparse.issparse(each.A) for each in listed)
        return cls(stacked.toarray() if dense else stacked, Limits(low, high))
