"""The figures of the study's page."""

import numpy as np
from matplotlib.figure import Figure
from scikit_posthocs import critical_difference_diagram

from nonsmooth.experiment.statistics import ALPHA, Ranking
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
    """A bar joins models that the corrected Wilcoxon test cannot tell apart."""
    figure = Figure(figsize=(6.8, 1.1 + 0.2 * len(ranking.ranks)))
    critical_difference_diagram(
        ranking.ranks,
        ranking.p_values,
        ax=figure.subplots(),
        alpha=ALPHA,
        label_fmt_left="{label} ({rank:.1f}) ",
        label_fmt_right=" ({rank:.1f}) {label}",
        elbow_props={"color": COLOURS[0], "lw": 1},
        label_props={"fontsize": 9},
        crossbar_props={"gid": "bar", "linewidth": 3},
    )
    return figure
