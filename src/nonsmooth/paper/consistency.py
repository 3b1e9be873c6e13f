"""Testing whether a published number could be one more of our runs.

A *run* is one training of a method, kept as the 2 × 2 confusion matrix of its test rows; `runs` is
an array of them. The paper prints one of three things, each with its own p-value: the confusion
matrix of a single run, the accuracy of a single run, or the mean accuracy of ten runs on random
training sets. A published matrix is never a mean.

Each test ranks the published number among ours, and so assumes nothing about their distribution,
which for the paper's baseline network often has two peaks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv

from nonsmooth.arrays import Floats
from nonsmooth.report.scenario import PublishedResult

LEVEL = 0.05
"""A number is consistent with our runs if its p-value is at least this."""
CENTRAL_95 = (2.5, 97.5)
"""The percentiles at the ends of a range or an interval."""
NEIGHBOURS = 5
"""A matrix's *isolation* is its mean distance to this many nearest others.

The test is valid for any number fixed beforehand, which affects only its power. Several, so that
one chance neighbour does not decide; few, so that a run in the smaller of two peaks finds its
neighbours within that peak.
"""
RESAMPLED_MEANS = 2000
"""How many means of our runs a published mean is ranked among. They resolve a p of 0.001."""
BOOTSTRAP_SAMPLES = 400
"""Resamples of our runs for the interval of a mean's p-value. Ten lie beyond each end."""
RESAMPLING_SEED = 0
"""Fixed, so that the same runs always give the same verdict."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """One published number against the runs of one model."""

    published: PublishedResult
    runs: Floats
    mean_of: int = 1
    """How many runs the paper averages: 1 wherever it prints a matrix."""

    @cached_property
    def replicates(self) -> Floats:
        """Our counterparts of the published number: single runs, or means of `mean_of` runs."""
        return resampled_means(self.runs, self.mean_of)

    @cached_property
    def p(self) -> float:
        """The p-value of the published matrix or, where there is none, of the accuracy."""
        if self.published.confusion:
            return matrix_p_value(self.replicates, np.array(self.published.confusion))
        return accuracy_p_value(self.replicates, self.published.accuracy, self.published.decimals)

    @cached_property
    def p_interval(self) -> tuple[float, float]:
        """The 95% interval of `p`, which is itself estimated from a limited number of runs."""
        if self.published.confusion:
            # p = (1 + k) / (N + 1), where k of our N runs are as isolated as the published one.
            return share_interval(round(self.p * (len(self.runs) + 1)) - 1, len(self.runs))
        accuracy, decimals = self.published.accuracy, self.published.decimals
        if self.mean_of == 1:
            ends = share_interval(_tail(accuracies(self.runs), accuracy, decimals), len(self.runs))
            return min(1.0, 2 * ends[0]), min(1.0, 2 * ends[1])
        # All the means come from the same few runs, so it is the runs that are resampled.
        rng, ours = np.random.default_rng(RESAMPLING_SEED), accuracies(self.runs)
        samples = rng.choice(ours, (BOOTSTRAP_SAMPLES, len(ours)))
        means = (resampled_means(sample, self.mean_of) for sample in samples)
        low, high = np.percentile([_two_sided(x, accuracy, decimals) for x in means], CENTRAL_95)
        return float(low), float(high)

    @property
    def consistent(self) -> bool:
        return self.p >= LEVEL

    @property
    def borderline(self) -> bool:
        """Whether another seed may well give the other verdict."""
        low, high = self.p_interval
        return low <= LEVEL <= high

    @cached_property
    def typical(self) -> Floats:
        """The replicate of median accuracy, which tables show as our result.

        It is chosen without a look at the published number, unlike `nearest`.
        """
        order = np.argsort(accuracies(self.replicates), kind="stable")
        return np.asarray(self.replicates[order[(len(order) - 1) // 2]])

    @property
    def accuracy(self) -> float:
        """The accuracy of `typical`, in percent."""
        return float(accuracies(self.typical))

    @property
    def range(self) -> tuple[float, float]:
        """The central 95% of the accuracies."""
        low, high = np.percentile(accuracies(self.replicates), CENTRAL_95)
        return float(low), float(high)

    @property
    def nearest(self) -> tuple[Floats, int] | None:
        """The run most like a published matrix, and how many rows apart they are."""
        if not self.published.confusion:
            return None
        distances = rows_apart(self.runs, np.array(self.published.confusion))
        return self.runs[distances.argmin()], int(distances.min())


def correct_counts(runs: Floats) -> Floats:
    """The rows right in each class. As the class sizes are fixed, these determine the matrix."""
    return np.diagonal(runs, axis1=-2, axis2=-1)


def accuracies(runs: Floats) -> Floats:
    """The accuracy of each matrix, in percent."""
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
    # Column 0 is each run's distance to itself.
    isolation = distances[:, 1 : NEIGHBOURS + 1].mean(axis=1)
    shares: Floats = (isolation[None] >= isolation[:, None]).mean(axis=1)
    return shares


def matrix_p_value(runs: Floats, matrix: Floats) -> float:
    """The p-value that `isolation_p_values` gives this matrix, as one more among the runs."""
    return float(isolation_p_values(np.concatenate([runs, [matrix]]))[-1])


def accuracy_p_value(runs: Floats, accuracy: float, decimals: int) -> float:
    """The two-sided p-value of an accuracy, in percent and printed with so many decimals.

    It is `min(1, 2 (1 + k) / (N + 1))`, with `k` of `N` runs in the thinner tail.
    """
    return _two_sided(accuracies(runs), accuracy, decimals)


def _two_sided(ours: Floats, published: float, decimals: int) -> float:
    return min(1.0, 2 * (1 + _tail(ours, published, decimals)) / (len(ours) + 1))


def _tail(ours: Floats, published: float, decimals: int) -> int:
    """Count ours at or below the published accuracy, and at or above it; return the lesser.

    Both are first rounded to the printed precision.
    """
    rounded, theirs = (np.rint(10**decimals * np.asarray(x)) for x in (ours, published))
    return min(int((rounded <= theirs).sum()), int((rounded >= theirs).sum()))


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Clopper and Pearson's exact 95% interval of a binomial share.

    `scipy.stats.binomtest` gives the same, but importing it would double the time of a table's job.
    """
    below, above = np.divide(CENTRAL_95, 100)
    low = betaincinv(count, total - count + 1, below) if count else 0.0
    high = betaincinv(count + 1, total - count, above) if count < total else 1.0
    return float(low), float(high)


def resampled_means(runs: Floats, size: int) -> Floats:
    """Means of `size` runs, sampled with replacement; the runs themselves for a size of one."""
    if size == 1:
        return runs
    chosen = np.random.default_rng(RESAMPLING_SEED).integers(
        len(runs), size=(RESAMPLED_MEANS, size)
    )
    means: Floats = runs[chosen].mean(axis=1)
    return means
