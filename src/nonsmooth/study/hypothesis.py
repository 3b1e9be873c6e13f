"""The paper's hypothesis, judged on the study's scores.

It says that the max-norm beats least squares with few rows, unbalanced classes and no outliers.
"""

from dataclasses import dataclass

import pandas as pd

from nonsmooth.experiment.statistics import ALPHA, Difference, difference, holm

CELL = ["dataset", "values", "n_train", "minority_share", "rare_class", "label_noise"]
REGIMES = ("zero loss", "positive loss", "positive loss, not collapsed")
CONDITIONS = ("few rows", "unbalanced classes", "no outliers", "all three")


@dataclass(frozen=True)
class Test:
    regime: str
    condition: str
    gain: Difference
    """The subject's balanced accuracy less the control's, where the condition holds."""
    p_value: float
    """With Holm's correction over the `family` of tests against this control that have data."""
    family: int
    change: Difference
    """That gain, less the gain where the condition does not hold."""

    @property
    def verdict(self) -> str:
        if not self.gain.n_datasets:
            return "no such fits"
        if not self.gain.wins and not self.gain.losses:
            return "identical"
        if self.p_value >= ALPHA:
            # Even data sets that all agree give p = 2 / 2ⁿ.
            hopeless = self.family * 2.0 ** (1 - self.gain.n_datasets) >= ALPHA
            return "too few data sets" if hopeless else "not shown"
        if self.gain.mean * self.gain.rank_sum <= 0:
            return "mixed"
        return "supported" if self.gain.mean > 0 else "contradicted"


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

    found = []
    for regime, in_regime in regimes:
        for condition, holds in conditions.items():
            where, elsewhere = (
                pairs[in_regime & side].groupby("dataset")["gain"].mean()
                for side in (holds, ~holds)
            )
            change = difference((where - elsewhere).dropna().to_numpy())
            found.append((regime, condition, difference(where.to_numpy()), change))
    p_values = holm([gain.p_value for _, _, gain, _ in found if gain.n_datasets])
    corrected = iter(p_values)
    return [
        Test(
            regime,
            condition,
            gain,
            next(corrected) if gain.n_datasets else 1.0,
            len(p_values),
            change,
        )
        for regime, condition, gain, change in found
    ]
