"""A fit from random starts, with the multipliers that the optimality check finds for it."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.activations import Activation
from nonsmooth.core.losses import Loss
from nonsmooth.core.solution import Solution
from nonsmooth.optimality.conditions import check_network
from nonsmooth.solvers.nonconvex import fit_nonconvex

MATERIAL_GAIN = 1e-4


def fit_and_check(
    X: Floats, y: Floats, activation: Activation, kind: str, **options: Any
) -> Solution:
    """A fit that the check can still improve has stalled, whatever the trainer says."""
    loss = cast(Loss, kind)
    solution = fit_nonconvex(X, y, activation, loss=loss, **options)
    if solution.status == "time_limit":
        return replace(solution, multipliers=np.zeros(len(y)))
    verdict = check_network(solution.network, X, y, loss, rcond=options.get("rcond"))
    gain = 0.0 if verdict.improved_loss is None else verdict.loss - verdict.improved_loss
    stalled = solution.status == "converged" and gain > MATERIAL_GAIN * verdict.loss
    status = "stalled" if stalled else solution.status
    return replace(solution, multipliers=verdict.multipliers, status=status)
