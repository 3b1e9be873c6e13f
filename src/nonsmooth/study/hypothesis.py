"""The first question: does the max-norm beat least squares with few, unbalanced, clean rows?

That is the paper's hypothesis. The *subject*, a max-norm model, is compared with each *control* on
the same training sets. Those are sampled in *cells*: combinations of a size, a share of the
minority class, a share of wrong labels, and a length to which the series are averaged.

Each condition is tested apart in three *regimes* of the subject's training loss, since at zero loss
all losses have the same optima, and a max-norm fit to classes that cannot be separated *collapses*
to a constant.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from nonsmooth.experiment.statistics import Difference, difference, rank_models
from nonsmooth.report.columns import p_text
from nonsmooth.report.formats import markdown_grid
from nonsmooth.report.rank_figures import ranking_figure
from nonsmooth.study.design import Scored, Study
from nonsmooth.study.findings import (
    FINDING_HEADER,
    Finding,
    TextGrid,
    corrected,
    finding_cells,
    gains_figure,
    interval,
    percent,
)

CELL = ["dataset", "values", "n_train", "minority_share", "rare_class", "label_noise"]
"""The columns that name a cell. `values` is the series' length, and `draw` numbers its samples."""
REGIMES = ("zero loss", "positive loss", "positive loss, not collapsed")
CONDITIONS = ("few rows", "unbalanced classes", "no outliers", "all three")
FACTORS = {
    "values": "{} values",
    "n_train": "{} rows",
    "minority_share": "minority {:.0%}",
    "label_noise": "noise {:.0%}",
}
"""The columns by which the page breaks the scores down, and how it names their levels."""


@dataclass(frozen=True)
class Test(Finding):
    """The test of the subject's balanced accuracy less the control's, where a condition holds."""

    regime: str
    condition: str
    change: Difference
    """The gain where the condition holds, less the gain where it does not."""


def dataset_means(scores: pd.DataFrame, column: str = "balanced_accuracy") -> pd.DataFrame:
    """The mean of a column, as data sets × models. Cells have equally many fits, so weigh alike."""
    return scores.groupby(["dataset", "model"], sort=False)[column].mean().unstack(sort=False)


def judge(scores: pd.DataFrame, subject: str, control: str) -> list[Test]:
    """Test the subject's gain over one control, for each regime and condition.

    Fits are paired by their training set, and put in a regime by the subject's training loss alone.
    """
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


@dataclass(frozen=True)
class Part:
    """The comparison of all models on a part of the scores."""

    title: str
    n_datasets: int
    friedman: str
    diagram: Figure
    models: TextGrid
    best: str
    against_best: list[list[str]]


