"""The subject's error as a share of a control's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from nonsmooth.experiment.comparisons import ALPHA, holm, paired

TESTED = {"synthetic": ("rmse",), "real": ("rmse",), "simulator": ("max_error", "rmse")}
"""The scores that get a verdict, for each kind of source."""


class Case(NamedTuple):
    kind: str
    noise: str
    score: str
    n_train: int


@dataclass(frozen=True)
class Ratio:
    """A geometric mean of paired ratios, with its 95% interval. Below 1, the subject is better."""

    mean: float
    low: float
    high: float
    p_value: float

    @property
    def verdict(self) -> str:
        if self.p_value >= ALPHA:
            return "not shown"
        return "better" if self.mean < 1 else "worse"


def ratio(scores: pd.DataFrame, score: str, subject: str, control: str) -> Ratio:
    """A paired t test of the logarithms. Those of the sources are averaged draw by draw."""
    logarithms = np.log(scores[score].clip(lower=np.finfo(float).tiny))
    by_draw = logarithms.groupby([scores["draw"], scores["model"]]).mean().unstack()
    found = paired(by_draw[subject].tolist(), by_draw[control].tolist())
    mean, low, high = np.exp(np.array([found.mean, found.low, found.high], dtype=float)).tolist()
    return Ratio(mean, low, high, 1.0 if found.p_value is None else found.p_value)


def judge(scores: pd.DataFrame, subject: str, control: str) -> dict[Case, Ratio]:
    """With Holm's correction over all cases."""
    found = {
        Case(kind, noise, score, size): ratio(part, score, subject, control)
        for (kind, noise, size), part in scores.groupby(["kind", "noise", "n_train"], sort=False)
        for score in TESTED[kind]
    }
    p_values = holm([each.p_value for each in found.values()])
    return {
        case: Ratio(each.mean, each.low, each.high, p_value)
        for (case, each), p_value in zip(found.items(), p_values, strict=True)
    }
