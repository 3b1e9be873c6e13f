"""The third question: under which noise does the max-norm regress better than other losses?

The max-norm fit is the maximum-likelihood estimate under uniform noise, as least squares is under
normal noise. Errors differ in scale from case to case, so the *subject*, a max-norm model, is
judged by the ratio of its test error to that of a *control*. Each *draw* has new training rows and
new noise, which allows a t test over the draws.

A *source* of inputs is synthetic or real, with a linear truth and added noise, or is a simulator,
whose outputs are exact but not linear.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from nonsmooth.experiment.comparisons import ALPHA, holm, paired
from nonsmooth.report.figures import COLOURS, styled
from nonsmooth.report.formats import markdown_grid
from nonsmooth.study.design import Measurements
from nonsmooth.study.findings import MARKERS, TextGrid

KINDS = {"synthetic": "synthetic inputs", "real": "real inputs", "simulator": "simulators"}
"""The title of each kind of source."""
ERRORS = {"rmse": "RMS error", "max_error": "worst error", "weight_error": "error in the weights"}
"""The title of each score."""
TESTED = {"synthetic": ("rmse",), "real": ("rmse",), "simulator": ("max_error", "rmse")}
"""The scores that get a verdict, for each kind of source."""


class Case(NamedTuple):
    """What one verdict is about."""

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
    """The ratio of the subject's error to the control's, by a paired t test of the logarithms.

    Where `scores` has several sources, their logarithms are first averaged draw by draw.
    """
    logarithms = np.log(scores[score].clip(lower=np.finfo(float).tiny))
    by_draw = logarithms.groupby([scores["draw"], scores["model"]]).mean().unstack()
    found = paired(by_draw[subject].tolist(), by_draw[control].tolist())
    mean, low, high = np.exp(np.array([found.mean, found.low, found.high], dtype=float)).tolist()
    return Ratio(mean, low, high, 1.0 if found.p_value is None else found.p_value)


def judge(scores: pd.DataFrame, subject: str, control: str) -> dict[Case, Ratio]:
    """Test the ratio to one control in each case, with Holm's correction over all cases."""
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


def curves(tests: dict[Case, Ratio], kind: str) -> dict[str, dict[int, Ratio]]:
    """The ratios of one kind of source as curves over the training size, by their labels.

    There is a curve for each noise or, for simulators, which have none, for each score.
    """
    found: dict[str, dict[int, Ratio]] = defaultdict(dict)
    for case, each in tests.items():
        if case.kind == kind:
            label = ERRORS[case.score] if kind == "simulator" else f"{case.noise} noise"
            found[label][case.n_train] = each
    return {label: dict(sorted(curve.items())) for label, curve in found.items()}


def draw_ratios(axes: Axes, curves: Mapping[str, Mapping[int, Ratio]], *, noisy: bool) -> None:
    """Plot curves of ratios with their intervals. Without noise they are grey: colour is noise."""
    axes.set(xscale="log", yscale="log")
    axes.axhline(1, color="0.3", lw=0.8)
    for index, (label, curve) in enumerate(curves.items()):
        sizes, ratios = list(curve), curve.values()
        colour = COLOURS[index] if noisy else ("0", "0.55")[index]
        style = f"{MARKERS[index]}-" if noisy else f"{'x+'[index]}--"
        axes.plot(sizes, [each.mean for each in ratios], style, ms=4.5, color=colour, label=label)
        bounds = [each.low for each in ratios], [each.high for each in ratios]
        axes.fill_between(sizes, *bounds, color=colour, alpha=0.15, lw=0)
        axes.set_xticks(sizes, map(str, sizes))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.yaxis.set_major_formatter("{x:g}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.3)


@dataclass(frozen=True, eq=False)
class MeasurementsReport:
    """The verdicts, tables and figure of the question's page, from its `scores.csv`."""

    scores: pd.DataFrame
    question: Measurements

    @cached_property
    def tests(self) -> dict[str, dict[Case, Ratio]]:
        """The ratios to each control, by its name."""
        subject = self.question.subject
        return {name: judge(self.scores, subject, name) for name in self.question.controls}

    def overview(self) -> str:
        """What a run prints, in Markdown."""
        return "\n".join(
            f"Reliable measurements: test error of {self.question.subject} as a share of that of "
            f"{control}:\n\n{markdown_grid(*self._tests_grid(tests, intervals=False))}"
            for control, tests in self.tests.items()
        )

    @styled
    def figure(self) -> Figure:
        """A row of panels for each control, and a column for each kind of source."""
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
        """The ratios to one control on each source apart, without tests."""
        subject, rows = self.question.subject, []
        for (kind, source, noise), part in self.scores.groupby(
            ["kind", "source", "noise"], sort=False
        ):
            # A simulator has no true weights to compare with.
            shown = TESTED[kind] if kind == "simulator" else (*TESTED[kind], "weight_error")
            for score in shown:
                found = [
                    ratio(each, score, subject, control) for _, each in part.groupby("n_train")
                ]
                cells = [f"{each.mean:.2f}" for each in found]
                rows.append([f"{source} ({kind})", noise, ERRORS[score], *cells])
        return ["Source", "Noise", "Score", *self._sizes], rows
