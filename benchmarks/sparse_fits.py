"""Fits to one-hot factors, splines and scattered entries."""

from functools import partial

from benchmarks import fit_problems as problems
from benchmarks import fitters
from benchmarks.runner import Group, run


def designs(*quantiles):
    makers = {
        "one factor 10000x802": partial(problems.factors, 10_000, [800]),
        "the same as a dense array": partial(problems.factors, 10_000, [800], as_array=True),
        "two factors 20000x552": partial(problems.factors, 20_000, [500, 50]),
        "three factors 20000x422": partial(problems.factors, 20_000, [300, 100, 20]),
        "splines 10000x100": partial(problems.splines, 10_000, 100, 0.05 if quantiles[0] else 0.0),
        "random 10000x300": partial(problems.scattered, 10_000, 300),
    }
    return {
        name + (f", q {quantile}" if quantile else ""): partial(make, quantile=quantile)
        for (name, make), quantile in zip(makers.items(), quantiles, strict=True)
    }


GROUPS = [
    Group(
        "Sparse max-norm",
        designs(*[None] * 6),
        fitters.ours,
        {"PIQP": fitters.PIQP_SPARSE},
        problems.Task.for_us,
    ),
    Group(
        "Sparse quantiles",
        designs(0.5, 0.5, 0.9, 0.5, 0.1, 0.75),
        fitters.ours,
        {"quantreg": fitters.QUANTREG_SPARSE, "HiGHS": fitters.HIGHS_DUAL},
        problems.Task.for_us,
    ),
    Group(
        "Ten times the rows",
        {
            f"{name} {n_rows}x300": partial(problems.scattered, n_rows, 300, quantile=quantile)
            for name, quantile in (("max-norm", None), ("median", 0.5))
            for n_rows in (10_000, 100_000)
        },
        fitters.ours,
    ),
]

if __name__ == "__main__":
    run(
        "sparse_fits",
        "Sparse fits",
        GROUPS,
        "Where we get a dense array, the peers still get it sparse.",
    )
