"""The subject against a control, on the rare groups and on the whole."""

from itertools import product

import pandas as pd

from nonsmooth.experiment.statistics import difference
from nonsmooth.study.design import RareGroups
from nonsmooth.study.findings import Finding, corrected

REGIMES = ("not collapsed", "collapsed", "all fits")
SCORES = {"rare": "rare groups", "whole": "whole"}


def in_regime(scores: pd.DataFrame, subject: str, regime: str) -> pd.DataFrame:
    """All models' fits on the resamples that the subject's training rows put in this regime."""
    if regime == "all fits":
        return scores
    collapsed = scores["collapsed"].eq(True) & (scores["model"] == subject)
    resample = [scores[key] for key in ("dataset", "values", "draw")]
    return scores[collapsed.groupby(resample).transform("any") == (regime == "collapsed")]


def unit_means(scores: pd.DataFrame, column: str, question: RareGroups) -> pd.DataFrame:
    """Units × models. A unit is a data set, or the mean of related ones."""
    unit_of = {name: names[0] for names in question.related for name in names}
    means = scores.groupby(["dataset", "model"])[column].mean().unstack()
    means = means.reindex(columns=question.models).astype(float)
    return means.groupby([unit_of.get(name, name) for name in means.index]).mean()


def judge(
    scores: pd.DataFrame, question: RareGroups, control: str
) -> dict[tuple[str, str], Finding]:
    """By regime and score."""
    gains = {}
    for regime, score in product(REGIMES, SCORES):
        means = unit_means(in_regime(scores, question.subject, regime), score, question)
        gains[regime, score] = difference((means[question.subject] - means[control]).to_numpy())
    return dict(zip(gains, corrected(list(gains.values())), strict=True))
