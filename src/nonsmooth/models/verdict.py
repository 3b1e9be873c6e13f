"""What the optimality conditions say of a fitted model."""

from nonsmooth.arrays import Floats, Labels
from nonsmooth.models.model import Model
from nonsmooth.solvers.table import KINDS


def verdict(
    model: Model, X: Floats, y: Labels, tol: float | None = None, weights: Floats | None = None
) -> str:
    """The weakest of the outputs' verdicts; empty for a model that the conditions do not cover."""
    if not KINDS[model.kind].checkable:
        return ""
    from nonsmooth.optimality.conditions import check_network
    from nonsmooth.optimality.verdict import Verdicts

    model.require_weights(weights)
    problems = model.problems(X, y, weights=weights)
    return Verdicts(check_network(*each, tol=tol) for each in problems).proves
