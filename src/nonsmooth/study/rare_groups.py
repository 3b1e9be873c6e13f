"""The second question: does the max-norm protect small groups that it is not told about?

A loss that heeds only the worst rows cannot give up a rare group for the sake of the common ones.
Each class is made of a common and a rare *group*, which `trials.py` hides from the models. The
*subject*, a max-norm model, is compared with each *control* in accuracy on the rare groups and on
the whole. The *resamples* (random training sets) on which it *collapses* to a constant are judged
apart from the others: those are the two *regimes*.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from nonsmooth.experiment.statistics import difference
from nonsmooth.report.formats import markdown_grid
from nonsmooth.study.design import RareGroups
from nonsmooth.study.findings import (
    FINDING_HEADER,
    Finding,
    TextGrid,
    corrected,
    finding_cells,
    gains_figure,
    percent,
)

REGIMES = ("not collapsed", "collapsed", "all fits")
SCORES = {"rare": "rare groups", "whole": "whole"}
"""The columns that are tested, and their titles."""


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
    """Test the subject's gain over one control, for each regime and score."""
    gains = {}
    for regime, score in product(REGIMES, SCORES):
        means = unit_means(in_regime(scores, question.subject, regime), score, question)
        gains[regime, score] = difference((means[question.subject] - means[control]).to_numpy())
    return dict(zip(gains, corrected(list(gains.values())), strict=True))


@dataclass(frozen=True, eq=False)
class RareGroupsReport:
    """The verdicts, tables and figure of the question's page, from its `scores.csv`."""

    scores: pd.DataFrame
    question: RareGroups

    @cached_property
    def tests(self) -> dict[str, dict[tuple[str, str], Finding]]:
        """The tests against each control, by its name."""
        return {name: judge(self.scores, self.question, name) for name in self.question.controls}

    def overview(self) -> str:
        """What a run prints, in Markdown."""
        return "\n".join(
            f"Rare groups: gain of {self.question.subject} over {control} in accuracy (points):\n\n"
            + markdown_grid(*grid)
            for control, grid in self.tests_grids.items()
        )

    def figure(self) -> Figure:
        """The gain in each regime."""
        gains = {
            control: {
                title: [tests[regime, score].gain for regime in REGIMES]
                for score, title in SCORES.items()
            }
            for control, tests in self.tests.items()
        }
        return gains_figure(gains, REGIMES, f"Gain of {self.question.subject} in accuracy")

    @property
    def tests_grids(self) -> dict[str, TextGrid]:
        return {
            control: (
                ["Resamples", "Scored on", *FINDING_HEADER],
                [[key[0], SCORES[key[1]], *finding_cells(found)] for key, found in tests.items()],
            )
            for control, tests in self.tests.items()
        }

    @property
    def collapsed_percent(self) -> str:
        return percent(self._collapsed.mean())

    @property
    def models_grid(self) -> TextGrid:
        """Each model's mean scores in each regime."""
        rows = []
        for regime in REGIMES:
            part = in_regime(self.scores, self.question.subject, regime)
            means = [unit_means(part, score, self.question).mean() for score in SCORES]
            rows += [
                [regime, model, *(percent(mean[model]) for mean in means)]
                for model in self.question.models
                if len(part)
            ]
        titles = [f"{title.capitalize()} (%)" for title in SCORES.values()]
        return ["Resamples", "Model", *titles], rows

    @property
    def datasets_grid(self) -> TextGrid:
        """Each model's accuracy on the rare groups of each data set, and the share of collapses."""
        models = self.question.models
        means = self.scores.groupby(["dataset", "model"])["rare"].mean().unstack()[models]
        collapsed = self._collapsed.groupby(self.scores["dataset"]).mean()
        return ["Data set", *models, "Collapsed (%)"], [
            [name, *map(percent, row), percent(collapsed[name])] for name, row in means.iterrows()
        ]

    @property
    def _collapsed(self) -> pd.Series:
        """Whether each of the subject's fits collapsed."""
        return self.scores["collapsed"][self.scores["model"] == self.question.subject].eq(True)
