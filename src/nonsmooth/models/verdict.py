"""What the optimality conditions say of a fitted model."""

from nonsmooth.arrays import Floats, Labels
from nonsmooth.models.model import Model
from nonsmooth.models.settings import NONSMOOTH_KINDS

_WEAKEST_FIRST = ("not optimal", "inconclusive", "stationary point", "global optimum")


def verdict(model: Model, X: Floats, y: Labels, tol: float | None = None) -> str:
    """The weakest of the outputs' verdicts; empty for a loss that the conditions do not cover."""
    if model.kind not in NONSMOOTH_KINDS:
        return ""
    from nonsmooth.optimality.conditions import check_network

    verdicts = (
        check_network(solution.network, X, targets, model.kind, tol=tol, rcond=model.rcond).proves
        for solution, targets in zip(model.solutions, model.targets(y).T, strict=True)
    )
    return min(verdicts, key=_WEAKEST_FIRST.index)
