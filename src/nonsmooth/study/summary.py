"""The answers to the study's three questions in one figure.

Each question's max-norm model is shown against the first of its *controls*, the models that it is
compared with. A fit *collapses* if it is no better than a constant.
"""

from matplotlib.figure import Figure

from nonsmooth.report.figures import styled
from nonsmooth.study.findings import draw_gains
from nonsmooth.study.hypothesis import HypothesisReport
from nonsmooth.study.measurements import KINDS, MeasurementsReport, curves, draw_ratios
from nonsmooth.study.rare_groups import RareGroupsReport


@styled
def summary_figure(
    first: HypothesisReport, rare: RareGroupsReport, measured: MeasurementsReport
) -> Figure:
    """Plot the error ratios of regression on the left, and the gains in accuracy on the right.

    The arguments are the reports on the paper's hypothesis, on rare groups, and on noisy
    measurements.
    """
    figure = Figure(figsize=(9.6, 4.2))
    left, right = figure.subplots(1, 2, width_ratios=(1.25, 1))

    control, ratios = next(iter(measured.tests.items()))
    noisy = "real" if measured.question.datasets else "synthetic"
    draw_ratios(left, curves(ratios, noisy), noisy=True)
    simulated = {f"no noise, {label}": each for label, each in curves(ratios, "simulator").items()}
    draw_ratios(left, simulated, noisy=False)
    left.set_title(f"Regression on {KINDS[noisy]} and simulators")
    left.set(xlabel="Training rows", ylabel=f"Test error ÷ that of {control}\n(lower is better)")
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower left", ncols=4)

    tests = next(iter(first.tests.values()))
    by_case = {(test.regime, test.condition): test.gain for test in tests}
    groups = next(iter(rare.tests.values()))
    gains = {
        "No collapse: rare groups": groups["not collapsed", "rare"].gain,
        "No collapse: the whole": groups["not collapsed", "whole"].gain,
        "Collapse: rare groups": groups["collapsed", "rare"].gain,
        "Collapse: the whole": groups["collapsed", "whole"].gain,
        "Few, unbalanced, clean rows,\nnot fitted exactly": by_case["positive loss", "all three"],
        "Clean rows, fitted exactly": by_case["zero loss", "no outliers"],
    }
    draw_gains(right, {"": list(gains.values())}, list(gains))
    controls = " and ".join(dict.fromkeys([rare.question.controls[0], first.question.controls[0]]))
    right.set(title="Classification", xlabel=f"Points gained on {controls}\n(higher is better)")
    return figure
