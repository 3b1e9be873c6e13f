"""The figure of a scenario, one experiment of the config.

If it sweeps a setting, the figure has curves of the scores along that setting. Otherwise it has the
score of each fit and, for a regression, the error on each test row. Sizes are in inches.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import LogLocator, NullFormatter, NullLocator

from nonsmooth.arrays import Floats
from nonsmooth.experiment.scores import higher_is_better
from nonsmooth.experiment.scoring import values_of
from nonsmooth.experiment.sweeps import SPLIT_KEYS, setting_of
from nonsmooth.report.columns import heading, is_score, value_text, wanted_columns
from nonsmooth.report.figures import COLOURS, styled
from nonsmooth.report.table import Row, Table, unit

WIDTH = 7.0
"""Inches: the text of a journal's page."""
MAX_VECTOR_POINTS = 2000
"""More points are drawn as an image, which keeps a PDF small."""
MAX_MARKED_VALUES = 12
"""A curve over more values has no markers."""
LOGARITHMIC_RATIO = 8
"""An axis is logarithmic if its largest value is at least this many times its smallest."""
_LINES = ("-", "--", ":", "-.")
_MARKERS = "osD^vPX"
_AXIS_NAMES = {"random": "Training rows", "label_noise": "Share of wrong labels"}


@dataclass(frozen=True, eq=False)
class Errors:
    """A model's prediction less the actual value, for test rows."""

    against: str
    """What `positions` holds, as the label of the x axis: the only input, or the prediction."""
    positions: Floats
    errors: Floats


@styled
def scenario_figure(table: Table, errors: Mapping[str, Errors]) -> Figure:
    """Plot a panel for each score among the table's columns. `errors` are by model."""
    scores = [
        name
        for name in wanted_columns(table)
        if is_score(name) and any(row.mean(name) is not None for row in table.rows)
    ] or [table.scenario.score]
    if len(table.scenario.sweep.points) > 1:
        return _curves(table, scores)
    has_spread = not errors or any(len(row.fits) > 1 for row in table.rows)
    heights = []
    if has_spread:
        heights.append(0.7 + 0.3 * len(table.rows))
    if errors:
        heights.append(0.4 + 1.8 * _panel_grid(len(errors))[0])
    figure = Figure(figsize=(WIDTH, sum(heights)))
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    if has_spread:
        _draw_spread(parts[0], table, scores)
    if errors:
        _draw_errors(parts[-1], table, errors)
    return figure


def _panel_grid(count: int) -> tuple[int, int]:
    """The rows and columns for so many panels: up to three across, but four as a square."""
    columns = 2 if count == 4 else min(count, 3)
    return math.ceil(count / columns), columns


def _draw_spread(figure: FigureBase, table: Table, scores: list[str]) -> None:
    """A dot for each fit, under the table's value and its interval."""
    panels = figure.subplots(1, len(scores), sharey=True, squeeze=False)[0]
    for axes, score in zip(panels, scores, strict=True):
        for level, (row, colour) in enumerate(zip(table.rows, cycle(COLOURS), strict=False)):
            values = unit(score) * np.array(values_of(score, row.fits))
            axes.plot(values, np.full(len(values), level + 0.2), ".", color=colour, alpha=0.4)
            axes.plot(row.interval(score) or (np.nan, np.nan), (level, level), color=colour)
            axes.plot(np.array([row.mean(score)], dtype=float), level, "o", color=colour)
        axes.set_xlabel(heading(score))
        axes.locator_params(axis="x", nbins=4)
    panels[0].set_yticks(range(len(table.rows)), [f"{row.method:.30}" for row in table.rows])
    panels[0].set_ylim(len(table.rows) - 0.4, -0.5)


def _draw_errors(figure: FigureBase, table: Table, errors: Mapping[str, Errors]) -> None:
    """Plot each model's errors in a panel, with dotted lines at the size of the largest."""
    grid = figure.subplots(*_panel_grid(len(errors)), sharey=True, squeeze=False)
    for axes in grid.flat[len(errors) :]:
        axes.remove()
    for axes, row, colour in zip(grid.flat, table.rows, cycle(COLOURS), strict=False):
        each = errors[row.model]
        many, largest = len(each.errors) > MAX_VECTOR_POINTS, np.abs(each.errors).max()
        size = 1.0 if len(each.errors) > 500 else 3.0
        axes.plot(each.positions, each.errors, "o", ms=size, mew=0, color=colour, rasterized=many)
        for level, style in ((0, "-"), (largest, ":"), (-largest, ":")):
            axes.axhline(level, color="0.6", lw=0.8, ls=style)
        axes.set(title=f"{row.method:.30}", xlabel=f"{each.against:.30}")
    figure.supylabel("Prediction − actual", fontsize="medium")


