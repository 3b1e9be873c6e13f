"""Telling users which outputs of a classifier are no better than a constant."""

from itertools import compress, islice

from nonsmooth.models.model import Model
from nonsmooth.solvers.table import KINDS

_MOST_NAMED = 5


def collapse_note(model: Model, regularized: str) -> str:
    """Empty if nothing collapsed. `regularized` is what the user calls the regularised model."""
    coding, count = model.coding, sum(model.collapsed)
    if coding is None or not count:
        return ""
    named = ", ".join(islice(compress(coding.titles(), model.collapsed), _MOST_NAMED))
    if count > _MOST_NAMED:
        named += f" and {count - _MOST_NAMED:,} more"
    if count == coding.n_outputs:
        effect = "so the model predicts the most frequent class"
    elif coding.in_pairs:
        effect = f"so the other {coding.n_outputs - count:,} of {coding.n_outputs:,} pairs decide"
    else:
        effect = "so such a class gets only the rows that no other class claims"
    remedy = (
        "The classes have the same mean, or the tail share is too low, or the penalty too high."
        if model.settings.solver(classifier=True).heeds("tail_share")
        else f"For classes that overlap or are rare, use {regularized}."
    )
    loss = KINDS[model.kind].loss.name
    cause = f"Under the {loss} loss, the fit of {named} is no better than a constant"
    return f"{cause}, {effect}. {remedy}"
