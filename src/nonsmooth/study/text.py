"""Numbers as the text of the study's tables."""

import numpy as np

from nonsmooth.experiment.statistics import Difference
from nonsmooth.report.columns import p_text
from nonsmooth.study.findings import Finding

TextGrid = tuple[list[str], list[list[str]]]
FINDING_HEADER = ["Verdict", "Gain (95% interval)", "Sets ahead / behind / all", "Holm's p"]


def percent(value: float) -> str:
    return "" if np.isnan(value) else f"{100 * value:.1f}"


def interval(found: Difference) -> str:
    if not found.n_datasets:
        return ""
    bounds = "" if np.isnan(found.low) else f" ({100 * found.low:+.1f}, {100 * found.high:+.1f})"
    return f"{100 * found.mean:+.1f}{bounds}"


def finding_cells(found: Finding) -> list[str]:
    counts = f"{found.gain.wins} / {found.gain.losses} / {found.gain.n_datasets}"
    return [found.verdict, interval(found.gain), counts, p_text(found.p_value)]