def _curves(table: Table, scores: list[str]) -> Figure:
    """Plot the scores along the first swept key: a line for each model and value of the rest."""
    axis, *others = (each for each in table.scenario.sweep.axes if len(each.values) > 1)
    lines = _lines(table, axis.key, [each.key for each in others])
    # Networks of different shapes are placed by their numbers of weights.
    by_weights = axis.key.endswith("hidden_units")
    numeric = all(type(value) in (int, float) for value in axis.values)
    ticks = np.array(axis.values if numeric else range(len(axis.values)), dtype=float)
    few = len(ticks) <= MAX_MARKED_VALUES

    several = len(lines) > len(table.scenario.models)
    legend_columns = 2 if several else 3
    figure = Figure(figsize=(WIDTH, 2.8 + 0.22 * math.ceil(len(lines) / legend_columns)))
    panels = figure.subplots(1, len(scores), squeeze=False)[0]
    for axes, score in zip(panels, scores, strict=True):
        for (model, rest), rows in lines.items():
            # The colour tells the models apart, and the dashes the lines of one model.
            first = [each.name for each in table.scenario.models].index(model)
            second = [other for name, other in lines if name == model].index(rest)
            style = {
                "color": COLOURS[first % len(COLOURS)],
                "ls": _LINES[(second + first // len(COLOURS)) % len(_LINES)],
                "marker": _MARKERS[(second if several else first) % len(_MARKERS)] if few else "",
                "label": f"{rows[0].method:.30}{rest:.40}",
            }
            x = np.array([row.mean("n_weights") for row in rows], float) if by_weights else ticks
            _draw_line(axes, x, rows, score, style)
        axes.set_xlabel("Weights" if by_weights else _AXIS_NAMES.get(axis.key, axis.key))
        axes.set_ylabel(heading(score))
        if (by_weights or numeric) and _spans_decades(axes.dataLim.intervalx):
            axes.set_xscale("log")
            label_plainly(axes.xaxis)
        means = np.array([row.mean(score) for row in table.rows], dtype=float)
        lowest, highest = np.nanmin(means), np.nanmax(means)
        if not higher_is_better(score) and _spans_decades(np.array([lowest, highest])):
            # An interval may reach down to zero.
            axes.set(yscale="log", ylim=(lowest / 2, 1.5 * axes.dataLim.ymax))
            label_plainly(axes.yaxis)
        if not by_weights and (not numeric or _stand_apart(axes, ticks, len(scores))):
            labels = [f"{value_text(value):.20}" for value in axis.values]
            slant: dict[str, Any] = {} if numeric else {"rotation": 30, "ha": "right"}
            axes.set_xticks(ticks, labels, **slant)
            axes.xaxis.set_minor_locator(NullLocator())
    # Given outright, since a legend would skip a name that starts with an underscore.
    handles = panels[0].get_lines()
    names = [str(handle.get_label()) for handle in handles]
    figure.legend(handles, names, loc="outside lower center", ncols=legend_columns)
    return figure


def _lines(table: Table, along: str, others: list[str]) -> dict[tuple[str, str], list[Row]]:
    """Group the table's rows into curves along the key `along`.

    A curve's key is its model, and a label of its values of the `others` that concern that model.
    Networks of different depths get a curve each.
    """
    specs = {model.name: model.spec for model in table.scenario.models}
    lines: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
    depths = {np.size(row.point[along]) for row in table.rows if along.endswith("hidden_units")}
    for row in table.rows:
        own = [k for k in others if k in SPLIT_KEYS or setting_of(k, row.model, specs[row.model])]
        rest = "".join(f", {key} {value_text(row.point[key])}" for key in own)
        if len(depths) > 1 and setting_of(along, row.model, specs[row.model]):
            rest += f", depth {np.size(row.point[along])}"
        lines[row.model, rest][repr(row.point[along])] = row
    return {name: list(rows.values()) for name, rows in lines.items()}


def _draw_line(axes: Axes, x: Floats, rows: list[Row], score: str, style: dict[str, Any]) -> None:
    order = np.argsort(x, kind="stable")
    means = np.array([row.mean(score) for row in rows], dtype=float)[order]
    if np.isnan(x).all():  # An imported estimator, whose weights are not counted.
        axes.axhline(means[0], **style).set_marker("")
        return
    axes.plot(x[order], means, ms=4, **style)
    bands = np.array([row.interval(score) or (np.nan, np.nan) for row in rows])[order]
    axes.fill_between(x[order], *bands.T, color=style["color"], alpha=0.15, lw=0)


def _spans_decades(limits: Floats) -> bool:
    """Whether these two limits are far enough apart for a logarithmic axis."""
    return bool(0 < LOGARITHMIC_RATIO * limits[0] <= limits[1])


def label_plainly(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers, since our style turns off mathtext."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 3) if high < 100 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def _stand_apart(axes: Axes, ticks: Floats, panels: int) -> bool:
    """Whether there is room to label each tick, which takes 6% of the figure's width."""
    places = np.sort(np.log(ticks) if axes.get_xscale() == "log" else ticks)
    return bool(np.diff(places).min() >= 0.06 * panels * np.ptp(places))
