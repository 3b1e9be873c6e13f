"""Figures that compare models over many data sets: mean ranks, and scores against a reference."""

import math
from textwrap import fill

import numpy as np
from matplotlib.figure import Figure, FigureBase

from nonsmooth.experiment.scores import higher_is_better
from nonsmooth.experiment.statistics import Ranking
from nonsmooth.report.across_datasets import AcrossDatasets
from nonsmooth.report.columns import heading
from nonsmooth.report.figures import styled
from nonsmooth.report.scenario_figures import label_plainly

_WIDTH = 6.8
"""Inches: the text of a journal's page."""
_MOST_SCATTER_PLOTS = 12
"""Four rows of three fill a page."""


def _ranks_height(ranking: Ranking) -> float:
    """The rank diagram's height in inches: its axis, and a line for each model."""
    return 0.9 + 0.28 * len(ranking.ranks)


@styled
def ranking_figure(ranking: Ranking) -> Figure:
    """A critical-difference diagram with a line for each model, best first.

    A bar spans the lines of models of which no two differ, so it never covers one that does.
    """
    figure = Figure(figsize=(_WIDTH, _ranks_height(ranking)))
    _draw_ranks(figure, ranking)
    return figure


@styled
def across_figure(across: AcrossDatasets) -> Figure:
    """The rank diagram, over a scatter plot of each of the best methods against the reference."""
    ranking = across.ranking
    by_rank = ranking.ranks.sort_values(kind="stable").index
    others = [method for method in by_rank if method != across.reference][:_MOST_SCATTER_PLOTS]
    if not others:
        return ranking_figure(ranking)
    columns = 2 if len(others) in (1, 2, 4) else 3
    rows = math.ceil(len(others) / columns)
    heights = [_ranks_height(ranking), rows * (_WIDTH / columns + 0.15) + 0.3]
    figure = Figure(figsize=(_WIDTH, sum(heights)))
    top, bottom = figure.subfigures(2, squeeze=False, height_ratios=heights)[:, 0]
    _draw_ranks(top, ranking)
    _draw_scatter_plots(bottom, across, others, (rows, min(columns, len(others))))
    return figure


def _draw_scatter_plots(
    figure: FigureBase, across: AcrossDatasets, others: list[str], shape: tuple[int, int]
) -> None:
    """Plot each of `others` against the reference: a point for each data set where both ran."""
    score, reference = across.scenario.score, across.reference
    values = {method: np.array(each, float) for method, each in across.values(score).items()}
    lowest = min(np.nanmin(values[method], initial=np.inf) for method in (reference, *others))
    panels = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, method in zip(panels, others, strict=False):
        axes.plot(values[reference], values[method], "o", ms=4, alpha=0.75, mew=0)
        record = "Won {}, tied {}, lost {}".format(
            *across.ranking.wins_ties_losses(method, reference)
        )
        axes.set(xlabel=fill(f"{reference:.60}", 20), ylabel=fill(f"{method:.60}", 20))
        axes.set_title(record, fontsize="medium")
        # The errors of different data sets have different units.
        if not higher_is_better(score) and lowest > 0:
            axes.set(xscale="log", yscale="log")
            label_plainly(axes.xaxis)
            label_plainly(axes.yaxis)
    ends = [*panels[0].get_xlim(), *panels[0].get_ylim()]
    span = min(ends), max(ends)
    for axes in panels[: len(others)]:
        axes.plot(span, span, color="0.6", lw=0.8, zorder=0)
        axes.set(xlim=span, ylim=span)
    for axes in panels[len(others) :]:
        axes.remove()
    side = "above" if higher_is_better(score) else "below"
    figure.suptitle(f"{heading(score)} on each data set: wins lie {side} the line", size="medium")


def _draw_ranks(figure: FigureBase, ranking: Ranking) -> None:
    """Plot the mean ranks and, beside them, a bar for each set of models that do not differ."""
    ranks = ranking.ranks.sort_values(kind="stable")
    line = {model: position for position, model in enumerate(ranks.index)}
    axes, bars = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
    axes.plot(ranks.to_numpy(), range(len(ranks)), "o")
    axes.set_yticks(range(len(ranks)), [f"{model} ({rank:.1f})" for model, rank in ranks.items()])
    axes.set(xlim=(0.8, len(ranks) + 0.2), ylim=(len(ranks) - 0.5, -0.5), xlabel="Mean rank")
    axes.set_xticks(range(1, len(ranks) + 1))
    axes.grid(alpha=0.3)
    cliques = ranking.cliques()
    for column, clique in enumerate(cliques):
        bars.plot([column] * len(clique), [line[m] for m in clique], "o-k", lw=3, gid="bar")
    bars.set_xlim(-0.5, max(len(cliques), 4) - 0.5)
    bars.set_axis_off()
