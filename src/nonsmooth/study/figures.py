"""The figures of the study's page."""

import numpy as np
from matplotlib.figure import Figure

from nonsmooth.experiment.statistics import Ranking
from nonsmooth.report.figures import COLOURS, styled
from nonsmooth.study.hypothesis import CONDITIONS, REGIMES, Test


@styled
def hypothesis_figure(tests: dict[str, list[Test]], subject: str) -> Figure:
    figure = Figure(figsize=(6.8, 4.2))
    panels = figure.subplots(1, len(tests), sharey=True, squeeze=False)[0]
    for axes, (control, found) in zip(panels, tests.items(), strict=True):
        axes.axvline(0, color="0.3", lw=0.8)
        for index, regime in enumerate(REGIMES):
            gains = [test.gain for test in found if test.regime == regime]
            axes.errorbar(
                [100 * gain.mean for gain in gains],
                np.arange(len(CONDITIONS)) + 0.22 * (index - 1),
                xerr=[100 * (gain.high - gain.mean) for gain in gains],
                fmt="osD"[index],
                ms=4.5,
                color=COLOURS[index],
                label=regime,
            )
        axes.set(title=f"against {control}", xlabel="Gain (points)")
        axes.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(CONDITIONS)), CONDITIONS)
    panels[0].set_ylim(len(CONDITIONS) - 0.5, -0.5)
    figure.suptitle(f"Gain of {subject} in balanced accuracy")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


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
