"""The study's page, and the overview that a run prints."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.statistics import difference, rank_models
from nonsmooth.report.columns import p_text
from nonsmooth.report.figures import as_data_uri
from nonsmooth.report.formats import markdown_grid
from nonsmooth.report.provenance import software
from nonsmooth.report.rank_figures import ranking_figure
from nonsmooth.report.templating import render
from nonsmooth.study.design import Design, Study
from nonsmooth.study.figures import hypothesis_figure
from nonsmooth.study.hypothesis import REGIMES, Test, dataset_means, judge
from nonsmooth.study.text import FINDING_HEADER, TextGrid, finding_cells, interval, percent

FACTORS = {
    "values": "{} values",
    "n_train": "{} rows",
    "minority_share": "minority {:.0%}",
    "label_noise": "noise {:.0%}",
}


@dataclass(frozen=True)
class Group:
    """The comparison of all models on a part of the scores."""

    title: str
    n_datasets: int
    friedman: str
    diagram: Figure
    models: TextGrid
    best: str
    against_best: list[list[str]]


@dataclass(frozen=True, eq=False)
class StudyReport:
    scores: pd.DataFrame
    designs: list[Design]
    study: Study

    @cached_property
    def tests(self) -> dict[str, list[Test]]:
        """Against each control."""
        return {name: judge(self.scores, self.subject, name) for name in self.study.controls}

    @property
    def subject(self) -> str:
        return self.study.subject

    def overview(self) -> str:
        parts = [
            f"Gain of {self.subject} over {control} in balanced accuracy (points):\n\n"
            + markdown_grid(*_answers(tests))
            for control, tests in self.tests.items()
        ]
        parts.append(f"Means over data sets:\n\n{markdown_grid(*self._models_grid(self.scores))}")
        return "\n".join(parts)

    @cached_property
    def groups(self) -> list[Group]:
        by_values = {
            "Whole series" if values == "all" else f"Series averaged to {values} values": part
            for values, part in self.scores.groupby("values", sort=False)
        }
        return [self._group(*item) for item in (self._halves() | by_values).items()]

    def page(self, specs: dict[str, ModelSpec], seed: int, config: str) -> str:
        by_dataset = dataset_means(self.scores)
        return render(
            "study.html",
            study=self.study,
            max_norm=specs[self.subject].kind == "uniform",
            squared_controls=all(
                specs[name].kind in ("least_squares", "mse") for name in self.study.controls
            ),
            n_fits=len(self.scores),
            answers={control: _answers(tests) for control, tests in self.tests.items()},
            hypothesis=as_data_uri(hypothesis_figure(self.tests, self.subject)),
            tests={control: _tests_grid(tests) for control, tests in self.tests.items()},
            groups=self.groups,
            as_data_uri=as_data_uri,
            factors=self._factors_grid(),
            datasets=(
                ["Data set", *by_dataset.columns],
                [[name, *map(percent, row)] for name, row in by_dataset.iterrows()],
            ),
            skipped=self._skipped(),
            sources=[[each.dataset, each.provenance] for each in self.designs],
            software=software(),
            seed=seed,
            config=config,
        )

    def _halves(self) -> dict[str, pd.DataFrame]:
        seen = self.scores["dataset"].isin(self.study.development)
        halves = {"Development sets": self.scores[seen], "Held-apart sets": self.scores[~seen]}
        return {"All data sets": self.scores} | (halves if 0 < seen.sum() < len(seen) else {})

    def _group(self, title: str, scores: pd.DataFrame) -> Group:
        means = dataset_means(scores)
        ranking = rank_models(means)
        best = ranking.ranks.idxmin()
        return Group(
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

    def _factors_grid(self) -> TextGrid:
        models = self.study.models
        return ["Cells with", *models], [
            [form.format(level), *map(percent, dataset_means(part).mean()[models])]
            for factor, form in FACTORS.items()
            for level, part in self.scores.groupby(factor, sort=False)
        ]

    def _skipped(self) -> list[list[str]]:
        counts: dict[tuple[str, int, float, str], int] = defaultdict(int)
        for each in self.designs:
            for cell in (cell for cell in each.cells if cell.skipped):
                counts[each.dataset, cell.n_train, cell.minority_share, cell.skipped] += 1
        return [
            [name, str(size), f"{share:.0%}", str(count), reason]
            for (name, size, share, reason), count in counts.items()
        ]


def _tests_grid(tests: list[Test]) -> TextGrid:
    return ["Fits", "Condition", *FINDING_HEADER, "Gain less the gain without it"], [
        [test.regime, test.condition, *finding_cells(test), interval(test.change)] for test in tests
    ]


def _answers(tests: list[Test]) -> TextGrid:
    """The verdicts alone: a row for each condition, a column for each regime."""
    rows: dict[str, list[str]] = defaultdict(list)
    for test in tests:
        decided = test.gain.wins or test.gain.losses
        rows[test.condition].append(
            f"{test.verdict} ({100 * test.gain.mean:+.1f})" if decided else test.verdict
        )
    return ["Condition", *REGIMES], [[condition, *cells] for condition, cells in rows.items()]
