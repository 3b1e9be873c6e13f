"""The solvers, and the settings that each one takes."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution


@dataclass(frozen=True)
class Solver:
    module: str
    """Has `solve(problem, **settings)`. It is imported on use: imports dominate a short job."""
    settings: tuple[str, ...] = ()

    def __call__(self, problem: Problem, **settings: Any) -> Solution:
        solution: Solution = import_module(f"nonsmooth.{self.module}").solve(problem, **settings)
        return solution


_LIMITS = ("tol", "max_iter", "time_limit")
SOLVERS = {
    "uniform": Solver("solvers.uniform.fit", (*_LIMITS, "tie_break", "atol")),
    "manhattan": Solver("solvers.manhattan.fit", (*_LIMITS, "tie_break", "atol")),
    "hidden": Solver(
        "models.nonconvex", (*_LIMITS, "hidden_units", "n_starts", "seed", "progress")
    ),
    "regularized_uniform": Solver("solvers.regularized.fit"),
    "least_squares": Solver("solvers.least_squares"),
    "early_stopping": Solver("solvers.toolbox", ("hidden_units", "max_iter", "seed")),
}
