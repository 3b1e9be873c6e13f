"""A fit from random starts, with the multipliers that the optimality check finds for it."""

from dataclasses import replace
from typing import Any

import numpy as np

from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.optimality.conditions import check_network
from nonsmooth.solvers.nonconvex import multistart

MATERIAL_GAIN = 1e-4


def solve(problem: Problem, **options: Any) -> Solution:
    """A fit that the check can still improve has stalled, whatever the trainer says."""
    solution = multistart.solve(problem, **options)
    if solution.status == "time_limit":
        return replace(solution, multipliers=np.zeros(len(problem.y)))
    verdict = check_network(solution.network, problem)
    gain = 0.0 if verdict.improved_loss is None else verdict.loss - verdict.improved_loss
    stalled = solution.status == "converged" and gain > MATERIAL_GAIN * verdict.loss
    status = "stalled" if stalled else solution.status
    return replace(solution, multipliers=verdict.multipliers, status=status)
