"""What the optimality conditions say of a fitted model."""

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.losses import NONSMOOTH_LOSSES
from nonsmooth.core.problem import Problem
from nonsmooth.models.model import Model
from nonsmooth.models.settings import NONSMOOTH_KINDS


def verdict(model: Model, X: Floats, y: Labels, tol: float | None = None) -> str:
    """The weakest of the outputs' verdicts; empty for a loss that the conditions do not cover."""
    if model.kind not in NONSMOOTH_KINDS:
        return ""
    from nonsmooth.optimality.conditions import check_network
    from nonsmooth.optimality.verdict import Verdicts

    loss = NONSMOOTH_LOSSES[model.kind]
    verdicts = Verdicts(
        check_network(
            solution.network,
            Problem(X, targets, loss, solution.network.activation, model.rcond),
            tol=tol,
        )
        for solution, targets in zip(model.solutions, model.targets(y).T, strict=True)
    )
    return verdicts.proves
