"""Figures that compare models over many data sets."""

from matplotlib.figure import Figure

from nonsmooth.experiment.statistics import Ranking
from nonsmooth.report.figures import styled


@styled
def ranking_figure(ranking: Ranking) -> Figure:
    """A critical-difference diagram with a line for each model, best first.

    A bar spans the lines of models of which no two differ, so it never covers one that does.
    """
    ranks = ranking.ranks.sort_values(kind="stable")
    line = {model: position for position, model in enumerate(ranks.index)}
    figure = Figure(figsize=(6.8, 0.9 + 0.28 * len(ranks)))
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
    return figure
