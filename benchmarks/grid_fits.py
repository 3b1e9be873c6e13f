"""Max-norm fits on sorted grids beside PIQP, and the filters beside SciPy's `remez` too."""

from functools import partial

from benchmarks import fit_problems as problems
from benchmarks import fitters
from benchmarks.grid_problems import PROBLEMS, LowPass
from benchmarks.runner import Group, run


def task(make):
    return problems.Task(*make(), source=make if isinstance(make, LowPass) else None)


GROUPS = [
    Group(
        family,
        {name: partial(task, make) for name, make in makers.items()},
        fitters.ours,
        {"PIQP": fitters.PIQP_DENSE}
        | ({"remez": {"remez": fitters.parks_mcclellan}} if family == "Filters" else {}),
    )
    for family, makers in PROBLEMS.items()
]
NOTE = "`remez` designs only such filters, with no matrix; its loss is measured on our grid."

if __name__ == "__main__":
    run("grid_fits", "Approximation on grids", GROUPS, NOTE)
