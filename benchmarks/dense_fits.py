"""Plain max-norm and L1 fits of dense inputs, from 200 × 10 to a million rows."""

from functools import partial

from benchmarks import fit_problems as problems
from benchmarks import fitters
from benchmarks.runner import Group, run


def both_noises(n_rows, n_features):
    return {
        f"{n_rows}x{n_features} {noise}": partial(problems.dense, n_rows, n_features, noise)
        for noise in ("uniform", "heavy")
    }


PROBLEMS = {
    **both_noises(200, 10),
    "PhalangesOutlinesCorrect": partial(problems.forecast, "PhalangesOutlinesCorrect"),
    **both_noises(5000, 50),
    **both_noises(2000, 200),
    "ElectricDevices": partial(problems.forecast, "ElectricDevices"),
    **both_noises(50_000, 20),
    "Table 2": partial(problems.hand_outlines, 2),
    "Table 1": partial(problems.hand_outlines, 1),
    "FordA": partial(problems.forecast, "FordA"),
    **both_noises(5000, 500),
    **both_noises(1_000_000, 20),
}
"""In rising order of cost."""
GROUPS = [
    Group(
        "Max-norm",
        PROBLEMS,
        fitters.ours,
        {"PIQP": fitters.PIQP_DENSE, "HiGHS": fitters.HIGHS_DUAL},
        rising=True,
    ),
    Group(
        "Manhattan",
        {name: partial(make, quantile=0.5) for name, make in PROBLEMS.items()},
        fitters.ours,
        {"quantreg": fitters.QUANTREG, "QuantileRegressor": fitters.QUANTILE_REGRESSOR},
        rising=True,
    ),
]

if __name__ == "__main__":
    run("dense_fits", "Dense fits", GROUPS)
