"""Draw images/hulls.png, the picture of optimality.md: `python docs/draw_hulls.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from nonsmooth import check_optimality

ABOVE = np.array([[0.08, 0.25], [0.62, 0.45], [0.22, 0.88]])
BELOW = np.array([[0.30, 0.50], [0.72, 0.10], [0.78, 0.78]])


def draw(axes, below):
    """The plane 0 against targets that put its largest deviations at `ABOVE` and `below`."""
    rng = np.random.default_rng(0)
    X = np.vstack([ABOVE, below, rng.uniform(0, [1.25, 1], size=(40, 2))])
    y = np.concatenate([-np.ones(3), np.ones(3), rng.uniform(-0.5, 0.5, size=40)])
    verdict = check_optimality(([0, 0], 0), X, y, loss="uniform")

    axes.scatter(*X[6:].T, s=9, color="0.7", label="other rows")
    for rows, sign, marker, colour in (
        (verdict.positive, "positive", "^", "#D55E00"),
        (verdict.negative, "negative", "v", "#0072B2"),
    ):
        axes.fill(*X[rows].T, facecolor=(colour, 0.2), edgecolor=colour)
        axes.scatter(*X[rows].T, s=60, marker=marker, color=colour, label=f"{sign} extremes")
    if verdict.holds:
        meeting = np.average(X, axis=0, weights=np.maximum(verdict.multipliers, 0))
        axes.scatter(*meeting, s=260, facecolor="none", edgecolor="black", label="point in both")
    else:
        (a, b, c), heights = verdict.direction, np.array([0.0, 1.0])
        axes.plot(-(b * heights + c) / a, heights, "k--", label="axis of the tilt")
    state = "meet" if verdict.holds else "are apart"
    axes.set(title=f"The hulls {state}: {verdict.proves}", xlabel="$x_1$", ylabel="$x_2$")
    axes.set(xlim=(0, 1.25), ylim=(0, 1), xticks=[], yticks=[], aspect="equal")
    return dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))


if __name__ == "__main__":
    figure = Figure(figsize=(9.6, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    legend = draw(left, BELOW) | draw(right, BELOW + np.array([0.42, 0]))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(Path(__file__).parent / "images" / "hulls.png", dpi=110)
