"""The figures of the study's pages."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from nonsmooth.experiment.statistics import Difference
from nonsmooth.report.figures import COLOURS, styled
from nonsmooth.study.hypothesis import CONDITIONS, REGIMES, Test
from nonsmooth.study.measurements.verdicts import Ratio

MARKERS = "osD^v"
Gains = Mapping[str, Sequence[Difference]]
"""For each series, a gain on each line."""


def draw_gains(axes: Axes, series: Gains, lines: Sequence[str]) -> None:
    axes.axvline(0, color="0.3", lw=0.8)
    for index, (label, gains) in enumerate(series.items()):
        axes.errorbar(
            [100 * gain.mean for gain in gains],
            np.arange(len(lines)) + 0.22 * (index - (len(series) - 1) / 2),
            xerr=[100 * (gain.high - gain.mean) for gain in gains],
            fmt=MARKERS[index],
            ms=4.5,
            color=COLOURS[index],
            label=label,
        )
    axes.set_yticks(range(len(lines)), lines)
    axes.set(ylim=(len(lines) - 0.5, -0.5), xlabel="Gain (points)")
    axes.grid(axis="x", alpha=0.3)


def draw_ratios(axes: Axes, curves: Mapping[str, Mapping[int, Ratio]], *, noisy: bool) -> None:
    """Against the training size. Curves without noise are grey, so that a colour is one noise."""
    axes.set(xscale="log", yscale="log")
    axes.axhline(1, color="0.3", lw=0.8)
    for index, (label, curve) in enumerate(curves.items()):
        sizes, ratios = list(curve), curve.values()
        colour = COLOURS[index] if noisy else ("0", "0.55")[index]
        style = f"{MARKERS[index]}-" if noisy else f"{'x+'[index]}--"
        axes.plot(sizes, [each.mean for each in ratios], style, ms=4.5, color=colour, label=label)
        bounds = [each.low for each in ratios], [each.high for each in ratios]
        axes.fill_between(sizes, *bounds, color=colour, alpha=0.15, lw=0)
        axes.set_xticks(sizes, map(str, sizes))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.yaxis.set_major_formatter("{x:g}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.3)


@styled
def gains_figure(gains: Mapping[str, Gains], lines: Sequence[str], title: str) -> Figure:
    """A panel for each control."""
    figure = Figure(figsize=(6.8, 1.4 + 0.7 * len(lines)))
    panels = figure.subplots(1, len(gains), sharey=True, squeeze=False)[0]
    for axes, (control, series) in zip(panels, gains.items(), strict=True):
        draw_gains(axes, series, lines)
        axes.set_title(f"against {control}")
    figure.suptitle(title)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def hypothesis_figure(tests: dict[str, list[Test]], subject: str) -> Figure:
    gains = {
        control: {name: [test.gain for test in found if test.regime == name] for name in REGIMES}
        for control, found in tests.items()
    }
    return gains_figure(gains, CONDITIONS, f"Gain of {subject} in balanced accuracy")
