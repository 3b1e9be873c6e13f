"""Our runs around the published numbers: all accuracies at once, and each table's matrices.

A *verdict* says whether a published number could be one of our many runs of its method. Those are
made *as stated* in the paper, or under a *reading*: another way to read its description.
"""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from nonsmooth.paper.consistency import Comparison, accuracies, correct_counts
from nonsmooth.paper.design import READINGS, STATED
from nonsmooth.paper.published import METHOD_TITLES, METHODS
from nonsmooth.paper.tables import verdict_text
from nonsmooth.paper.verdicts import Replication, Verdict
from nonsmooth.report.columns import p_text
from nonsmooth.report.figures import COLOURS, styled

MAX_POINTS_SHOWN = 200
"""Points of ours in a panel. They are in random order, so the first stand for all."""
PANEL_INCHES = 2.9
"""The side of a square panel. Two fit across a page."""
STATED_COLOUR, READING_COLOUR = COLOURS[5], COLOURS[4]
STRIP_HEIGHT = 0.42
"""The height of one histogram, where the tables are 1 apart. Two fit on a table's line."""
_MARKERS = {True: "o", False: "X"}
"""The marker of a published number, by whether it is consistent."""


def page_figures(replication: Replication) -> dict[str, Figure]:
    """The figures that open the report, by the names of their files."""
    figures = {"verdicts": overview_figure(replication)}
    if surprises := replication.surprises():
        figures["surprises"] = cloud_figure(surprises)
    return figures


@styled
def overview_figure(replication: Replication) -> Figure:
    """Each published accuracy on the histogram of our runs, as stated and under its reading."""
    tables = replication.design.tables
    figure = Figure(figsize=(6.6, 1.5 + 0.4 * len(tables)))
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, method in zip(panels, METHODS, strict=True):
        for line, table in enumerate(tables):
            verdicts = replication.of_table(table.number, method)
            for place, verdict in enumerate(verdicts):
                _draw_strip(axes, verdict, line + STRIP_HEIGHT * (place - (len(verdicts) - 1) / 2))
            if line % 2 == 0:
                axes.axhspan(line - 0.5, line + 0.5, color="0.95", lw=0, zorder=0)
        axes.set(title=METHOD_TITLES[method], xlabel="Test accuracy (%)")
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
    panels[0].set_yticks(range(len(tables)), [f"Table {table.number}" for table in tables])
    panels[0].set_ylim(len(tables) - 0.5, -0.5)

    def marker(consistent: bool, face: str, label: str) -> Line2D:
        return Line2D([], [], ls="", marker=_MARKERS[consistent], mfc=face, mec="k", label=label)

    entries = [
        Patch(color=STATED_COLOUR, label="Our runs, as stated"),
        Patch(color=READING_COLOUR, label="Our runs, under a reading"),
        marker(True, "k", "Published: consistent"),
        marker(False, "k", "Published: not consistent"),
        marker(True, "w", "Hollow: borderline"),
    ]
    figure.legend(handles=entries, loc="outside lower center", ncols=3, fontsize=9)
    return figure


def _draw_strip(axes: Axes, verdict: Verdict, centre: float) -> None:
    """A histogram with bins of one point of accuracy, mirrored about the height `centre`.

    Heights go with the root of the count, so that single runs stay visible: they decide verdicts.
    """
    ours, values = verdict.ours, accuracies(verdict.ours.replicates)
    edges = np.arange(np.floor(values.min()), np.floor(values.max()) + 2)
    counts = np.histogram(values, edges)[0]
    half = STRIP_HEIGHT / 2 * np.sqrt(counts / counts.max())
    colour = STATED_COLOUR if verdict.case.reading == STATED else READING_COLOUR
    axes.stairs(centre + half, edges, baseline=centre - half, fill=True, color=colour, lw=0)
    axes.plot(
        ours.published.accuracy,
        centre,
        _MARKERS[ours.consistent],
        ms=5 if ours.consistent else 6.5,
        mfc="w" if ours.borderline else "k",
        mec="k",
        mew=0.8 if ours.borderline else 0,
    )


@styled
def cloud_figure(verdicts: list[Verdict]) -> Figure:
    """Plot our runs and the published result as points: the test rows right in each class.

    Each verdict has a panel. A number's readings stand side by side, on the same axes.
    """
    numbers = [(verdict.number, verdict.case.method) for verdict in verdicts]
    ordered = sorted(verdicts, key=lambda each: numbers.index((each.number, each.case.method)))
    rows = math.ceil(len(ordered) / 2)
    figure = Figure(figsize=(0.6 + 2 * PANEL_INCHES, 0.9 + rows * PANEL_INCHES))
    panels = [figure.add_subplot(rows, 2, place + 1) for place in range(len(ordered))]
    for place, (axes, verdict) in enumerate(zip(panels, ordered, strict=True)):
        if place and ordered[place - 1].ours.published is verdict.ours.published:
            axes.sharex(panels[place - 1])
            axes.sharey(panels[place - 1])
        _draw_runs(axes, verdict)
        _draw_published(axes, verdict.ours)
    entries = {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        entries.values(),
        entries,
        loc="outside lower center",
        ncols=len(entries),
        fontsize=8,
        handletextpad=0.3,
    )
    # Laid out once, and not again for each format.
    ConstrainedLayoutEngine(hspace=0.08, wspace=0.05).execute(figure)
    figure.set_layout_engine("none")
    return figure


def _draw_runs(axes: Axes, verdict: Verdict) -> None:
    ours, case = verdict.ours, verdict.case
    what = "runs" if ours.mean_of == 1 else f"means of {ours.mean_of} runs"
    for comparison, colour, label, layer in (
        (ours, COLOURS[0], f"Our {what}", 2),
        (verdict.by_row, "0.7", "Optima drawn by row", 1),
    ):
        if comparison:
            x, y = correct_counts(comparison.replicates[:MAX_POINTS_SHOWN]).T
            axes.scatter(x, y, s=12, color=colour, alpha=0.6, lw=0, label=label, zorder=layer)
    axes.set_title(
        f"Table {verdict.number}, {case.method}, {READINGS[case.reading].lower()}\n"
        f"{verdict_text(ours)} (p: {p_text(ours.p)})",
        fontsize=9,
        color="k" if ours.consistent else COLOURS[1],
    )
    first, second = ours.runs[0].sum(axis=1)
    axes.set(xlabel=f"Class 1 correct, of {first:.0f}", ylabel=f"Class 2 correct, of {second:.0f}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))


def _draw_published(axes: Axes, ours: Comparison) -> None:
    published = ours.published
    if published.confusion:
        x, y = np.diagonal(published.confusion)
        axes.plot(
            x, y, "*", ms=14, color=COLOURS[1], mec="k", mew=0.6, label="Published matrix", zorder=3
        )
        return
    # The line x + y = correct rows, through its point that is nearest to the typical run.
    typical = correct_counts(ours.typical)
    through = typical + (published.accuracy / 100 * ours.typical.sum() - typical.sum()) / 2
    axes.axline(tuple(through), slope=-1, color=COLOURS[1], label="Published accuracy", zorder=3)
