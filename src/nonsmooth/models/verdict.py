"""What the optimality conditions say of a fitted model."""

from typing import cast

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.losses import Loss
from nonsmooth.models.model import Model
from nonsmooth.models.settings import NONSMOOTH_KINDS


def verdict(model: Model, X: Floats, y: Labels, tol: float | None = None) -> str:
    """The weakest of the outputs' verdicts; empty for a loss that the conditions do not cover."""
    if model.kind not in NONSMOOTH_KINDS:
        return ""
    from nonsmooth.optimality.conditions import check_network
    from nonsmooth.optimality.verdict import Verdicts

    loss = cast(Loss, model.kind)
    verdicts = Verdicts(
        check_network(solution.network, X, targets, loss, tol=tol, rcond=model.rcond)
        for solution, targets in zip(model.solutions, model.targets(y).T, strict=True)
    )
    return verdicts.proves
