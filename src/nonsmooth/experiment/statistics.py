"""Comparing models over many data sets, as Demšar (2006) recommends.

The resamples of one data set overlap, so each data set gives one score for each model, and counts
once. Friedman's test asks whether the models' ranks differ at all. Each pair then gets Wilcoxon's
signed-rank test with Holm's correction, whose result, unlike a test of mean ranks, does not depend
on the other models' scores (Benavoli, Corani and Mangili, 2016).

`comparisons.py` compares models on one data set. This module is apart from it because it imports
pandas and `scipy.stats`, which would outlast the rest of a small table's job.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from nonsmooth.arrays import Floats
from nonsmooth.experiment.comparisons import ALPHA, ROUNDING, holm

DIGITS = round(-math.log10(ROUNDING))
"""The digits to which differences of scores are rounded before they are ranked.

Means of the same scores in another order differ by rounding alone, which would break the ties among
the ranks. The notes of `scipy.stats.wilcoxon` ask for this too.
"""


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
    """Summarise one model's gain on another, in a score of order 1 such as an accuracy."""
    gains = np.round(by_dataset, DIGITS)
    size = len(gains)
    mean = float(gains.mean()) if size else np.nan
    margin = stats.t.ppf(1 - ALPHA / 2, size - 1) * stats.sem(gains) if size > 1 else np.nan
    wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
    rank_sum = float(_signed_ranks(gains).sum())
    p_value = _wilcoxon(gains)
    return Difference(mean, mean - margin, mean + margin, p_value, rank_sum, wins, losses, size)


@dataclass(frozen=True, eq=False)
class Ranking:
    """What `rank_models` finds."""

    by_dataset: pd.DataFrame
    """Data sets × models: each model's rank. 1 is best, and tied models share their mean rank."""
    friedman_p: float
    """NaN with fewer than three models or two data sets, or if all models always tie."""
    p_values: pd.DataFrame
    """Models × models: Wilcoxon's test, with Holm's correction over all pairs."""

    @property
    def ranks(self) -> pd.Series:
        """The mean rank of each model."""
        return self.by_dataset.mean()

    def wins_ties_losses(self, model: str, other: str) -> tuple[int, int, int]:
        """The numbers of data sets on which `model` is ahead of `other`, level, and behind."""
        lead = self.by_dataset[other] - self.by_dataset[model]
        return int((lead > 0).sum()), int((lead == 0).sum()), int((lead < 0).sum())

    def cliques(self) -> list[list[str]]:
        """The longest stretches of models, by rank, in which no two differ significantly."""
        order = list(self.ranks.sort_values(kind="stable").index)
        alike = self.p_values.loc[order, order].to_numpy() >= ALPHA
        runs, reached = [], 0
        for first in range(len(order)):
            ends = range(first + 1, len(order) + 1)
            end = max(end for end in ends if alike[first:end, first:end].all())
            # A stretch counts if it has two models, and does not lie within an earlier one.
            if end > max(reached, first + 1):
                runs.append(order[first:end])
            reached = max(reached, end)
        return runs


def rank_models(scores: pd.DataFrame, *, higher_is_better: bool = True) -> Ranking:
    """Rank the models on each data set, and test whether they differ.

    Parameters
    ----------
    scores : pandas.DataFrame
        A row for each data set and a column for each model. NaN stands for a fit that failed,
        which is worse than any score, so that failing on a hard data set cannot help a model.
    higher_is_better : bool
        False for an error or a loss.

    Returns
    -------
    Ranking

    Examples
    --------
    >>> errors = pd.DataFrame({"ours": [1.0, 2.0, 3.0], "theirs": [1.5, 2.0, np.nan]})
    >>> ranking = rank_models(errors, higher_is_better=False)
    >>> ranking.ranks.round(2).to_dict()
    {'ours': 1.17, 'theirs': 1.83}
    >>> ranking.wins_ties_losses("ours", "theirs")
    (2, 1, 0)
    """
    merits = (scores if higher_is_better else -scores).astype(float).fillna(-np.inf)
    models = list(scores.columns)
    gains = {
        (a, b): np.array(list(map(_gain, merits[a], merits[b]))) for a, b in combinations(models, 2)
    }
    # From the middle rank, each win lifts a model by a half, and each loss lowers it by a half.
    ranks = pd.DataFrame((len(models) + 1) / 2, index=scores.index, columns=models)
    p_values = pd.DataFrame(1.0, index=models, columns=models)
    corrected = holm([_wilcoxon(each) for each in gains.values()]) if gains else []
    for ((a, b), gain), p_value in zip(gains.items(), corrected, strict=True):
        ranks[a] -= np.sign(gain) / 2
        ranks[b] += np.sign(gain) / 2
        p_values.loc[a, b] = p_values.loc[b, a] = p_value
    testable = len(models) > 2 and len(scores) > 1 and any(each.any() for each in gains.values())
    friedman_p = float(stats.friedmanchisquare(*ranks.to_numpy().T).pvalue) if testable else np.nan
    return Ranking(ranks, friedman_p, p_values)


def _gain(ours: float, theirs: float) -> float:
    """The difference, rounded at `DIGITS` digits of the larger score, whatever its unit."""
    if ours == theirs:
        return 0.0
    size = max(abs(ours), abs(theirs))
    if math.isinf(size):
        return ours - theirs
    return round(ours - theirs, DIGITS - math.ceil(math.log10(size)))


def _signed_ranks(gains: Floats) -> Floats:
    """The ranks of the gains' sizes, with their signs. Wilcoxon leaves out the gains of zero."""
    differing = gains[gains != 0]
    ranks: Floats = np.sign(differing) * stats.rankdata(np.abs(differing))
    return ranks


def _wilcoxon(gains: Floats) -> float:
    """The two-sided p-value of Wilcoxon's signed-rank test; 1 if all gains are zero."""
    return float(stats.wilcoxon(_signed_ranks(gains)).pvalue) if gains.any() else 1.0
