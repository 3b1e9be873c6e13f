"""Dense fits with weights on the rows, and of quantiles."""

from functools import partial

from benchmarks import fit_problems as problems
from benchmarks import fitters
from benchmarks.runner import Group, run

WEIGHTED = {
    "1000x10": partial(problems.dense, 1000, 10, weighted=True),
    "relative error 5000x8": partial(problems.relative_error, 5000, 8),
    "filter of 101 taps": partial(problems.low_pass, 101),
    "5000x50": partial(problems.dense, 5000, 50, weighted=True),
    "2000x200": partial(problems.dense, 2000, 200, weighted=True),
    "50000x20": partial(problems.dense, 50_000, 20, weighted=True),
}
QUANTILES = {
    f"{rows}x{columns}, q {quantile}{', weighted' * weighted}": partial(
        problems.dense, rows, columns, "heavy", weighted, quantile=quantile
    )
    for rows, columns, quantile, weighted in [
        (2000, 10, 0.05, False),
        (2000, 10, 0.75, True),
        (5000, 50, 0.25, False),
        (5000, 50, 0.95, True),
        (2000, 200, 0.9, False),
        (50_000, 20, 0.95, False),
        (50_000, 20, 0.1, True),
    ]
}
GROUPS = [
    Group(
        "Weighted max-norm",
        WEIGHTED,
        fitters.ours,
        {"PIQP or DAQP": fitters.PIQP_DENSE | {"DAQP": fitters.daqp_primal}},
    ),
    Group(
        "Quantiles",
        QUANTILES,
        fitters.ours,
        {"quantreg": fitters.QUANTREG, "QuantileRegressor": fitters.QUANTILE_REGRESSOR},
        rising=True,
    ),
]

if __name__ == "__main__":
    run("weighted_fits", "Weights and quantiles", GROUPS)
