"""Inference across data sets. Resamples of one data set overlap, so each set counts once."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from nonsmooth.arrays import Floats
from nonsmooth.experiment.comparisons import ALPHA as ALPHA
from nonsmooth.experiment.comparisons import holm as holm

DECIMALS = 12
"""Means of the same scores in another order differ by rounding alone. That would break the ties
among the ranks, so differences are rounded first, as the notes of `scipy.stats.wilcoxon` ask."""


@dataclass(frozen=True)
class Difference:
    """A mean over data sets, its 95% t interval, and Wilcoxon's two-sided p-value."""

    mean: float
    low: float
    high: float
    p_value: float
    rank_sum: float
    """The sum of the signed ranks: the direction of what Wilcoxon's test found."""
    wins: int
    losses: int
    n_datasets: int


def difference(by_dataset: Floats) -> Difference:
    values = np.round(by_dataset, DECIMALS)
    size = len(values)
    mean = float(values.mean()) if size else np.nan
    margin = stats.t.ppf(1 - ALPHA / 2, size - 1) * stats.sem(values) if size > 1 else np.nan
    differing = values[values != 0]
    p_value = float(stats.wilcoxon(differing).pvalue) if len(differing) else 1.0
    wins, losses = int((values > 0).sum()), int((values < 0).sum())
    rank_sum = float(np.sign(differing) @ stats.rankdata(np.abs(differing)))
    return Difference(mean, mean - margin, mean + margin, p_value, rank_sum, wins, losses, size)


@dataclass(frozen=True, eq=False)
class Ranking:
    ranks: pd.Series
    """The mean rank of each model; 1 is best."""
    friedman_p: float
    """NaN with fewer than three models or two data sets."""
    p_values: pd.DataFrame
    """Wilcoxon's test of each pair of models, with Holm's correction."""

    def cliques(self) -> list[list[str]]:
        """The longest runs of models, in order of rank, in which no two differ."""
        order = list(self.ranks.sort_values(kind="stable").index)
        alike = self.p_values.loc[order, order].to_numpy() >= ALPHA
        runs, reached = [], 0
        for first in range(len(order)):
            ends = range(first + 1, len(order) + 1)
            end = max(end for end in ends if alike[first:end, first:end].all())
            if end > max(reached, first + 1):
                runs.append(order[first:end])
            reached = max(reached, end)
        return runs


def rank_models(means: pd.DataFrame) -> Ranking:
    """`means` has a row for each data set and a column for each model."""
    pairs = list(combinations(means.columns, 2))
    raw = [difference((means[a] - means[b]).to_numpy()).p_value for a, b in pairs]
    p_values = pd.DataFrame(1.0, index=means.columns, columns=means.columns)
    for (a, b), p_value in zip(pairs, holm(raw), strict=True):
        p_values.loc[a, b] = p_values.loc[b, a] = p_value
    means = means.round(DECIMALS)
    testable = means.shape[1] > 2 and len(means) > 1 and (means.nunique(axis=1) > 1).any()
    friedman_p = float(stats.friedmanchisquare(*means.to_numpy().T).pvalue) if testable else np.nan
    return Ranking(means.rank(axis=1, ascending=False).mean(), friedman_p, p_values)
