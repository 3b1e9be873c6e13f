"""The figures of the replication report."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator

from nonsmooth.data.dataset import Dataset
from nonsmooth.paper.comparison import BY_CHANCE, INSIDE, OUTSIDE, Comparison
from nonsmooth.report.figures import COLOURS, styled

EXAMPLES_PER_CLASS = 5
MAX_CLASSES_SHOWN = 6
MAX_POINTS_SHOWN = 600
_VERDICT_STYLES = {
    INSIDE: {"marker": "o", "color": "k", "ms": 5},
    BY_CHANCE: {"marker": "o", "color": COLOURS[1], "mfc": "white", "ms": 6},
    OUTSIDE: {"marker": "X", "color": COLOURS[1], "ms": 7},
}


@styled
def ranges_figure(comparisons: list[Comparison]) -> Figure:
    methods = list(dict.fromkeys(each.method for each in comparisons))
    numbers = sorted({each.number for each in comparisons})
    figure = Figure(figsize=(6.4, 1.8 + 0.3 * len(numbers)))
    panels = figure.subplots(1, len(methods), sharex=True, sharey=True, squeeze=False)[0]
    for axes, method in zip(panels, methods, strict=True):
        found = [each for each in comparisons if each.method == method]
        places = np.array([numbers.index(each.number) for each in found])
        lows, highs = zip(*(each.range for each in found), strict=True)
        axes.hlines(places, lows, highs, color="0.9", lw=7)
        for untrained, colour, label in (
            (False, COLOURS[0], "our fits"),
            (True, "0.6", "untrained"),
        ):
            fits = [each.accuracies(untrained=untrained) for each in found]
            heights = np.repeat(places, [len(accuracies) for accuracies in fits])
            axes.plot(np.concatenate(fits), heights, "|", color=colour, ms=7, label=label)
        published = np.array([each.published for each in found])
        for verdict, style in _VERDICT_STYLES.items():
            chosen = [each.verdict == verdict for each in found]
            axes.plot(
                published[chosen], places[chosen], ls="", label=f"published: {verdict}", **style
            )
        axes.set(title=method.capitalize(), xlabel="Test accuracy (%)")
        axes.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(numbers)), [f"Table {number}" for number in numbers])
    panels[0].set_ylim(len(numbers) - 0.5, -0.5)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles[::-1], labels[::-1], loc="outside lower center", ncols=2)
    return figure


@styled
def series_figure(dataset: Dataset) -> Figure:
    classes = np.unique(dataset.y)[:MAX_CLASSES_SHOWN]
    figure = Figure(figsize=(6.4, 0.6 + 1.3 * len(classes)))
    panels = figure.subplots(len(classes), sharex=True, sharey=True)
    positions = np.arange(0, dataset.X.shape[1], -(-dataset.X.shape[1] // MAX_POINTS_SHOWN))
    for axes, label, colour in zip(panels, classes, COLOURS, strict=False):
        rows = np.flatnonzero(dataset.y == label)[:EXAMPLES_PER_CLASS]
        marker = "." if len(positions) < 30 else ""
        axes.plot(positions, dataset.X[rows][:, positions].T, color=colour, lw=0.8, marker=marker)
        axes.set_title(f"Label {label!s:.60}", loc="left")
    panels[-1].set_xlabel("Position in the row")
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


@styled
def trace_figure(traces: dict[str, list[list[float]]], tolerance: float) -> Figure:
    """The width of the bracket after each step, for each model."""
    figure = Figure(figsize=(6.4, 3.2))
    axes = figure.subplots()
    for model, trace in traces.items():
        widths = np.maximum(np.diff(trace, axis=1)[:, 0], tolerance / 100)
        axes.semilogy(widths, "o-", ms=4, label=model)
    axes.axhline(tolerance, color=COLOURS[-1], ls=":", label="tolerance")
    axes.set(xlabel="Bisection step", ylabel="Upper bound − lower bound")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(FormatStrFormatter("%.0e"))
    axes.legend()
    return figure