@dataclass(frozen=True, eq=False)
class HypothesisReport:
    """The verdicts, tables and figures of the question's page, from its `scores.csv`."""

    scores: pd.DataFrame
    question: Study

    @property
    def subject(self) -> str:
        return self.question.subject

    @cached_property
    def tests(self) -> dict[str, list[Test]]:
        """The tests against each control, by its name."""
        return {name: judge(self.scores, self.subject, name) for name in self.question.controls}

    def overview(self) -> str:
        """What a run prints, in Markdown."""
        texts = [
            f"Gain of {self.subject} over {control} in balanced accuracy (points):\n\n"
            + markdown_grid(*grid)
            for control, grid in self.answers_grids.items()
        ]
        texts.append(f"Means over data sets:\n\n{markdown_grid(*self.parts[0].models)}")
        return "\n".join(texts)

    def figure(self) -> Figure:
        """The gain under each condition."""
        gains = {
            control: {
                name: [each.gain for each in tests if each.regime == name] for name in REGIMES
            }
            for control, tests in self.tests.items()
        }
        return gains_figure(gains, CONDITIONS, f"Gain of {self.subject} in balanced accuracy")

    @cached_property
    def parts(self) -> list[Part]:
        """Compare the models on all scores, and on parts of them.

        The parts are the data sets that a model was designed on, the others, and each length of
        series.
        """
        parts = {"All data sets": self.scores}
        seen = self.scores["dataset"].isin(self.question.development)
        if 0 < seen.sum() < len(seen):
            parts |= {"Development sets": self.scores[seen], "Held-apart sets": self.scores[~seen]}
        for values, scores in self.scores.groupby("values", sort=False):
            title = "Whole series" if values == "all" else f"Series averaged to {values} values"
            parts[title] = scores
        return [self._part(*item) for item in parts.items()]

    @property
    def answers_grids(self) -> dict[str, TextGrid]:
        return {control: _answers_grid(tests) for control, tests in self.tests.items()}

    @property
    def tests_grids(self) -> dict[str, TextGrid]:
        return {control: _tests_grid(tests) for control, tests in self.tests.items()}

    @property
    def datasets_grid(self) -> TextGrid:
        means = dataset_means(self.scores)
        rows = [[name, *map(percent, row)] for name, row in means.iterrows()]
        return ["Data set", *means.columns], rows

    @property
    def factors_grid(self) -> TextGrid:
        """Each model's mean balanced accuracy at each level of each of `FACTORS`."""
        models = self.question.models
        return ["Cells with", *models], [
            [form.format(level), *map(percent, dataset_means(part).mean()[models])]
            for factor, form in FACTORS.items()
            for level, part in self.scores.groupby(factor, sort=False)
        ]

    @staticmethod
    def skipped_grid(sources: list[Scored]) -> TextGrid:
        """The cells that each data set could not fill, and why."""
        return ["Data set", "Training rows", "Minority share", "Cells", "Reason"], [
            [each.source, str(cell.n_train), f"{cell.minority_share:.0%}", str(count), cell.reason]
            for each in sources
            for cell, count in Counter(each.skipped).items()
        ]

    def _part(self, title: str, scores: pd.DataFrame) -> Part:
        means = dataset_means(scores)
        ranking = rank_models(means)
        best = ranking.ranks.idxmin()
        return Part(
            title=title,
            n_datasets=len(means),
            friedman=p_text(ranking.friedman_p) or "not defined",
            diagram=ranking_figure(ranking),
            models=self._models_grid(scores),
            best=best,
            against_best=[
                [
                    model,
                    interval(difference((means[model] - means[best]).to_numpy())),
                    p_text(ranking.p_values.loc[model, best]),
                ]
                for model in ranking.ranks.sort_values().index[1:]
                if model != best
            ],
        )

    def _models_grid(self, scores: pd.DataFrame) -> TextGrid:
        """A row for each model, best first, with its means over the data sets."""
        balanced = dataset_means(scores)
        scores = scores.assign(unconverged=scores["status"] != "converged")
        shares = ("accuracy", "minority_recall", "collapsed", "one_class", "unconverged")
        means = {column: dataset_means(scores, column).mean() for column in shares}
        # The median, because a job's first fit also pays for importing the solver.
        seconds = scores.groupby("model")["seconds"].median()
        header = ["Model", "Balanced accuracy (%)", f"Less {self.subject} (95% interval)"]
        header += ["Accuracy (%)", "Minority recall (%)", "Collapsed (%)"]
        header += ["Predicts one class (%)", "Untrained or unconverged (%)", "Median fit (ms)"]
        return header, [
            [
                model,
                percent(mean),
                ""
                if model == self.subject
                else interval(difference((balanced[model] - balanced[self.subject]).to_numpy())),
                *(percent(means[column][model]) for column in shares),
                f"{1000 * seconds[model]:.1f}",
            ]
            for model, mean in balanced.mean().sort_values(ascending=False).items()
        ]


def _tests_grid(tests: list[Test]) -> TextGrid:
    return ["Fits", "Condition", *FINDING_HEADER, "Gain less the gain without it"], [
        [test.regime, test.condition, *finding_cells(test), interval(test.change)] for test in tests
    ]


def _answers_grid(tests: list[Test]) -> TextGrid:
    """The verdicts alone: a row for each condition, a column for each regime."""
    rows: dict[str, list[str]] = defaultdict(list)
    for test in tests:
        decided = test.gain.wins or test.gain.losses
        rows[test.condition].append(
            f"{test.verdict} ({100 * test.gain.mean:+.1f})" if decided else test.verdict
        )
    return ["Condition", *REGIMES], [[condition, *cells] for condition, cells in rows.items()]
