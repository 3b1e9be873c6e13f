"""A local solver's fit, with the multipliers that the optimality check finds for it.

The trainer of a network minimises a smoothed loss, and stops when its steps gain little. That does
not show the fit to be stationary for the true loss. So the independent check of the first-order
(KKT) conditions has the last word on whether a fit converged, and supplies its multipliers.
"""

from dataclasses import replace

import numpy as np

from nonsmooth.core.decay import standard_deviation, unit_loss
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.optimality.conditions import check_network
from nonsmooth.solvers.budget import DEFAULT_TOL

MATERIAL_GAIN = 1e-4
"""A fit has stalled if the check finds a step that lowers its objective by over this share."""
LARGEST_CHECKED = 1000
"""With more weights and more rows than this, the check can take longer than the training."""


def confirmed(solution: Solution, problem: Problem, tol: float | None) -> Solution:
    """Return `solution` with the check's multipliers, and "stalled" if the check can improve it.

    A fit that is too large to check counts as converged only if its loss is about zero.
    """
    unchecked = replace(solution, multipliers=np.zeros(len(problem.y)))
    if solution.status == "time_limit":
        return unchecked
    # The loss that counts as zero, in the data's units.
    zero = (tol or DEFAULT_TOL) * standard_deviation(problem.y) * unit_loss(problem)
    size = min(len(solution.network.parameters), len(problem.y))
    if size > LARGEST_CHECKED and solution.loss > zero:
        return replace(unchecked, status="stalled") if solution.status == "converged" else unchecked
    problem = replace(problem, weight_decay=solution.settings.get("weight_decay", 0.0))
    verdict = check_network(solution.network, problem)
    material = max(MATERIAL_GAIN * (verdict.loss + verdict.penalty), zero)
    stalled = solution.status == "converged" and verdict.gain > material
    status = "stalled" if stalled else solution.status
    return replace(solution, multipliers=verdict.multipliers, status=status)
