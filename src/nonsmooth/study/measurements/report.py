"""The tables and the figure of the question of reliable measurements."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from nonsmooth.report.figures import styled
from nonsmooth.report.formats import markdown_grid
from nonsmooth.study.design import Measurements
from nonsmooth.study.figures import draw_ratios
from nonsmooth.study.measurements.verdicts import TESTED, Case, Ratio, judge, ratio
from nonsmooth.study.text import TextGrid

KINDS = {"synthetic": "synthetic inputs", "real": "real inputs", "simulator": "simulators"}
ERRORS = {"rmse": "RMS error", "max_error": "worst error", "weight_error": "error in the weights"}


def curves(tests: dict[Case, Ratio], kind: str) -> dict[str, dict[int, Ratio]]:
    """By training size: under each noise, or for each score where there is no noise."""
    found: dict[str, dict[int, Ratio]] = defaultdict(dict)
    for case, each in tests.items():
        if case.kind == kind:
            label = ERRORS[case.score] if kind == "simulator" else f"{case.noise} noise"
            found[label][case.n_train] = each
    return {label: dict(sorted(curve.items())) for label, curve in found.items()}


@dataclass(frozen=True, eq=False)
class MeasurementsReport:
    scores: pd.DataFrame
    question: Measurements

    @cached_property
    def tests(self) -> dict[str, dict[Case, Ratio]]:
        """Against each control."""
        subject = self.question.subject
        return {name: judge(self.scores, subject, name) for name in self.question.controls}

    def overview(self) -> str:
        return "\n".join(
            f"Reliable measurements: test error of {self.question.subject} as a share of that of "
            f"{control}:\n\n{markdown_grid(*self._tests_grid(tests, intervals=False))}"
            for control, tests in self.tests.items()
        )

    @styled
    def figure(self) -> Figure:
        kinds = list(self.scores["kind"].unique())
        figure = Figure(figsize=(7.4, 1.1 + 2.5 * len(self.tests)))
        grid = figure.subplots(len(self.tests), len(kinds), sharex=True, sharey=True, squeeze=False)
        for panels, (control, tests) in zip(grid, self.tests.items(), strict=True):
            for axes, kind in zip(panels, kinds, strict=True):
                draw_ratios(axes, curves(tests, kind), noisy=kind != "simulator")
            panels[0].set_ylabel(f"Error ÷ that of {control}")
        lines: dict[str, Artist] = {}
        for top, bottom, kind in zip(grid[0], grid[-1], kinds, strict=True):
            top.set_title(KINDS[kind].capitalize())
            bottom.set_xlabel("Training rows")
            handles, labels = top.get_legend_handles_labels()
            lines |= dict(zip(labels, handles, strict=True))
        figure.suptitle(f"Test error of {self.question.subject}")
        figure.legend(list(lines.values()), list(lines), loc="outside lower center", ncols=4)
        return figure

    @property
    def tests_grids(self) -> dict[str, TextGrid]:
        return {name: self._tests_grid(tests, intervals=True) for name, tests in self.tests.items()}

    @property
    def sources_grids(self) -> dict[str, TextGrid]:
        return {control: self._sources_grid(control) for control in self.question.controls}

    @property
    def _sizes(self) -> list[str]:
        return [f"{size} rows" for size in sorted(self.question.sizes)]

    def _tests_grid(self, tests: dict[Case, Ratio], *, intervals: bool) -> TextGrid:
        def cell(found: Ratio) -> str:
            shown = intervals and not np.isnan(found.low)
            bounds = f" ({found.low:.2f}, {found.high:.2f})" if shown else ""
            text = f"{found.mean:.2f}{bounds} {found.verdict}"
            # A page would wrap its last column, and make every row tall on a phone.
            return text.replace(" ", "\N{NO-BREAK SPACE}") if intervals else text

        return ["Source", "Case", *self._sizes], [
            [title, label, *map(cell, curve.values())]
            for kind, title in KINDS.items()
            for label, curve in curves(tests, kind).items()
        ]

    def _sources_grid(self, control: str) -> TextGrid:
        subject, rows = self.question.subject, []
        for (kind, source, noise), part in self.scores.groupby(
            ["kind", "source", "noise"], sort=False
        ):
            for score in (*TESTED[kind], *["weight_error"] * (kind != "simulator")):
                found = [
                    ratio(each, score, subject, control) for _, each in part.groupby("n_train")
                ]
                cells = [f"{each.mean:.2f}" for each in found]
                rows.append([f"{source} ({kind})", noise, ERRORS[score], *cells])
        return ["Source", "Noise", "Score", *self._sizes], rows
