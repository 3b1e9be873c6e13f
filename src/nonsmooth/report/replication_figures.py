"""The report's figures of its data sets, and of the bisection's progress.

Bisection is the paper's solver: each step halves the gap between two bounds on the least loss.
"""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator

from nonsmooth.data.dataset import Dataset
from nonsmooth.report.figures import COLOURS, styled

EXAMPLES_PER_CLASS = 5
"""Rows plotted in a panel. More would hide each other."""
MAX_CLASSES_SHOWN = 6
"""Panels, one for each class, that fit on a page."""
MAX_POINTS_SHOWN = 600
"""Points along an axis. More are thinned out, which keeps the page small."""


def data_figure(dataset: Dataset) -> Figure:
    return targets_figure(dataset) if dataset.task == "regression" else series_figure(dataset)


@styled
def targets_figure(dataset: Dataset) -> Figure:
    """Plot the training rows' targets against their only input, or else as a histogram."""
    figure = Figure(figsize=(6.4, 2.0))
    axes = figure.subplots()
    X, y = dataset.X[: dataset.n_train], dataset.y[: dataset.n_train]
    if X.shape[1] == 1:
        step = math.ceil(len(y) / MAX_POINTS_SHOWN)
        axes.plot(X[::step, 0], y[::step], ".", ms=3)
        axes.set(xlabel="Input", ylabel="Target")
    else:
        axes.hist(y, bins=30, histtype="stepfilled")
        axes.set(xlabel="Target", ylabel="Rows")
    return figure


@styled
def series_figure(dataset: Dataset) -> Figure:
    """Draw a few rows of each class.

    Parameters
    ----------
    dataset : Dataset
        Of two or more classes.

    Returns
    -------
    matplotlib.figure.Figure
        With a panel for each class.

    Examples
    --------
    >>> from nonsmooth.data.loading import load_dataset
    >>> len(series_figure(load_dataset("guns", {"sktime": "GunPoint"}, {})).axes)
    2
    """
    classes = np.unique(dataset.y)[:MAX_CLASSES_SHOWN]
    figure = Figure(figsize=(6.4, 0.6 + 1.3 * len(classes)))
    panels = figure.subplots(len(classes), sharex=True, sharey=True)
    length = dataset.X.shape[1]
    positions = np.arange(0, length, math.ceil(length / MAX_POINTS_SHOWN))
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
    """Draw how each model's bounds on the loss close, step by step.

    Parameters
    ----------
    traces : dict of str to array-like of shape (n_steps + 1, 2)
        Each model's lower and upper bounds, as in an estimator's `trace_`.
    tolerance : float
        The width to mark with a line.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = trace_figure({"bisection": [[0, 1], [0, 0.5], [0.25, 0.5]]}, tolerance=0.3)
    >>> figure.axes[0].lines[0].get_ydata().tolist()
    [1.0, 0.5, 0.25]
    """
    figure = Figure(figsize=(6.4, 3.2))
    axes = figure.subplots()
    for model, trace in traces.items():
        # A width of zero has no place on a logarithmic axis.
        widths = np.maximum(np.diff(trace, axis=1)[:, 0], tolerance / 100)
        axes.semilogy(widths, "o-", ms=4, label=model)
    axes.axhline(tolerance, color=COLOURS[-1], ls=":", label="tolerance")
    axes.set(xlabel="Bisection step", ylabel="Upper bound − lower bound")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(FormatStrFormatter("%.0e"))
    axes.legend()
    return figure
