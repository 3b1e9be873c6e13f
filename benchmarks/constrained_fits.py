"""Fits with bounds and linear constraints."""

from functools import partial

from benchmarks import fit_problems as problems
from benchmarks import fitters
from benchmarks.runner import Group, run


def designs(**settings):
    return {
        "positive 2000x10": partial(problems.dense, 2000, 10, bounds=(0, float("inf")), **settings),
        "shares 5000x50": partial(problems.mixture, 5000, 50, **settings),
        "polytope 20000x20": partial(problems.polytope, 20_000, 20, **settings),
        "rising splines 5000x40": partial(problems.rising_splines, 5000, 40, **settings),
    }


GROUPS = [
    Group(
        "Constrained max-norm",
        designs(),
        fitters.ours,
        {"PIQP": fitters.PIQP_DENSE | fitters.PIQP_SPARSE, "HiGHS": fitters.HIGHS},
    ),
    Group(
        "Constrained quantiles",
        designs(quantile=0.75),
        fitters.ours,
        {"PIQP": fitters.PIQP_DUAL, "HiGHS": fitters.HIGHS_DUAL},
    ),
]

if __name__ == "__main__":
    run("constrained_fits", "Constrained fits", GROUPS)
