"""The coordinates in which the regularised model measures its weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.matrices import column_moments
from nonsmooth.core.precision import EXACT
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InputError
from nonsmooth.solvers.linalg.basis import MAX_ROWS, row_span
from nonsmooth.solvers.linalg.dense import EPS
from nonsmooth.solvers.linalg.rank import Cutoff, explains_targets

CONSTANT_COLUMN = 64 * EPS
"""A column that varies by less than this share of its size holds only rounding."""
FAINT = 1e-3
"""Of a standardised column. The penalty would keep any fit from using a weaker direction."""


@dataclass(frozen=True, eq=False)
class Coordinates:
    Z: Floats
    """The rows, at a mean squared distance of 1 from their mean."""
    to_inputs: Callable[[Floats], Floats]
    """Weights on `Z` as weights on `X`, up to a constant in the scores."""
    n_dropped: int = 0


def sparse_coordinates(problem: Problem) -> Coordinates:
    """The scaled columns, which stay sparse; if there are more than rows, the rows' own span.

    Columns that are over half full have no zeros worth keeping, and are the only ones that can
    have a large offset. They get `principal_coordinates`, as in a dense array. The free intercept
    makes it needless to centre the others.
    """
    from scipy.sparse import csr_array, diags_array, hstack

    if problem.rcond is not None:
        raise InputError("rcond cannot be combined with a sparse X in this model. Remove it.")
    X, n_rows = csr_array(problem.X), len(problem.y)
    means, deviations = column_moments(X)
    used = np.flatnonzero(deviations > CONSTANT_COLUMN * np.abs(means))
    if min(n_rows, len(used)) > MAX_ROWS:
        raise InputError(
            f"A sparse X of {n_rows:,} rows and {len(used):,} used columns is past the regularised "
            f"model's limit: one of them must be at most {MAX_ROWS:,}. Select fewer columns."
        )
    if not len(used):
        return Coordinates(np.zeros((n_rows, 0)), lambda _: np.zeros(X.shape[1]))
    is_full = np.bincount(X.indices, minlength=X.shape[1])[used] > n_rows / 2
    full, thin = used[is_full], used[~is_full]
    block = principal_coordinates(replace(problem, X=X[:, full].toarray(), precision=EXACT))
    share, scales = np.sqrt(len(full) / len(used)), 1 / (deviations[thin] * np.sqrt(len(used)))
    Z: Any = hstack([X[:, thin] @ diags_array(scales), csr_array(share * block.Z)], format="csr")

    def to_inputs(weights: Floats) -> Floats:
        inputs = np.zeros(X.shape[1])
        inputs[thin] = weights[: len(thin)] * scales
        inputs[full] = block.to_inputs(share * weights[len(thin) :])
        return inputs

    if Z.shape[1] < n_rows:
        return Coordinates(Z, to_inputs, block.n_dropped)
    rotated, to_columns = row_span(Z, centre=True)
    return Coordinates(rotated, lambda weights: to_inputs(to_columns(weights)), block.n_dropped)


def principal_coordinates(problem: Problem) -> Coordinates:
    """A rotation of the standardised columns, without the directions that are rounding noise.

    Unlike the exact solvers' orthonormal basis, it keeps the size of each direction, which is
    what the penalty acts on. A faint direction on which the targets clearly depend, such as the
    difference of two timestamps, counts as a column of its own.
    """
    X, cutoff = problem.X, Cutoff(problem)
    low, high = X.min(axis=0), X.max(axis=0)
    varies = high - low > CONSTANT_COLUMN * np.maximum(-low, high)
    if not varies.any():
        return Coordinates(np.zeros((len(X), 0)), lambda _: np.zeros(X.shape[1]))
    # Dividing by the range first keeps the squares from overflowing.
    span = np.where(varies, high - low, np.inf)
    scaled = (X - low) / span
    scaled -= scaled.mean(axis=0)
    lengths = np.where(varies, np.sqrt(np.einsum("ij,ij->j", scaled, scaled)), 1.0)
    scaled /= lengths
    left, singular, right = np.linalg.svd(scaled, full_matrices=False)
    left, singular, right = left[:, : len(X) - 1], singular[: len(X) - 1], right[: len(X) - 1]

    deviation = span * lengths / np.sqrt(len(X))
    levels = cutoff.levels(np.where(varies, deviation, 1.0), X.mean(axis=0), float(singular[0]))
    # The level of a direction v is ‖level ∘ v‖, in standard deviations.
    real, usable, kept = (
        singular > np.sqrt(right**2 @ np.where(varies, level / deviation, cutoff.rcond) ** 2)
        for level in (levels.exact, levels.unusable, levels.noise)
    )
    faint = (usable if cutoff.automatic else kept) & (singular < FAINT)
    sizes = singular.copy()
    if faint.any():
        strong, residuals = left[:, singular >= FAINT], problem.y - problem.y.mean()
        residuals -= strong @ (residuals @ strong)
        freedom = len(X) - strong.shape[1] - 1
        faint[faint] = explains_targets(residuals @ left[:, faint], residuals, problem.y, freedom)
        kept |= faint
        sizes[faint] = 1.0
    sizes = sizes[kept] * np.sqrt(len(X) / varies.sum())
    axes = right[kept] * (sizes / singular[kept])[:, None] / (span * lengths)
    n_dropped = int(np.count_nonzero(real & ~kept))
    return Coordinates(left[:, kept] * sizes, lambda weights: weights @ axes, n_dropped)
