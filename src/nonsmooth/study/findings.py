"""From a gain over data sets to a verdict, and gains as text and as figures.

A *gain* is the score of the model under study less that of a *control*, averaged on each data set.
It is shown in percentage points. The study's two questions of classification share this module, and
`experiment/statistics.py` has the tests.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nonsmooth.experiment.comparisons import ALPHA, holm
from nonsmooth.experiment.statistics import Difference
from nonsmooth.report.columns import p_text
from nonsmooth.report.figures import COLOURS, styled

TextGrid = tuple[list[str], list[list[str]]]
"""A table's header and rows."""
Gains = Mapping[str, Sequence[Difference]]
"""For each series of a figure, a gain on each of its lines."""
FINDING_HEADER = ["Verdict", "Gain (95% interval)", "Sets ahead / behind / all", "Holm's p"]
MARKERS = "osD^v"


@dataclass(frozen=True)
class Finding:
    """A gain, judged as one of several tests against the same control."""

    gain: Difference
    p_value: float
    """Wilcoxon's p-value, with Holm's correction over the `family`."""
    family: int
    """The number of tests against this control that have data."""

    @property
    def verdict(self) -> str:
        """The outcome in words. Wilcoxon's test decides, if the mean agrees with its ranks."""
        if not self.gain.n_datasets:
            return "no such fits"
        if not self.gain.wins and not self.gain.losses:
            return "identical"
        if self.p_value >= ALPHA:
            # Even n data sets that all agree give p = 2 / 2ⁿ, which Holm's method multiplies.
            hopeless = self.family * 2.0 ** (1 - self.gain.n_datasets) >= ALPHA
            return "too few data sets" if hopeless else "not shown"
        if self.gain.mean * self.gain.rank_sum <= 0:
            return "mixed"
        return "supported" if self.gain.mean > 0 else "contradicted"


def corrected(gains: list[Difference]) -> list[Finding]:
    """Judge the gains as one family. Those without data are no tests, and do not count."""
    p_values = holm([gain.p_value for gain in gains if gain.n_datasets])
    remaining = iter(p_values)
    return [
        Finding(gain, next(remaining) if gain.n_datasets else 1.0, len(p_values)) for gain in gains
    ]


def percent(value: float) -> str:
    """A share in per cent, or nothing for NaN."""
    return "" if np.isnan(value) else f"{100 * value:.1f}"


def interval(found: Difference) -> str:
    """A gain in points, with its interval if it has one."""
    if not found.n_datasets:
        return ""
    bounds = "" if np.isnan(found.low) else f" ({100 * found.low:+.1f}, {100 * found.high:+.1f})"
    return f"{100 * found.mean:+.1f}{bounds}"


def finding_cells(found: Finding) -> list[str]:
    """The cells under `FINDING_HEADER`."""
    counts = f"{found.gain.wins} / {found.gain.losses} / {found.gain.n_datasets}"
    return [found.verdict, interval(found.gain), counts, p_text(found.p_value)]


def draw_gains(axes: Axes, series: Gains, lines: Sequence[str]) -> None:
    """A forest plot: on each line, a mean and its interval for each series."""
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


@styled
def gains_figure(gains: Mapping[str, Gains], lines: Sequence[str], title: str) -> Figure:
    """Make a forest plot for each control. `gains` is by control; `lines` labels its lines."""
    figure = Figure(figsize=(6.8, 1.4 + 0.7 * len(lines)))
    panels = figure.subplots(1, len(gains), sharey=True, squeeze=False)[0]
    for axes, (control, series) in zip(panels, gains.items(), strict=True):
        draw_gains(axes, series, lines)
        axes.set_title(f"against {control}")
    figure.suptitle(title)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
