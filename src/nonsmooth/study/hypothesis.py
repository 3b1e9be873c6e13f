"""The paper's hypothesis, judged on the study's scores.

It says that the max-norm beats least squares with few rows, unbalanced classes and no outliers.
"""

from dataclasses import dataclass

import pandas as pd

from nonsmooth.experiment.statistics import Difference, difference
from nonsmooth.study.findings import Finding, corrected

CELL = ["dataset", "values", "n_train", "minority_share", "rare_class", "label_noise"]
REGIMES = ("zero loss", "positive loss", "positive loss, not collapsed")
CONDITIONS = ("few rows", "unbalanced classes", "no outliers", "all three")


@dataclass(frozen=True)
class Test(Finding):
    """Of the subject's balanced accuracy less the control's, where the condition holds."""

    regime: str
    condition: str
    change: Difference
    """That gain, less the gain where the condition does not hold."""


def dataset_means(scores: pd.DataFrame, column: str = "balanced_accuracy") -> pd.DataFrame:
    """Data sets × models. Every cell has the same number of resamples, so cells weigh alike."""
    return scores.groupby(["dataset", "model"], sort=False)[column].mean().unstack(sort=False)


def judge(scores: pd.DataFrame, subject: str, control: str) -> list[Test]:
    """Fits are paired by resample, and put in a regime by the subject's training loss alone."""
    ours, theirs = (scores[scores["model"] == model] for model in (subject, control))
    pairs = ours.merge(theirs, on=[*CELL, "draw"], suffixes=("", "_control"), validate="1:1")
    pairs["gain"] = pairs["balanced_accuracy"] - pairs["balanced_accuracy_control"]
    zero, collapsed = pairs["zero_loss"].eq(True), pairs["collapsed"].eq(True)
    few = pairs["n_train"] == pairs["n_train"].min()
    unbalanced, clean = pairs["minority_share"] < 0.5, pairs["label_noise"] == 0
    regimes = zip(REGIMES, (zero, ~zero, ~zero & ~collapsed), strict=True)
    conditions = dict(
        zip(CONDITIONS, (few, unbalanced, clean, few & unbalanced & clean), strict=True)
    )

    gains, described = [], []
    for regime, in_regime in regimes:
        for condition, holds in conditions.items():
            where, elsewhere = (
                pairs[in_regime & side].groupby("dataset")["gain"].mean()
                for side in (holds, ~holds)
            )
            change = difference((where - elsewhere).dropna().to_numpy())
            gains.append(difference(where.to_numpy()))
            described.append((regime, condition, change))
    return [
        Test(found.gain, found.p_value, found.family, *description)
        for found, description in zip(corrected(gains), described, strict=True)
    ]
