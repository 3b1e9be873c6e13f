"""A table's clouds of runs, in the plane of the two classes' correct counts."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

from nonsmooth.paper.consistency import correct_counts
from nonsmooth.paper.design import READINGS
from nonsmooth.paper.tables import p_text
from nonsmooth.paper.verdicts import Comparison, Verdict
from nonsmooth.report.figures import COLOURS, styled

MAX_POINTS_SHOWN = 200
"""Of the resampled means, which are in random order."""
PANEL_INCHES = 2.9


@styled
def cloud_figure(verdicts: list[Verdict]) -> Figure:
    """A panel for each verdict. A method's readings stand side by side, on the same axes."""
    ordered = sorted(verdicts, key=lambda verdict: verdict.case.method)
    rows = -(-len(ordered) // 2)
    figure = Figure(figsize=(0.6 + 2 * PANEL_INCHES, 0.9 + rows * PANEL_INCHES))
    panels = [figure.add_subplot(rows, 2, place + 1) for place in range(len(ordered))]
    for place, (axes, verdict) in enumerate(zip(panels, ordered, strict=True)):
        if place and ordered[place - 1].case.method == verdict.case.method:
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
            x, y = correct_counts(comparison.cloud[:MAX_POINTS_SHOWN]).T
            axes.scatter(x, y, s=12, color=colour, alpha=0.6, lw=0, label=label, zorder=layer)
    outcome = "consistent" if ours.consistent else "not consistent"
    axes.set_title(
        f"{case.method.capitalize()}, {READINGS[case.reading].lower()}\n"
        f"p = {p_text(ours.p)}: {outcome}",
        fontsize=10,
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
