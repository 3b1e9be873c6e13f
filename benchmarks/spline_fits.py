"""Fits of cubic B-splines on a grid: dense, sparse, and constrained to rise."""

from functools import partial

from benchmarks import fit_problems as problems
from benchmarks import fitters
from benchmarks.runner import Group, run

SIZES = [(2000, 20), (5000, 40), (10_000, 100), (20_000, 200)]


def sized(make, *arguments, **settings):
    return {
        " ".join([f"{n_rows}x{count}", *(f"noise {each}" for each in arguments)]): partial(
            make, n_rows, count, *arguments, **settings
        )
        for n_rows, count in SIZES
    }


PIQP = {"PIQP": fitters.PIQP_SPARSE}
GROUPS = [
    Group(
        "Dense max-norm",
        sized(problems.splines, 0, as_array=True) | sized(problems.splines, 0.05, as_array=True),
        fitters.ours,
        PIQP,
        problems.Task.for_us,
    ),
    Group(
        "Sparse max-norm",
        sized(problems.splines, 0) | sized(problems.splines, 0.05),
        fitters.ours,
        PIQP,
    ),
    Group("Rising max-norm", sized(problems.rising_splines), fitters.ours, PIQP),
    Group(
        "Sparse quantiles",
        sized(problems.splines, 0.05, quantile=0.25),
        fitters.ours,
        {"quantreg": fitters.QUANTREG_SPARSE},
    ),
    Group(
        "Rising quantiles",
        sized(problems.rising_splines, quantile=0.75),
        fitters.ours,
        {"PIQP": fitters.PIQP_DUAL},
    ),
]

if __name__ == "__main__":
    run(
        "spline_fits",
        "Spline fits",
        GROUPS,
        "Where we get a dense array, the peers still get it sparse.",
    )
