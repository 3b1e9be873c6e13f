"""The tables and the figure of the question of rare groups."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from nonsmooth.report.formats import markdown_grid
from nonsmooth.study.design import RareGroups
from nonsmooth.study.figures import gains_figure
from nonsmooth.study.findings import Finding
from nonsmooth.study.rare_groups.verdicts import REGIMES, SCORES, in_regime, judge, unit_means
from nonsmooth.study.text import FINDING_HEADER, TextGrid, finding_cells, percent


@dataclass(frozen=True, eq=False)
class RareGroupsReport:
    scores: pd.DataFrame
    question: RareGroups

    @cached_property
    def tests(self) -> dict[str, dict[tuple[str, str], Finding]]:
        """Against each control."""
        return {name: judge(self.scores, self.question, name) for name in self.question.controls}

    def overview(self) -> str:
        return "\n".join(
            f"Rare groups: gain of {self.question.subject} over {control} in accuracy (points):\n\n"
            + markdown_grid(*grid)
            for control, grid in self.tests_grids.items()
        )

    def figure(self) -> Figure:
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
        rows = []
        for regime in REGIMES:
            part = in_regime(self.scores, self.question.subject, regime)
            means = [unit_means(part, score, self.question).mean() for score in SCORES]
            rows += [
                [regime, model, *(percent(mean[model]) for mean in means)]
                for model in self.question.models
                if len(part)
            ]
        return [
            "Resamples",
            "Model",
            *(f"{title.capitalize()} (%)" for title in SCORES.values()),
        ], rows

    @property
    def datasets_grid(self) -> TextGrid:
        models = self.question.models
        means = self.scores.groupby(["dataset", "model"])["rare"].mean().unstack()[models]
        collapsed = self._collapsed.groupby(self.scores["dataset"]).mean()
        return ["Data set", *models, "Collapsed (%)"], [
            [name, *map(percent, row), percent(collapsed[name])] for name, row in means.iterrows()
        ]

    @property
    def _collapsed(self) -> pd.Series:
        return self.scores["collapsed"][self.scores["model"] == self.question.subject].eq(True)
