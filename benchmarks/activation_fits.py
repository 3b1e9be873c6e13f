"""Max-norm fits through an activation, beside the paper's bisection and CVXPY's."""

from functools import partial

from benchmarks import fit_problems as problems
from benchmarks import fitters
from benchmarks.dense_fits import PROBLEMS
from benchmarks.runner import Group, run

PEERS = {
    "linprog bisection": {"highs": fitters.linprog_bisection},
    "CVXPY": {"quasiconvex": fitters.cvxpy_quasiconvex},
}
GROUPS = [
    Group(
        title,
        {name: partial(problems.through, activation, make) for name, make in PROBLEMS.items()},
        fitters.ours,
        PEERS,
        rising=True,
    )
    for activation, title in {"sigmoid": "Sigmoid", "leaky_relu": "Leaky ReLU"}.items()
]

if __name__ == "__main__":
    run("activation_fits", "Fits through an activation", GROUPS)
