"""How well one hidden layer approximates each function."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from nonsmooth.arrays import Floats
from nonsmooth.core.losses import (
    NONSMOOTH_LOSSES,
)
from nonsmooth.core.problem import Problem
from nonsmooth.experiment.functions import FUNCTIONS, Function
from nonsmooth.models.model import Model
from nonsmooth.optimality.conditions import check_network
from nonsmooth.optimality.verdict import Verdict
from nonsmooth.report.figures import COLOURS, styled
from nonsmooth.report.formats import csv_grid, markdown_grid
from nonsmooth.report.templating import render

TITLE = "Function approximation with one hidden layer of tanh units"
NOTE = (
    "The grids are evenly spaced on [-1, 1] or its square. The error between points is the largest "
    "on a grid ten times as fine. A stationary point meets the KKT condition, which does not prove "
    "it the best."
)
HEADER = [
    "Function",
    "Points",
    "Units",
    "Loss",
    "Max error",
    "Mean error",
    "Between points",
    "Optimality",
]


@dataclass(frozen=True, eq=False)
class Approximation:
    problem: Function
    errors: Floats
    fine_errors: Floats
    verdict: Verdict

    @classmethod
    def of(cls, model: Model) -> Self:
        problem = FUNCTIONS[model.inputs["function"]]
        network = model.solutions[0].network
        errors = [network.predict(X) - y for X, y in (problem.grid(), problem.fine_grid())]
        loss = NONSMOOTH_LOSSES[model.kind]
        return cls(
            problem, errors[0], errors[1], check_network(network, Problem(*problem.grid(), loss))
        )

    @property
    def cells(self) -> list[str]:
        sizes = np.abs(self.errors)
        errors = sizes.max(), sizes.mean(), np.abs(self.fine_errors).max()
        facts = self.problem.formula, len(sizes), self.problem.units, self.verdict.objective
        return [*map(str, facts), *(f"{error:.2e}" for error in errors), self.verdict.proves]


def formatted_approximations(approximations: list[Approximation], path: str, figure: str) -> str:
    rows = [each.cells for each in approximations]
    if Path(path).suffix == ".csv":
        return csv_grid(HEADER, rows)
    if Path(path).suffix == ".tex":
        return render("table.tex", caption=f"{TITLE}.", header=HEADER, rows=rows, notes=[NOTE])
    return f"# {TITLE}\n\n{markdown_grid(HEADER, rows)}\n{NOTE}\n\n![Error curves]({figure})\n"


@styled
def errors_figure(approximations: list[Approximation]) -> Figure:
    figure = Figure(figsize=(9, 1.15 * len(approximations) + 0.6))
    panels = figure.subplots(len(approximations) // 2, 2).ravel()
    for axes, each in zip(panels, approximations, strict=True):
        _draw_errors(axes, each)
        axes.set_title(f"{each.problem.formula}, {each.verdict.objective}")
    marks = {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(marks.values(), marks, loc="outside lower center", ncols=3)
    figure.supylabel("Prediction − function")
    return figure


def _draw_errors(axes: Axes, each: Approximation) -> None:
    points, fine = each.problem.grid()[0], each.problem.fine_grid()[0]
    if each.problem.inputs == 1:
        axes.axhline(0, color="0.8", lw=0.8)
        axes.plot(fine[:, 0], each.fine_errors, color=COLOURS[-1], lw=1)
        points = np.column_stack([points[:, 0], each.errors])
        axes.yaxis.set_major_formatter(FormatStrFormatter("%.2g"))
    else:
        side, bound = round(len(fine) ** 0.5), np.abs(each.fine_errors).max()
        surface = each.fine_errors.reshape(side, side).T
        image = axes.imshow(
            surface, "RdBu_r", vmin=-bound, vmax=bound, origin="lower", extent=(-1, 1, -1, 1)
        )
        axes.set_aspect("auto")
        axes.figure.colorbar(image, cax=axes.inset_axes((1.02, 0, 0.03, 1)))
    verdict = each.verdict
    marks = [(verdict.zero, "o", "white", "zero deviation")]
    if verdict.objective == "uniform":
        marks = [
            (verdict.positive, "^", COLOURS[1], "positive extreme"),
            (verdict.negative, "v", COLOURS[0], "negative extreme"),
        ]
    for rows, marker, colour, label in marks:
        axes.plot(*points[rows].T, marker, color=colour, mec="k", mew=0.6, ms=5, label=label)
