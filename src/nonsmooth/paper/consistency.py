"""Could a published number be one more of our runs? Three p-values, by what was published.

A run is a 2 × 2 confusion matrix, and `runs` is an array of them.
"""

import numpy as np

from nonsmooth.arrays import Floats

LEVEL = 0.05
"""A number is consistent with our runs if its p-value is at least this."""
NEIGHBOURS = 5
RESAMPLED_MEANS = 2000
RESAMPLING_SEED = 0


def correct_counts(runs: Floats) -> Floats:
    """The diagonals. The class sizes are fixed, so they determine the matrices."""
    return np.diagonal(runs, axis1=-2, axis2=-1)


def accuracies(runs: Floats) -> Floats:
    """In percent."""
    percentages: Floats = 100 * correct_counts(runs).sum(axis=-1) / runs.sum(axis=(-2, -1))
    return percentages


def rows_apart(first: Floats, second: Floats) -> Floats:
    """How many test rows must change their prediction to turn one matrix into the other."""
    distances: Floats = np.abs(correct_counts(first) - correct_counts(second)).sum(axis=-1)
    return distances


def isolation_p_values(runs: Floats) -> Floats:
    """For each run, the share of all runs that lie at least as far from their nearest others.

    This is a conformal p-value: for exchangeable runs, `P(p ≤ α) ≤ α` whatever their distribution.
    """
    distances = np.sort(rows_apart(runs[:, None], runs[None]), axis=1)
    isolation = distances[:, 1 : NEIGHBOURS + 1].mean(axis=1)
    shares: Floats = (isolation[None] >= isolation[:, None]).mean(axis=1)
    return shares


def matrix_p_value(runs: Floats, matrix: Floats) -> float:
    return float(isolation_p_values(np.concatenate([runs, [matrix]]))[-1])


def accuracy_p_value(runs: Floats, accuracy: float, decimals: int) -> float:
    """`min(1, 2 (1 + k) / (N + 1))`, with `k` runs in the thinner tail, at the given precision."""
    ours, theirs = (np.rint(10**decimals * np.asarray(x)) for x in (accuracies(runs), accuracy))
    tail = min(int((ours <= theirs).sum()), int((ours >= theirs).sum()))
    return min(1.0, 2 * (1 + tail) / (len(runs) + 1))


def resampled_means(runs: Floats, size: int) -> Floats:
    """Means of `size` runs, drawn with replacement; the runs themselves for a size of one."""
    if size == 1:
        return runs
    chosen = np.random.default_rng(RESAMPLING_SEED).integers(
        len(runs), size=(RESAMPLED_MEANS, size)
    )
    means: Floats = runs[chosen].mean(axis=1)
    return means
