"""What multipliers prove about the data as given, with all rounding allowed for.

The solvers find `u` with `Aᵀu = 0` for a computed basis `A`, which spans `[1, X]` only up to
rounding. So the proof is made again on `X` itself. For our weights `θ` and any others `θ + T Δc`,

    Σ u_i r_i(θ + T Δc) = Σ u_i r_i(θ) + (Tᵀ [1, X]ᵀ u) · Δc.

The first term is computed, the second is bounded by Cauchy-Schwarz, and by Hölder's inequality
the left side is at most the loss of those other weights.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.linear.basis import Basis
from nonsmooth.solvers.linear.dense import norm

PRECISIONS: tuple[Any, ...] = (np.float64, np.longdouble)
_NEGLIGIBLE_SHARE = 1e-11
SUMMATION_ROUNDINGS = 48
"""More than any term passes through in NumPy's pairwise sum of a billion."""


@dataclass(frozen=True)
class DualValue:
    """`Σ u_i r_i` is within `error` of `value`, for all weights that could be better than ours."""

    value: float
    error: float


def combine_rows(basis: Basis, X: Floats, multipliers: Floats) -> Floats:
    """`Σ u_i a_i = Tᵀ [1, X]ᵀ u`, from the rows as given. They need not be those of `basis`."""
    total = multipliers.sum()
    centred = (multipliers @ X - total * basis.mean).astype(np.float64)
    return basis.pull_back(centred) + float(total) * basis.level


def negligible_error(loss: float, tolerance: float) -> float:
    """An error in the bound that is not worth extended precision."""
    return tolerance / 100 + _NEGLIGIBLE_SHARE * loss


def dual_value(
    problem: Problem,
    basis: Basis,
    weights: Floats,
    bias: float,
    multipliers: Floats,
    *,
    distance: float,
    negligible: float,
    residuals: Floats | None = None,
) -> DualValue:
    """For `r = X w + b − y`. Better weights lie within `‖Δc‖ ≤ distance` of these.

    Extended precision is used where double precision leaves more than a `negligible` error.
    """
    X, y = problem.X, problem.y
    sizes = np.abs(multipliers)
    if len(X) <= len(weights) + 2:
        magnitude = sizes @ np.abs(X)
    else:  # Cauchy-Schwarz spares a pass over X: Σ_i |u_i x_ij| ≤ ‖u‖ ‖x_j‖.
        magnitude = norm(multipliers) * np.sqrt(len(X)) * basis.magnitude
    size = magnitude @ np.abs(weights) + sizes.sum() * abs(bias) + sizes @ np.abs(y)
    for precision in PRECISIONS:
        rows, u = X.astype(precision, copy=False), multipliers.astype(precision, copy=False)
        if residuals is None or precision is np.longdouble:
            residuals = rows @ weights + bias - y
        # A sum of n terms errs by at most n · ε/2 times the sum of their sizes.
        terms = u * residuals
        roundings = (len(weights) + 2) * size + SUMMATION_ROUNDINGS * np.abs(terms).sum()
        value = float(terms.sum())
        error = float(roundings * np.finfo(precision).eps / 2)
        error += norm(combine_rows(basis, rows, u)) * distance
        if error <= negligible:
            break
    return DualValue(value, error + float(np.spacing(abs(value))))
