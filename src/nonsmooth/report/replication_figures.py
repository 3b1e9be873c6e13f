"""The figures of the replication report."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator

from nonsmooth.data.dataset import Dataset
from nonsmooth.report.comparison import Comparison
from nonsmooth.report.figures import COLOURS, styled

EXAMPLES_PER_CLASS = 5
MAX_CLASSES_SHOWN = 6
MAX_POINTS_SHOWN = 600


@styled
def ranges_figure(comparisons: list[Comparison]) -> Figure:
    methods = list(dict.fromkeys(each.method for each in comparisons))
    numbers = sorted({each.number for each in comparisons})
    figure = Figure(figsize=(6.4, 1.4 + 0.3 * len(numbers)))
    panels = figure.subplots(1, len(methods), sharex=True, sharey=True, squeeze=False)[0]
    for axes, method in zip(panels, methods, strict=True):
        found = [each for each in comparisons if each.method == method]
        places = np.array([numbers.index(each.number) for each in found])
        lows, highs = [each.low for each in found], [each.high for each in found]
        axes.hlines(places, lows, highs, color=COLOURS[0], alpha=0.3, lw=7, label="our range")
        fits = [
            (accuracy, place)
            for each, place in zip(found, places, strict=True)
            for row in each.rows
            for accuracy in row.accuracies
        ]
        axes.plot(*zip(*fits, strict=True), "|", color=COLOURS[0], ms=7, label="our fits")
        published = np.array([each.published for each in found])
        inside = np.array([each.inside for each in found])
        axes.plot(published[inside], places[inside], "ko", ms=5, label="published, inside")
        outside = published[~inside], places[~inside]
        axes.plot(*outside, "X", color=COLOURS[1], ms=7, label="published, outside")
        axes.set(title=method.capitalize(), xlabel="Test accuracy (%)")
        axes.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(numbers)), [f"Table {number}" for number in numbers])
    panels[0].set_ylim(len(numbers) - 0.5, -0.5)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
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
