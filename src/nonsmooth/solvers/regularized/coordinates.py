"""The coordinates in which the regularised model measures its weights."""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.linear.dense import EPS
from nonsmooth.solvers.linear.rank import Cutoff, explains_targets

CONSTANT_COLUMN = 64 * EPS
"""A column that varies by less than this share of its size holds only rounding."""
FAINT = 1e-3
"""Of a standardised column. The penalty would keep any fit from using a weaker direction."""


def principal_coordinates(problem: Problem) -> tuple[Floats, Floats, int]:
    """`Z`, `axes` with `Z = (X − mean) axesᵀ`, and the number of weak directions left out.

    `Z` is a rotation of the standardised columns, and its rows have mean squared length 1. Unlike
    the exact solvers' orthonormal basis, it keeps the size of each direction, which is what the
    penalty acts on. A faint direction on which the targets clearly depend, such as the difference
    of two timestamps, counts as a column of its own.
    """
    X, cutoff = problem.X, Cutoff(problem)
    low, high = X.min(axis=0), X.max(axis=0)
    varies = high - low > CONSTANT_COLUMN * np.maximum(-low, high)
    if not varies.any():
        return np.zeros((len(X), 0)), np.zeros((0, X.shape[1])), 0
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
    return left[:, kept] * sizes, axes, int(np.count_nonzero(real & ~kept))
